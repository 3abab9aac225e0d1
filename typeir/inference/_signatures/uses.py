"""A place where one of a signature's type variables met part of an argument."""

from typing import Any

import attrs

from typeir._support.errors import Place
from typeir._types.meta_types import Literal


@attrs.define
class Use:
    """What the variable met, and where."""

    type: Any
    """A type, or None for a part that a generic leaves out, such as the element of `Tensor()`."""
    place: Place
    is_repeated: bool = False
    """Whether it may occur any number of times, or never, as in a list of any length."""
    is_upper: bool = False
    """Whether it is an upper bound, as a function's parameter is."""
    has_rank_0: bool | None = False
    """Whether it is the element of a tensor of no dimensions, or None if that is not known."""
    is_fixed: bool = False
    """Whether it is in a field that rules never promote, such as the element of a pointer."""
    constant: Literal | None = None
    """The literal of which `type` is the type."""
