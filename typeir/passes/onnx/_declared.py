"""What a model itself says of the results of operators that have no rule."""

import re
from collections.abc import Mapping
from typing import Any

from typeir import Dim, Tensor, Type, dialects, substitute
from typeir.passes.onnx._values import UNKNOWN, names_in, without


class Declarations:
    """The types in `value_info`, as far as they still hold when some inputs' types are replaced."""

    def __init__(self, inputs: Mapping[str, Type], replaced: Mapping[str, Type]) -> None:
        self._names = {name for t in set(inputs.values()) for name in names_in(t)}
        self._renamed: dict[str, Any] = {}
        self._is_stale = False
        """Whether a size that the model took for a constant is now another."""
        for name, t in replaced.items():
            before, after = (getattr(x, "shape", None) or () for x in (inputs[name], t))
            self._is_stale |= bool(before) and len(before) != len(after)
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
        if self._is_stale:
            return Tensor(t.element) if isinstance(t, Tensor) else UNKNOWN
        # Another name may stand for a new size in each iteration, or be taken as a fresh one.
        others = set(names_in(t)) - self._names
        t = without(t, {name for name in others if is_nested or re.fullmatch(r"_\d+", name)})
        return substitute(t, self._renamed) if self._renamed else t
