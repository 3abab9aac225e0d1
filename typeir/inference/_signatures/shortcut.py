"""The short way through a signature of numbers and tensors, for calls whose sizes plainly agree.

A program has many shapes, but few element types. So the result's element is remembered from the
first call with those elements, and only the shapes are matched again.
"""

import weakref
from collections.abc import Hashable, Sequence
from typing import Any, Final

from typeir._sizes.dims import Dim, substitute_dim
from typeir._sizes.shapes import plain_broadcast
from typeir._support.caches import Cache
from typeir._support.errors import InvalidTypeError
from typeir._types.base import Type
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor, build_tensor
from typeir.inference._signatures.patterns import Batch, Declaration, Node, Pattern, ShapePattern

_ELEMENTS: Final[Cache[Hashable, Number]] = Cache(4096)


class Shortcut:
    """Answers a call as the full matching would, or gives up. It never refuses one."""

    def __init__(self, declaration: Declaration) -> None:
        parameters, result = declaration.parameters, declaration.result
        self._count = len(parameters)
        shapes = list(enumerate(_shape(parameter.pattern) for parameter in parameters))
        self._shapes = [(index, shape) for index, shape in shapes if shape]
        self._others = [index for index, shape in shapes if not shape]
        self._result = _shape(result)
        self._serves = (
            all(map(_is_plain_tensor, declaration.nodes))
            and not any(parameter.is_variadic for parameter in parameters)
            and not (declaration.new or declaration.formulas)
        )

    def key(self, arguments: Sequence[Any], rules: object) -> Hashable | None:
        """Return all that the result's element depends on, if that is elements and ranks."""
        if not self._serves or len(arguments) != self._count:
            return None
        for index in self._others:
            if type(arguments[index]) is Tensor:
                return None  # A variable that meets a whole tensor depends on its sizes too.
        key = [self, rules and weakref.ref(rules)]
        for t in arguments:
            if type(t) is Tensor and t.shape is not None:
                key += t.element, len(t.shape)
            elif isinstance(t, Type) and not isinstance(t, Tensor):
                key += t, None
            else:
                return None
        return tuple(key)

    def recall(self, key: Hashable, arguments: Sequence[Any], is_watched: bool) -> Type | None:
        """Return the result of a call, if one with these elements and ranks has fitted before.

        If `is_watched`, the caller's `Sizes` must hear of each unknown size.
        """
        if (element := _ELEMENTS.get(key)) is None:
            return None
        values: dict[Any, Any] = {}
        batches: dict[str, Any] = {}
        for index, pattern in self._shapes:
            shape = getattr(arguments[index], "shape", ())
            if is_watched and None in shape:
                return None
            position = 0
            for axis in pattern.axes:
                if type(axis) is Batch:
                    part = shape[position : position + len(shape) - len(pattern.axes) + 1]
                    position += len(part)
                    if (known := batches.setdefault(axis.name, part)) is not part and known != part:
                        batches[axis.name] = axis.broadcasts and plain_broadcast(known, part)
                        if not batches[axis.name]:
                            return None
                    continue
                size, position = shape[position], position + 1
                wanted = values.setdefault(axis, size) if type(axis) is str else axis
                if wanted is not size and axis is not None and wanted != size:
                    return None
        return element if self._result is None else _tensor(element, self._result, values, batches)

    def remember(self, key: Any, result: Any) -> None:
        """Keep the element of the result of a call that fitted."""
        element: Any = result if self._result is None else getattr(result, "element", None)
        # A user's number may hold sizes.
        types = element, *(t and t._operand() for t in key[2::2])
        if all(isinstance(t, Number) and not t._schema.user_defined for t in types):
            _ELEMENTS.keep(key, element)


def _tensor(
    element: Number, pattern: ShapePattern, values: dict[str, Any], batches: dict[str, Any]
) -> Tensor | None:
    if pattern.doubtful and any(type(size) is not int for size in values.values()):
        return None  # Only the full matching requires that the result exists.
    shape: tuple[Any, ...] = ()
    try:
        for axis in pattern.axes:
            if type(axis) is Batch:
                shape += batches[axis.name]
            elif type(axis) is Dim:
                shape += (substitute_dim(axis, values),)
            else:
                shape += (values[axis] if type(axis) is str else axis,)
        return build_tensor(element, shape)
    except InvalidTypeError:
        return None


def _shape(pattern: Pattern) -> ShapePattern | None:
    return pattern.shape if isinstance(pattern, Node) else None


def _is_plain_tensor(node: Node) -> bool:
    has_shape = node.cls is Tensor and node.shape is not None
    return has_shape and node.fields.layout is None and not isinstance(node.fields.element, Node)
