"""The parts from which the built-in classes are declared."""

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import attrs

from typeir._support.coercion import bounded_tuple
from typeir._support.limits import MAX_ELEMENTS, TOO_MANY_ELEMENTS
from typeir._types.base import T, Type, require_type
from typeir._types.ids import TypeId
from typeir._types.metaclass import Schema
from typeir._types.notation import compile_form, fields_of, fold, qualified
from typeir._types.vocabulary import NAMESPACES, add_forms

CLASS_OF_ID: dict[int, type[Type]] = {}
"""The top-level classes. Each has the id of its name, which may lack a last `Type`."""
_IDS = {fold(type_id.name): type_id for type_id in TypeId}


def freeze(cls: type[T], *, kw_only: bool = False) -> type[T]:
    """Make an attrs class that leaves equality, printing and pickling to `Type`."""
    return attrs.frozen(cls, eq=False, repr=False, getstate_setstate=False, kw_only=kw_only)


def _declare(cls: type[T]) -> type[T]:
    """Make a class a built-in type, written as its `_notation` says, or else as its name.

    The text of a class whose `__module__` is in one of `NAMESPACES` starts with that.
    """
    cls = freeze(cls)
    package = cls.__module__.removeprefix("typeir.").partition(".")[0]
    namespace = package if package in NAMESPACES else ""
    templates = vars(cls).get("_notation", (cls.__name__,))
    # Where the text is not the class's name, as Func is not Function, both are read.
    generic = templates[0].partition("[")[0]
    renamed = [cls.__name__ + t.removeprefix(generic) for t in templates if t.startswith(generic)]
    forms = [qualified(compile_form(template), namespace) for template in (*templates, *renamed)]
    printed = {fields_of(form): form for form in forms[: len(templates)]}
    fields = attrs.fields(cls)
    # A class in whose fields 1 and True must differ has a `_key` of its own.
    key = getattr(cls, "_key", operator.attrgetter("__class__", *(field.name for field in fields)))
    cls._schema = Schema(cls, fields, key, printed, namespace=namespace)
    add_forms(cls, dict.fromkeys(forms))
    if not namespace:
        name = fold(cls.__name__)
        cls._id = _IDS[name if name in _IDS else name.removesuffix("type")]
        CLASS_OF_ID[cls._id] = cls
    return cls


if TYPE_CHECKING:
    # Type checkers derive a constructor from converters only for attrs' own decorators.
    from attrs import frozen as builtin_type
else:
    builtin_type = _declare

__all__ = ["CLASS_OF_ID", "builtin_type", "freeze", "optional_types", "validate_type"]


def validate_type(owner: Type, field: "attrs.Attribute[Any]", value: object) -> None:
    """Validate a field that holds a type, or else None if that is its default."""
    if not isinstance(value, Type) and not (value is None is field.default):
        name = type(owner).__name__
        require_type(value, f"the {field.name} of {'an' if name[0] in 'AEIOU' else 'a'} {name}")


def optional_types(types: Iterable[Type] | None) -> tuple[Type, ...] | None:
    """Convert a field that holds a sequence of types or None."""
    if types is None:
        return None
    wanted = "a sequence of types, such as [int32, float32]"
    items = bounded_tuple(types, wanted, MAX_ELEMENTS, TOO_MANY_ELEMENTS)
    if not all(issubclass(cls, Type) for cls in set(map(type, items))):
        for index, item in enumerate(items):
            require_type(item, f"item {index}")
    return items
