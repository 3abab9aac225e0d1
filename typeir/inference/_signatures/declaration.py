"""A signature's parameters and result as patterns, and what makes them malformed."""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from typeir._sizes import polynomial
from typeir._sizes.dims import Dim, plain_name, to_polynomial
from typeir._support.errors import InvalidTypeError
from typeir._types.base import Type, leaves
from typeir._types.meta_types import TypeVar
from typeir._types.objects import Function
from typeir.inference._signatures.patterns import (
    Batch,
    Node,
    Pattern,
    PatternMaker,
    Variable,
    type_of_pattern,
    variables_of,
)
from typeir.inference._wording import shown_name


class MalformedError(InvalidTypeError):
    """A signature is malformed, because of the variable or the parameter `name`."""

    def __init__(self, cause: str, name: str = "", in_result: bool = False) -> None:
        super().__init__(cause)
        self.name = name
        self.in_result = in_result


@attrs.frozen
class Parameter:
    """One parameter. Its `default` is the type of the argument if none is given."""

    pattern: Pattern
    name: str | None = None
    default: Type | None = None
    is_variadic: bool = False


class Declaration:
    """All that a signature says, checked once. `new` has the sizes that only the result has."""

    def __init__(
        self, parameters: Iterable[Parameter], result: Pattern, new: Iterable[str] = ()
    ) -> None:
        self.parameters = tuple(parameters)
        self.result = result
        self.new = tuple(sorted(new))
        patterns = [parameter.pattern for parameter in self.parameters]
        self.function = Function(map(type_of_pattern, patterns), type_of_pattern(result))
        self.is_positional = all(p == Parameter(p.pattern) for p in self.parameters)
        """Whether each parameter takes one argument, by its position alone."""
        self.bound = variables_of(patterns)
        self.variables = self.bound | variables_of([result])
        self.sizes = size_names(self.variables)
        shapes = (node.fields.shape for node in nodes_in([*patterns, result]) if node.shape)
        self.axes = size_names(size for shape in shapes for size in shape)
        """The names in shapes, which are never negative."""
        self.signed = frozenset(_value_names(patterns) - self.axes)
        """The names that may stand for any integer, as the N of `Literal[N]` does."""
        self.formulas: list[Dim] = []
        """The parameters' arithmetic, in the order in which to work through it."""

        _check_parameters(self.parameters)
        _check_names(self.variables)
        for node in nodes_in(patterns):
            if node.shape and len(node.shape.batches) > 1:
                second = node.shape.batches[1]
                cause = f"a parameter's shape takes one starred name, not {_shown(second)} too"
                raise MalformedError(cause, second.name)
        self._check_result(self._order_formulas(_value_names(patterns)))

    @classmethod
    def of_function(cls, function: Any) -> "Declaration":
        """Return what a `Function` declares."""
        maker = PatternMaker()
        parameters = [Parameter(maker.of_type(t)) for t in function.parameters]
        return cls(parameters, maker.of_type(function.result))

    def _order_formulas(self, known: set[str]) -> set[str]:
        """Fill `formulas`, and return the names of the sizes that a call gives values to."""
        dims = [v for v in self.bound if isinstance(v, Dim)]
        known |= {name for dim in dims if (name := plain_name(dim)) is not None}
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

    def _check_result(self, known: set[str]) -> None:
        in_parameters = known | size_names(self.bound)
        for name in self.new:
            if name in in_parameters or name not in self.sizes:
                raise MalformedError(
                    f"new {shown_name(name)} must be a size of the result alone", name
                )
        known = known | set(self.new)
        sized_values = _value_names([self.result]) & known
        for v in sorted(self.variables - self.bound, key=repr):
            unbound = v.symbols - known if isinstance(v, Dim) else {str(v.name)} - sized_values
            for name in sorted(unbound):
                shown = _shown(v) if isinstance(v, Batch) else shown_name(name)
                cause = f"the result uses {shown}, which no parameter binds"
                raise MalformedError(cause, name, in_result=True)


def size_names(variables: Iterable[Variable]) -> set[str]:
    """Return the names in the `Dim`s among these variables."""
    return {name for v in variables if isinstance(v, Dim) for name in v.symbols}


def nodes_in(patterns: Iterable[Pattern]) -> Iterator[Node]:
    """Yield each distinct node of these patterns."""
    pending = [pattern for pattern in dict.fromkeys(patterns) if isinstance(pattern, Node)]
    seen = set(pending)
    for node in pending:
        yield node
        children = {leaf for leaf in leaves(vars(node.fields).values()) if isinstance(leaf, Node)}
        pending += children - seen
        seen |= children


def _value_names(patterns: Iterable[Pattern]) -> set[str]:
    return {v.name for node in patterns if isinstance(node, Node) for v in node.value_variables}


def _shown(batch: Batch) -> str:
    return batch.prefix + shown_name(batch.name)


def _check_parameters(parameters: Iterable[Parameter]) -> None:
    names: set[str] = set()
    has_default = has_variadic = False
    for parameter in parameters:
        name = parameter.name or ""
        if name in names:
            raise MalformedError(f"two parameters are named {shown_name(name)}", name)
        if has_variadic and (parameter.is_variadic or not name):
            raise MalformedError("after one with a star, a parameter needs a plain name", name)
        if parameter.is_variadic and parameter.default:
            raise MalformedError("a parameter with a star takes no default", name)
        has_variadic |= parameter.is_variadic
        if has_default and not (parameter.default or has_variadic):
            raise MalformedError("after one with a default, a parameter needs a default", name)
        has_default |= parameter.default is not None
        names |= {name} - {""}


def _check_names(variables: frozenset[Variable]) -> None:
    dims = size_names(variables)
    types: set[str] = set()
    for v in sorted(variables, key=repr):
        if isinstance(v, Batch) and (v.name in dims or f"*{v.name}" in dims):
            raise MalformedError(
                f"{_shown(v)} is many dimensions, so it cannot also be one", v.name
            )
        if isinstance(v, Batch) and Batch(v.name, not v.broadcasts) in variables:
            shown = shown_name(v.name)
            raise MalformedError(f"*{shown} broadcasts and ...{shown} does not; rename one", v.name)
        if isinstance(v, TypeVar):
            name = str(v.name)
            if name in types:
                raise MalformedError(f"{shown_name(name)} has two different bounds", name)
            types.add(name)
