"""What the pass found."""

from typing import Any

import attrs

from typeir import InvalidTypeError, Type
from typeir.passes.onnx._annotation import annotate
from typeir.passes.onnx._model import Options
from typeir.shapes import Sizes


@attrs.frozen(eq=False, repr=False)
class Result:
    """What `infer` found.

    `types` has the type of every value by name, in subgraphs too. `sizes.conditions` are the
    conditions for the model to run. `unknown` names the operators that had no rule.
    """

    types: dict[str, Type]
    sizes: Sizes
    unknown: tuple[str, ...]
    _replaced: dict[str, Type]
    """The types that were given in the place of the declared ones."""
    _options: Options

    def __repr__(self) -> str:
        counts = len(self.types), len(self.sizes.conditions), len(self.unknown)
        return "<Result: {} values, {} conditions, {} unknown operators>".format(*counts)

    def annotate(self, model: Any) -> Any:
        """Write the types into the `value_info` and the outputs of a `ModelProto`, and return it.

        It stays the same model: what is written holds at every size that `infer` was not told to
        exclude, 0 too. An input whose type was replaced gets that type. Raises `InvalidTypeError`
        for anything but a `ModelProto`.
        """
        if type(model).__name__ != "ModelProto":
            raise InvalidTypeError(f"annotate takes a ModelProto, got {type(model).__name__}")
        # A pickle of format version 2 has no options.
        annotate(model, self._replaced, getattr(self, "_options", Options()))
        return model
