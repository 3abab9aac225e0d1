"""What a model itself says of the results of operators that have no rule."""

import re
from collections.abc import Mapping
from typing import Any

from typeir import Dim, Tensor, Type, dialects, substitute
from typeir.passes.onnx._values import UNKNOWN, names_in, shapeless, without


class Declarations:
    """The types in `value_info`. Their shapes are often stale, and are used only if trusted."""

    def __init__(
        self, inputs: Mapping[str, Type], replaced: Mapping[str, Type], is_trusted: bool
    ) -> None:
        self._is_trusted = is_trusted
        self._names = {name for t in set(inputs.values()) for name in names_in(t)}
        self._renamed: dict[str, Any] = {}
        self._is_stale = False
        """Whether a size that the model took for a constant is now another."""
        for name, t in inputs.items() if is_trusted else ():
            before, after = (getattr(x, "shape", None) or () for x in (t, replaced.get(name, t)))
            self._is_trusted &= not before or len(before) == len(after)
            for old, new in zip(before, after, strict=False):
                if isinstance(old, Dim):
                    self._is_stale |= self._renamed.setdefault(min(old.symbols), new) != new
                else:
                    self._is_stale |= old not in (None, new)

    def type_of(self, info: Any, is_nested: bool) -> Type:
        """Return the type in a `ValueInfoProto`, which is nested in a subgraph or a function."""
        if info is None:
            return UNKNOWN
        t = dialects.from_onnx(info, self._names)
        if not self._is_trusted:
            return shapeless(t)
        if self._is_stale:
            return (
                Tensor(t.element, t.shape and [None] * len(t.shape))
                if isinstance(t, Tensor)
                else shapeless(t)
            )
        # Another name may stand for a new size in each iteration, or be taken as a fresh one.
        others = set(names_in(t)) - self._names
        t = without(t, {name for name in others if is_nested or re.fullmatch(r"_\d+", name)})
        return substitute(t, self._renamed) if self._renamed else t
