"""What a signature's types hold, worked out once, and what makes a signature malformed."""

from collections.abc import Iterator
from typing import Any

import attrs

from typeir._sizes import polynomial
from typeir._sizes.dims import Dim, Dimension, plain_name, to_polynomial
from typeir._support.errors import InvalidTypeError
from typeir._types.base import Type, field_values, leaves
from typeir._types.meta_types import TypeVar
from typeir._types.objects import Function
from typeir._types.tensors import Tensor
from typeir.inference._order import is_variable
from typeir.inference._wording import shown_name


class FlawError(InvalidTypeError):
    """A signature is malformed, because of the variable `name`."""

    def __init__(self, cause: str, name: str = "", in_result: bool = False) -> None:
        super().__init__(cause)
        self.name = name
        self.in_result = in_result


@attrs.frozen
class Batch:
    """`*B`: any number of dimensions."""

    name: str


Axis = Dimension | str | Batch
"""One part of a shape in a signature. A `Dim` that is no more than a name is a string."""


@attrs.frozen
class ShapePattern:
    """A shape in a signature."""

    axes: tuple[Axis, ...]
    batches: tuple[int, ...]
    """The index of each `Batch`."""

    @property
    def is_any_shape(self) -> bool:
        """Whether it is a `Batch` alone."""
        return len(self.axes) == len(self.batches) == 1


class Patterns:
    """The variables and shapes of one signature."""

    def __init__(self, function: Function) -> None:
        self.variables: dict[Type, frozenset[TypeVar | Batch | Dim]] = {}
        """For each type in the signature, the variables and the `Dim`s at any depth in it."""
        self.shapes: dict[Type, ShapePattern] = {}
        self.formulas: list[Dim] = []
        """The parameters' arithmetic in the order to work through it."""
        self.bound = bound = frozenset[Any]().union(*map(self._survey, function.parameters or ()))
        """All that the parameters hold."""

        for shape in self.shapes.values():
            if len(shape.batches) > 1:
                second = _name(shape.axes[shape.batches[1]])
                cause = f"a parameter's shape takes one starred name, not *{shown_name(second)} too"
                raise FlawError(cause, second)
        used = self._survey(function.result) if function.result else frozenset()
        _check_names(bound | used)
        known = self._order_formulas([v for v in bound if isinstance(v, Dim)])
        for v in sorted(used - bound, key=repr):
            unbound = v.symbols - known if isinstance(v, Dim) else {_name(v)}
            for name in sorted(unbound):
                cause = f"the result uses {'*' * isinstance(v, Batch)}{shown_name(name)}"
                raise FlawError(f"{cause}, which no parameter binds", name, in_result=True)

    def _survey(self, t: Type) -> frozenset[TypeVar | Batch | Dim]:
        if t not in self.variables:
            self.variables[t] = frozenset(self._find_variables(t))
        return self.variables[t]

    def _find_variables(self, t: Type) -> Iterator[TypeVar | Batch | Dim]:
        if isinstance(t, TypeVar):
            yield from [t] if is_variable(t) else []
            return
        values = field_values(t)
        if isinstance(t, Tensor) and t.shape is not None:
            axes = tuple(map(_axis, t.shape))
            batches = tuple(index for index, axis in enumerate(axes) if isinstance(axis, Batch))
            self.shapes[t] = ShapePattern(axes, batches)
            for axis, size in zip(axes, t.shape, strict=True):
                if isinstance(size, Dim):
                    yield axis if isinstance(axis, Batch) else size
            values = [value for value in values if value is not t.shape]
        for leaf in {leaf: None for leaf in leaves(values) if isinstance(leaf, Type | Dim)}:
            yield from self._survey(leaf) if isinstance(leaf, Type) else [leaf]

    def _order_formulas(self, dims: list[Dim]) -> set[str]:
        """Fill `formulas`, and return the names that a call gives values to."""
        known = {name for dim in dims if (name := plain_name(dim)) is not None}
        waiting = sorted((dim for dim in dims if plain_name(dim) is None), key=str)
        while waiting:
            for dim in waiting:
                name, *others = dim.symbols - known or [None]
                if name is not None and not others and polynomial.isolate(to_polynomial(dim), name):
                    self.formulas.append(dim)
                    known.add(name)
            rest = [dim for dim in waiting if dim not in self.formulas]
            if len(rest) == len(waiting):
                break
            waiting = rest
        self.formulas += waiting
        return known


def _axis(size: Dimension) -> Axis:
    name = plain_name(size)
    if name is None:
        return size
    return Batch(name[1:]) if name.startswith("*") else name


def _name(variable: Any) -> str:
    return str(variable.name)


def _check_names(variables: frozenset[TypeVar | Batch | Dim]) -> None:
    dims = {name for v in variables if isinstance(v, Dim) for name in v.symbols}
    types: set[str] = set()
    for v in sorted(variables, key=repr):
        if isinstance(v, Batch) and (v.name in dims or f"*{v.name}" in dims):
            shown = shown_name(v.name)
            raise FlawError(f"*{shown} is many dimensions, so it cannot also be one", v.name)
        if isinstance(v, TypeVar):
            if v.name in types:
                raise FlawError(f"{shown_name(_name(v))} has two different bounds", _name(v))
            types.add(_name(v))
