"""What a model itself says of the results of operators that have no rule."""

import re
from collections.abc import Mapping
from typing import Any

from typeir import Dim, Tensor, Type, dialects, substitute
from typeir.passes._names import names_in
from typeir.passes.onnx._values import UNKNOWN, Value, shapeless, without


class Declarations:
    """The types in `value_info`. Their shapes are often stale, and are used only if trusted."""

    def __init__(self, old: Mapping[str, Type], new: Mapping[str, Type], is_trusted: bool) -> None:
        """Take the types of the inputs, as they are declared and as they are given."""
        self._is_trusted, self._names = is_trusted, set(names_in(*old.values()))
        self._renamed: dict[str, Any] = {}
        self._is_stale = False
        """Whether a size that the model took for a constant is now another."""
        for name in old if is_trusted else ():
            before, after = Value(old[name]).dims or (), Value(new[name]).dims or ()
            self._is_trusted &= len(before) in (0, len(after))
            for a, b in zip(before, after, strict=False):
                expected = self._renamed.setdefault(min(a.symbols), b) if isinstance(a, Dim) else a
                self._is_stale |= expected not in (None, b)

    def type_of(self, info: Any, is_nested: bool) -> Type:
        """Return the type in a `ValueInfoProto`, which is nested in a subgraph or a function."""
        t = UNKNOWN if info is None else dialects.from_onnx(info, self._names)
        if not self._is_trusted or self._is_stale:
            has_rank = self._is_trusted and isinstance(t, Tensor) and t.shape is not None
            return Tensor(Value(t).element, [None] * Value(t).rank) if has_rank else shapeless(t)
        # Another name may stand for a new size in each iteration, or be taken as a fresh one.
        others = set(names_in(t)) - self._names
        t = without(t, {name for name in others if is_nested or re.fullmatch(r"_\d+", name)})
        return substitute(t, self._renamed)
