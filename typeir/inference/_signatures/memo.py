"""What a signature remembers of earlier calls: a program has many shapes, but few element types."""

from collections.abc import Hashable, Sequence
from typing import Any, Final

from typeir._support.places import Place
from typeir._types.base import Type
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir.inference._signatures.call import Call
from typeir.inference._signatures.declaration import Declaration
from typeir.inference._signatures.patterns import Node, Pattern, ShapePattern

_CALLS_KEPT: Final = 256


class Memo:
    """The values of the type variables, by the arguments' elements.

    It serves signatures of numbers and tensors, and calls in which each variable is a number.
    """

    __slots__ = ("_calls", "_count", "_serves", "_shapes")

    def __init__(self, declaration: Declaration) -> None:
        parameters = declaration.parameters
        self._count = len(parameters)
        self._serves = all(_is_flat(p.pattern) and not p.is_variadic for p in parameters)
        self._shapes: list[tuple[int, ShapePattern, Place]] = [
            (index, p.pattern.shape, (None, "argument", index + 1))
            for index, p in enumerate(parameters)
            if isinstance(p.pattern, Node) and p.pattern.shape
        ]
        self._calls: dict[Hashable, Any] = {}

    def key(self, arguments: Sequence[Any], rules: object) -> Hashable | None:
        """Return all that the type variables depend on, or None if that is more than elements."""
        if not self._serves:
            return None
        key = [rules]
        for t in arguments:
            if type(t) is Tensor and t.shape is not None:
                key += t.element, not t.shape
            elif isinstance(t, Type) and not isinstance(t, Tensor):
                key += t._supertype() or t, None
            else:
                return None
        return tuple(key)

    def recall(self, key: Hashable, arguments: Sequence[Any], call: Call) -> bool:
        """If the key is known, give `call` its types, match the shapes, and return True."""
        if (known := self._calls.get(key)) is None:
            return False
        call.uses, call.types = known
        for index, pattern, place in self._shapes:
            call.sizes.match_shape(pattern, getattr(arguments[index], "shape", ()), place, False)
        return True

    def remember(self, key: Any, call: Call) -> None:
        """Keep the types of a call that fitted, unless it left a parameter to its default."""
        elements = key[1::2]
        types = [*elements, *(call.types or {}).values()]
        # A user's number may hold sizes.
        are_numbers = all(isinstance(t, Number) and not t._schema.user_defined for t in types)
        if are_numbers and len(elements) == self._count:
            if len(self._calls) >= _CALLS_KEPT:
                self._calls.clear()
            self._calls[key] = call.uses, call.types


def _is_flat(pattern: Pattern) -> bool:
    if not isinstance(pattern, Node):
        return True
    if pattern.cls is not Tensor or pattern.shape is None:
        return False
    return pattern.fields.layout is None and not isinstance(pattern.fields.element, Node)
