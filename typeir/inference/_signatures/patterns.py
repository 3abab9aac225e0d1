"""What a signature says: its parameters and its result as patterns, checked once.

A pattern is a `Node`, a type variable, or a type that has no parts to match, such as a number.
"""

import itertools
import types
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, TypeAlias

import attrs

from typeir._sizes import polynomial
from typeir._sizes.bounds import ANY_SIZES
from typeir._sizes.dims import Dim, Dimension, plain_name, to_polynomial
from typeir._support.caches import memoized
from typeir._support.errors import (
    InferenceError,
    InvalidTypeError,
    Place,
    brief,
    error_at,
    in_words,
    suggestion,
)
from typeir._types.base import Type, field_values, leaves, map_leaves, require_type
from typeir._types.notation import Content, Hole, Slot
from typeir._types.objects import Function
from typeir._types.tensors import Tensor
from typeir.inference._facets import TOP, facets
from typeir.inference._lattice import is_variable
from typeir.inference._parts import shown_name

VALUE_CONTENTS: Final = frozenset({Content.NAME, Content.COUNT, Content.LAYOUT, Content.VALUE})
"""The kinds of field in which a variable may stand for a value that is no type."""


@attrs.frozen
class Batch(Hole):
    """Any number of dimensions: `*B`, whose uses broadcast, or `...S`, whose uses are equal."""

    name: str
    broadcasts: bool = True

    def __str__(self) -> str:
        return ("*" if self.broadcasts else "...") + shown_name(self.name)


class ShapePattern:
    """A shape in a signature."""

    def __init__(self, shape: Iterable[Dimension | Batch]) -> None:
        self.axes: list[Any] = [x if (name := plain_name(x)) is None else name for x in shape]
        """Its dimensions and batches. A `Dim` that is no more than a name is a string."""
        self.batches = [axis for axis in self.axes if isinstance(axis, Batch)]
        self.is_any_shape = len(self.axes) == len(self.batches) == 1
        self.doubtful = [
            x
            for x in self.axes
            if isinstance(x, Dim) and (x.divisors or not ANY_SIZES.is_nonnegative(to_polynomial(x)))
        ]
        """The formulas that some sizes make negative, or leave without a value."""


class Node(Hole):
    """Matches the instances of a class, field by field."""

    def __init__(self, cls: type[Type], values: list[Any], t: Type) -> None:
        self.cls = cls
        named = {field.name: value for field, value in zip(cls._schema.fields, values, strict=True)}
        self.fields = types.SimpleNamespace(**named)
        """The pattern of each field."""
        self.type = t
        """The nearest type, which is what `Signature.function` holds."""
        has_shape = issubclass(cls, Tensor) and named["shape"] is not None
        self.shape = ShapePattern(named["shape"]) if has_shape else None
        self.parts = _open_leaves(values)
        self.variables: frozenset[Any] = variables_of(self.parts)


Pattern: TypeAlias = Node | Type
Named: TypeAlias = Mapping[str, Type] | None
"""The arguments of a call that are passed by name."""


def _open_leaves(values: Iterable[object]) -> list[Any]:
    """Return the distinct nodes, type variables, batches and `Dim`s among the leaves of fields."""
    found = (leaf for leaf in leaves(values) if isinstance(leaf, Hole | Dim) or is_variable(leaf))
    return list(dict.fromkeys(found))


def variables_of(values: Iterable[object]) -> frozenset[Any]:
    """Return the type variables, batches and `Dim`s at any depth in the values of some fields."""
    groups = (part.variables if isinstance(part, Node) else [part] for part in _open_leaves(values))
    return frozenset().union(*groups)


def nodes_in(patterns: Iterable[Pattern]) -> Iterator[Node]:
    """Yield each distinct node of these patterns."""
    pending, seen = list(patterns), set()
    for part in pending:
        if isinstance(part, Node) and part not in seen:
            seen.add(part)
            pending += part.parts
            yield part


@memoized()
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
            values = []
            for field, value in zip(t._schema.fields, field_values(t), strict=True):
                is_shape = isinstance(t, Tensor) and field.name == "shape"
                values.append(map_leaves(value, _size_or_batch if is_shape else self.of_type))
            self._made[t] = Node(type(t), values, t)
        return self._made[t]

    def of_arguments(self, cls: type[Type], arguments: dict[str, Any]) -> Any:
        """Return the pattern of a class whose arguments may hold patterns, or raise as it does."""
        given = {name: tuple(x) if type(x) is list else x for name, x in arguments.items()}
        plain = {name: map_leaves(value, type_of_pattern) for name, value in given.items()}
        if not (facets(cls) and variables_of(given.values())):
            return self.of_type(cls(**plain))
        values = [self._of_field(field, given) for field in cls._schema.fields]
        # A field that is meant for a value may refuse a variable, or turn it into something else.
        fields = [field for field in cls._schema.fields if field.name in value_fields(cls)]
        opened = {str(f.alias): f.name for f in fields if variables_of([given.get(str(f.alias))])}
        if not opened:
            return Node(cls, values, cls(**plain))
        nearest = _built(cls, plain)
        if not (nearest and all(getattr(nearest, opened[key]) == plain[key] for key in opened)):
            nearest = _built(cls, {key: plain[key] for key in plain if key not in opened})
        return Node(cls, values, nearest or TOP)

    def _of_field(self, field: Any, given: dict[str, Any]) -> object:
        value = given.get(field.alias, field.default)
        if isinstance(value, attrs.Factory):  # type: ignore[arg-type]
            value = value.factory()
        if variables_of([value]):
            return value
        value = map_leaves(value, type_of_pattern)
        return map_leaves(field.converter(value) if field.converter else value, self.of_type)


def _built(cls: type[Type], arguments: dict[str, Any]) -> Type | None:
    try:
        return cls(**arguments)
    except Exception:  # A user's validators may raise anything.
        return None


def _size_or_batch(size: Dimension) -> Dimension | Batch:
    name = plain_name(size)
    return Batch(name[1:]) if name and name.startswith("*") else size


class MalformedError(InvalidTypeError):
    """A signature is malformed, because of the variable or the parameter `name`."""

    def __init__(self, cause: str, name: str, in_result: bool = False) -> None:
        super().__init__(cause)
        self.name, self.in_result = name, in_result


@attrs.frozen
class Parameter:
    """One parameter. Its `default` is the type of the argument if none is given."""

    pattern: Pattern
    name: str = ""
    default: Type | None = None
    is_variadic: bool = False


class Declaration:
    """A whole signature. `new` has the sizes that only the result has."""

    def __init__(
        self, parameters: list[Parameter], result: Pattern, new: Iterable[str] = ()
    ) -> None:
        self.parameters, self.result, self.new = parameters, result, sorted(set(new))
        patterns = [parameter.pattern for parameter in parameters]
        self.function = Function(map(type_of_pattern, patterns), type_of_pattern(result))
        self.nodes = list(nodes_in([*patterns, result]))
        self.bound = variables_of(patterns)
        self.variables = self.bound | variables_of([result])
        self.sizes = size_names(self.variables)
        axes = size_names(size for node in self.nodes if node.shape for size in node.fields.shape)
        self.signed = frozenset(_value_names(patterns) - axes)
        """The names that may stand for any integer, as the N of `Literal[N]` does."""
        self.formulas, known = _in_solving_order(self.bound, _value_names(patterns))
        self._is_positional = not any(p.name or p.is_variadic for p in parameters)
        self._keywords = {p.name: p.name for p in parameters if p.name and not p.is_variadic}

        _check_parameters(parameters)
        self._check_names()
        for node in nodes_in(patterns):
            for second in node.shape.batches[1:] if node.shape else ():
                cause = f"a parameter's shape takes one starred name, not {second} too"
                raise MalformedError(cause, second.name)
        self._check_result(known)

    @classmethod
    def of_function(cls, function: Any) -> "Declaration":
        """Return what a `Function` declares."""
        maker = PatternMaker()
        parameters = [Parameter(maker.of_type(t)) for t in function.parameters]
        return cls(parameters, maker.of_type(function.result))

    def assign(self, arguments: Sequence[Type], named: Named) -> list[tuple[Pattern, Type, Place]]:
        """Give each argument and default its pattern, as Python does, or raise `InferenceError`."""
        if named is None and self._is_positional and len(arguments) == len(self.parameters):
            return [_assigned(self.parameters[n], t, n + 1) for n, t in enumerate(arguments)]
        if not (named is None or isinstance(named, Mapping)):
            raise InferenceError(f"named must be like {{'mask': bool_}}, got {brief(named)}")
        for given in named or ():
            if given not in self._keywords:
                word = given if isinstance(given, str) else brief(given)
                cause = f"no parameter has this name{suggestion(word, self._keywords)}"
                raise error_at((None, "argument", word), cause)
        assignments, positional = [], enumerate(arguments, 1)
        for number, parameter in enumerate(self.parameters, 1):
            name, count = parameter.name, None if parameter.is_variadic else 1
            taken: list[tuple[int | str, Type]] = list(itertools.islice(positional, count))
            if named and name in named:
                if taken:
                    raise error_at((None, "argument", name), "it is also given by position")
                taken = [(name, named[name])]
            elif not taken and parameter.default:
                taken = [(name or number, parameter.default)]
            elif not (taken or parameter.is_variadic):
                missing = error_at((None, "argument", name), "it is missing, and has no default")
                raise missing if name else self._wrong_count(len(arguments))
            assignments += [_assigned(parameter, argument, key) for key, argument in taken]
        if next(positional, None):
            raise self._wrong_count(len(arguments))
        return assignments

    def _wrong_count(self, count: int) -> InferenceError:
        positional = list(itertools.takewhile(lambda p: not p.is_variadic, self.parameters))
        least = sum(parameter.default is None for parameter in positional)
        expected = str(least)
        if len(positional) < len(self.parameters):
            expected += " or more"
        elif least < len(positional):
            expected += f" to {len(positional)}"
        noun = "argument" if expected == "1" else "arguments"
        return InferenceError(f"expected {expected} {noun}, got {count}")

    def _check_names(self) -> None:
        types: dict[str, Type] = {}
        for v in sorted(self.variables, key=repr):
            if isinstance(v, Batch) and (v.name in self.sizes or f"*{v.name}" in self.sizes):
                raise MalformedError(f"{v} is many dimensions, so it cannot also be one", v.name)
            if isinstance(v, Batch) and not v.broadcasts and Batch(v.name) in self.variables:
                cause = f"{Batch(v.name)} broadcasts and {v} does not; rename one"
                raise MalformedError(cause, v.name)
            if is_variable(v) and types.setdefault(v.name, v) is not v:
                raise MalformedError(f"{shown_name(v.name)} has two different bounds", v.name)

    def _check_result(self, known: set[str]) -> None:
        """Refuse a variable that only the result has, given the sizes that a call makes known."""
        in_parameters = known | size_names(self.bound)
        for name in self.new:
            if name in in_parameters or name not in self.sizes:
                cause = f"new {shown_name(name)} must be a size of the result alone"
                raise MalformedError(cause, name)
        known = known | set(self.new)
        sized_values = _value_names([self.result]) & known
        for v in sorted(self.variables - self.bound, key=repr):
            for name in sorted(
                v.symbols - known if isinstance(v, Dim) else {v.name} - sized_values
            ):
                shown = v if isinstance(v, Batch) else shown_name(name)
                cause = f"the result uses {shown}, which no parameter binds"
                raise MalformedError(cause, name, in_result=True)


def size_names(variables: Iterable[object]) -> set[str]:
    """Return the names in the `Dim`s among these variables."""
    return {name for v in variables if isinstance(v, Dim) for name in v.symbols}


def _value_names(patterns: Iterable[Pattern]) -> set[str]:
    """Return the names of the variables that are in a field that may hold a value."""
    values = (getattr(n.fields, field) for n in nodes_in(patterns) for field in value_fields(n.cls))
    return {part.name for part in _open_leaves(values) if is_variable(part)}


def _in_solving_order(variables: frozenset[Any], values: set[str]) -> tuple[list[Dim], set[str]]:
    """Order the parameters' arithmetic for a call, and return the names that get values too."""
    dims = sorted((v for v in variables if isinstance(v, Dim)), key=str)
    known = values | {name for dim in dims if (name := plain_name(dim)) is not None}
    formulas = [dim for dim in dims if plain_name(dim) is None]
    solved: list[Dim] = []
    while True:
        count = len(solved)
        for formula in formulas:
            unknown = formula.symbols - known
            if len(unknown) == 1 and polynomial.isolate(to_polynomial(formula), *unknown):
                solved.append(formula)
                known |= unknown
        if len(solved) == count:
            return list(dict.fromkeys(solved + formulas)), known


def _check_parameters(parameters: Iterable[Parameter]) -> None:
    names: set[str] = set()
    has_default = has_variadic = False
    for parameter in parameters:
        if (name := parameter.name) and name in names:
            raise MalformedError(f"two parameters are named {shown_name(name)}", name)
        if has_variadic and (parameter.is_variadic or not name):
            raise MalformedError("after one with a star, a parameter needs a plain name", name)
        if parameter.is_variadic and parameter.default:
            raise MalformedError("a parameter with a star takes no default", name)
        has_variadic |= parameter.is_variadic
        if has_default and not (parameter.default or has_variadic):
            raise MalformedError("after one with a default, a parameter needs a default", name)
        has_default |= parameter.default is not None
        names.add(name)


def _assigned(parameter: Parameter, argument: Type, key: int | str) -> tuple[Pattern, Type, Place]:
    place = None, "argument", key
    if not isinstance(argument, Type):
        try:
            require_type(argument, in_words(place), InferenceError)
        except InferenceError as error:
            error.argument = key
            raise
    return parameter.pattern, argument, place
