"""Typing a call that leaves something open, by trying each case and joining the results."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from typeir._support.errors import InferenceError, PromotionError, UnsupportedTypeError
from typeir._types.containers import Tuple
from typeir._types.tensors import Tensor
from typeir.inference import join
from typeir.shapes import Condition, Sizes


def joined(given: Sizes | None, apply: Callable[..., Any]) -> Any:
    """Return the join of what `apply(sizes, guess)` gives. Guesses after the second follow it."""
    sizes, cases = given or Sizes(), [(0, 0)]
    answers, needs, errors = [], [], []
    counts: dict[int, int] = {}

    def guess(options: Sequence[Any]) -> Any:
        counts[turn := next(turns)] = len(options)
        return options[case[min(turn, 1)] % len(options)]

    for case in cases:  # noqa: B007
        turns, older = itertools.count(), sizes._ledger.facts.fresh.copy()
        with sizes.trial(rigid=False) as required:
            try:
                result, casts = apply(sizes, guess)
                hidden = sizes._ledger.facts.fresh - older
                answers.append((_without(result, hidden), *casts))
                needs.append((required, hidden))
            except (InferenceError, PromotionError) as error:
                errors.append(error)
        grid = itertools.product(range(counts.get(0, 1)), range(counts.get(1, 1)))
        cases += sorted(set(grid).difference(cases))
    if not answers:
        raise errors[-1] if len(counts) < 3 else UnsupportedTypeError("too much is unknown")
    first, hidden = needs[0]
    sure = [c for c in first if isinstance(c, Condition) and hidden.isdisjoint(c.symbols)]
    sure = [c for c in sure if all(c in required for required, _ in needs)]
    with sizes:
        for condition in sure:
            sizes._require(condition)
    if errors or any(r != sure for r, _ in needs):
        sizes.drop("a size or a rank is unknown")
    result, *casts = (join(*set(column)) for column in zip(*answers, strict=True))
    return result, tuple(casts)


def _without(t: Any, names: set[str]) -> Any:
    """Return a result in which each size that has one of these names is unknown."""
    if isinstance(t, Tuple):
        parts = [_without(part, names) for part in t.elements or [t.repeated] if part]
        return Tuple(repeated=parts[0]) if t.repeated else Tuple(parts)
    shape = t.shape and [None if names & getattr(x, "symbols", set()) else x for x in t.shape]
    return Tensor(t.element, shape)
