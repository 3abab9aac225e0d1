"""The rule that an element with scales along an axis stays in a tensor of the same axes."""

from collections.abc import Iterator

from typeir._sizes.shapes import never_same_shape
from typeir._support.errors import brief, error_at
from typeir._types.base import Type, leaves
from typeir.inference._signatures.call import Call
from typeir.inference._signatures.declaration import nodes_in
from typeir.inference._signatures.patterns import Pattern, ShapePattern
from typeir.inference._wording import shown_name


def check_scaled_axes(call: Call, result: Pattern) -> None:
    """Refuse a call whose result may have moved such an axis, as a transpose does."""
    for variable, pattern, tensor, place in call.scaled_axes:
        for axes in _shapes_around(variable, result):
            is_kept = axes is not None and axes == pattern and None not in axes.axes
            shape = call.sizes.shape(axes) if axes and is_kept else None
            if not is_kept or never_same_shape(shape, tensor.shape):
                cause = (
                    f"{shown_name(variable.name)} cannot be {brief(tensor.element)}, as the result "
                    "does not keep this shape, and so may move the scales' axis; dequantize first"
                )
                raise error_at(place, cause, variable, tensor.element)


def _shapes_around(variable: Type, result: Pattern) -> Iterator[ShapePattern | None]:
    """Yield, for each use of a variable, the shape of the tensor whose element it is, if any."""
    if result is variable:
        yield None
    for node in nodes_in([result]):
        if any(leaf is variable for leaf in leaves(vars(node.fields).values())):
            yield node.shape
