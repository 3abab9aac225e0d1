"""The nodes of a signature's patterns.

A pattern is a `Node`, a type variable, or a type that has no parts to match, such as a number.
"""

from __future__ import annotations

import functools
import re
import types
from collections.abc import Iterable
from typing import Any, Final, TypeAlias

import attrs

from typeir._sizes.bounds import ANY_SIZES
from typeir._sizes.dims import Dim, Dimension, plain_name, to_polynomial
from typeir._types.base import Type, field_values, leaves, map_leaves
from typeir._types.meta_types import TypeVar
from typeir._types.notation import Content, Hole, Slot
from typeir._types.objects import Class, Keyword
from typeir._types.tensors import Tensor
from typeir.inference._facets import TOP, facets
from typeir.inference._order import is_variable

VALUE_CONTENTS: Final = frozenset({Content.NAME, Content.COUNT, Content.LAYOUT, Content.VALUE})
"""The kinds of field in which a variable may stand for a value that is no type."""
NAMING_CLASSES: Final = (Class, Keyword, TypeVar)
"""Those whose names are never variables."""
VARIABLE: Final = re.compile(r"[A-Z][0-9]*")
"""The words that are variables without being declared."""


@attrs.frozen
class Batch(Hole):
    """Any number of dimensions: `*B`, whose uses broadcast, or `...S`, whose uses are equal."""

    name: str
    broadcasts: bool = True

    @property
    def prefix(self) -> str:
        """What is written before the name."""
        return "*" if self.broadcasts else "..."


Axis: TypeAlias = Dimension | str | Batch
"""One part of a shape in a signature. A `Dim` that is no more than a name is a string."""
Variable: TypeAlias = TypeVar | Batch | Dim
Pattern: TypeAlias = "Node | Type"


@attrs.frozen
class ShapePattern:
    """A shape in a signature."""

    axes: tuple[Axis, ...]
    batches: tuple[Batch, ...]
    doubtful: tuple[Dim, ...]
    """The formulas that some sizes make negative, or leave without a value."""

    @classmethod
    def of(cls, shape: Iterable[Dimension | Batch]) -> ShapePattern:
        """Return the pattern of these sizes and batches."""
        axes = tuple(size if (name := plain_name(size)) is None else name for size in shape)
        doubtful = (
            x
            for x in axes
            if isinstance(x, Dim) and (x.divisors or not ANY_SIZES.is_nonnegative(to_polynomial(x)))
        )
        return cls(axes, tuple(axis for axis in axes if isinstance(axis, Batch)), tuple(doubtful))

    @property
    def is_any_shape(self) -> bool:
        """Whether it is a `Batch` alone."""
        return len(self.axes) == len(self.batches) == 1


class Node(Hole):
    """Matches the instances of a class, field by field."""

    __slots__ = ("cls", "fields", "shape", "type", "value_variables", "variables")

    def __init__(self, cls: type[Type], values: list[Any], t: Type) -> None:
        self.cls = cls
        named = {field.name: value for field, value in zip(cls._schema.fields, values, strict=True)}
        self.fields = types.SimpleNamespace(**named)
        """The pattern of each field."""
        self.type = t
        """The nearest type, which is what `Signature.function` holds."""
        has_shape = issubclass(cls, Tensor) and named["shape"] is not None
        self.shape = ShapePattern.of(named["shape"]) if has_shape else None
        self.variables: frozenset[Variable] = variables_of(values)
        """The variables and the `Dim`s at any depth."""
        own = leaves(named[name] for name in value_fields(cls))
        inner = (leaf.value_variables for leaf in leaves(values) if isinstance(leaf, Node))
        self.value_variables: frozenset[Any] = frozenset(filter(is_variable, own)).union(*inner)
        """The variables at any depth that are in a field that may hold a value."""


def variables_of(values: Iterable[object]) -> frozenset[Variable]:
    """Return the variables and the `Dim`s in the values of some fields."""
    found: set[Any] = set()
    for leaf in {leaf for leaf in leaves(values) if isinstance(leaf, Hole | Dim | TypeVar)}:
        if isinstance(leaf, Node):
            found |= leaf.variables
        elif is_variable(leaf) or not isinstance(leaf, TypeVar):
            found.add(leaf)
    return frozenset(found)


@functools.cache
def value_fields(cls: type[Type]) -> dict[str, Content]:
    """Return the fields of a class that may hold a value that is no type, and what each holds."""
    slots = (part for form in cls._schema.forms.values() for part in form if isinstance(part, Slot))
    return {slot.field: slot.content for slot in slots if slot.content in VALUE_CONTENTS}


def type_of_pattern(pattern: Any) -> Any:
    """Return what a type holds in the place of a pattern, or of any other leaf of a field."""
    if isinstance(pattern, Batch):
        return Dim(f"*{pattern.name}")
    return pattern.type if isinstance(pattern, Node) else pattern


class PatternMaker:
    """Makes patterns, and that of each distinct type only once."""

    def __init__(self) -> None:
        self._made: dict[Type, Node] = {}

    def of_type(self, t: Any) -> Any:
        """Return the pattern of a type, in whose shapes a `Dim` named like `*B` is a batch."""
        if not isinstance(t, Type) or not facets(type(t)):
            return t
        if t not in self._made:
            values = [
                tuple(map(_size_or_batch, value))
                if isinstance(t, Tensor) and field.name == "shape" and value
                else map_leaves(value, self.of_type)
                for field, value in zip(t._schema.fields, field_values(t), strict=True)
            ]
            self._made[t] = Node(type(t), values, t)
        return self._made[t]

    def of_arguments(self, cls: type[Type], arguments: dict[str, Any]) -> Any:
        """Return the pattern of a class whose arguments may hold patterns, or raise as it does."""
        given = {name: _as_tuples(value) for name, value in arguments.items()}
        plain = {name: map_leaves(value, type_of_pattern) for name, value in given.items()}
        if not (facets(cls) and variables_of(given.values())):
            return self.of_type(cls(**plain))
        values = [_field_pattern(field, given, self) for field in cls._schema.fields]
        # A field that is meant for a value may refuse a variable, or turn it into something else.
        fields = [field for field in cls._schema.fields if field.name in value_fields(cls)]
        opened = {f.name: f.alias for f in fields if variables_of([given.get(str(f.alias))])}
        if not opened:
            return Node(cls, values, cls(**plain))
        nearest = _built(cls, plain)
        if not (nearest and all(getattr(nearest, n) == plain[str(a)] for n, a in opened.items())):
            nearest = _built(cls, {a: plain[a] for a in plain if a not in opened.values()})
        return Node(cls, values, nearest or TOP)


def _built(cls: type[Type], arguments: dict[str, Any]) -> Type | None:
    try:
        return cls(**arguments)
    except Exception:  # A user's validators may raise anything.
        return None


def _size_or_batch(size: Dimension) -> Dimension | Batch:
    name = plain_name(size)
    return Batch(name[1:]) if name and name.startswith("*") else size


def _as_tuples(value: object) -> object:
    """Return the parser's lists as the tuples that a type holds."""
    return tuple(value) if type(value) is list else value


def _field_pattern(field: Any, given: dict[str, Any], maker: PatternMaker) -> object:
    value = given.get(field.alias, field.default)
    if isinstance(value, attrs.Factory):  # type: ignore[arg-type]
        value = value.factory()
    if variables_of([value]):
        return value
    value = map_leaves(value, type_of_pattern)
    return map_leaves(field.converter(value) if field.converter else value, maker.of_type)
