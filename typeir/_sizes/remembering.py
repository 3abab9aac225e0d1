"""A bounded memory of results, since a pass asks about the same few formulas again and again."""

import functools
from collections.abc import Callable
from typing import TypeVar

from typeir._sizes.polynomial import Polynomial, weight

Result = TypeVar("Result")

_RESULTS = 512
_MAX_WEIGHT = 32


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    """Make a pure function of polynomials keep its latest results for small arguments."""
    cached = functools.lru_cache(_RESULTS)(function)

    @functools.wraps(function)
    def call(*operands: Polynomial) -> Result:
        return (cached if sum(map(weight, operands)) <= _MAX_WEIGHT else function)(*operands)

    return call
