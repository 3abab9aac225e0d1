"""How a function is declared: its names, its parameters, its families and its shape rule.

In `declare("abs=+absolute", "x [+out]", "ABS UFUNC", rule)`, a `+` marks what NumPy adds to the
standard, and brackets what is optional. Each word of the names is a function, and `=` joins its
aliases. A parameter is read as the kind of its name, unless it has another after a colon.
"""

import re
from collections.abc import Callable
from typing import Any, Final, TypeAlias

import attrs

Rule: TypeAlias = Callable[..., Any]
"""From a `Use`, the required arguments and the optional ones that it names, to the result.

An array is passed as its shape. The result is a shape, a type, or a list of those.
"""

_NAMES_OF_KIND: Final = {
    "array": "a a1 a2 ar arr array ary b fill_value m v val values x x1 x2 y z",
    "positive": "a_max a_min max min",
    "arrays": "arrays tup",
    "axis": "axis1 axis2",
    "count": "M N minlength n num",
    "flag": "assume_unique bias compute_uv deg density descending endpoint equal_nan full_matrices "
    "include_initial invert keepdims overwrite_input retstep return_counts return_index "
    "return_inverse returned right rowvar sparse stable subok upper",
    "integer": "decimals k offset",
    "real": "atol base correction d ddof nan neginf posinf rtol",
}
_KINDS: Final = {name: kind for kind, names in _NAMES_OF_KIND.items() for name in names.split()}


@attrs.frozen(eq=False)
class Parameter:
    """One parameter of a function."""

    name: str
    kind: str
    is_standard: bool
    is_variadic: bool
    is_optional: bool
    is_positional: bool
    """Whether the standard takes it by position: it is required, or comes before a `/`."""


@attrs.frozen
class Function:
    """One function. A system's tables are searched for each of its `keys` in turn."""

    keys: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    rule: Rule


STANDARD: Final[dict[str, Function]] = {}
NUMPY: Final[dict[str, Function]] = {}


def read_parameters(text: str) -> tuple[Parameter, ...]:
    """Return the parameters of text such as `x [min max / +out]`."""
    required, positional = len(text.partition("[")[0]), text.find("/")
    parameters = []
    for word in re.finditer(r"(\+?)(\*?)(\w+):?(\w*)", text):
        plus, star, name, kind = word.groups()
        kind, is_optional = kind or _KINDS.get(name, name), word.start() >= required
        is_positional = word.start() < max(required, positional)
        parameters.append(Parameter(name, kind, not plus, bool(star), is_optional, is_positional))
    return tuple(parameters)


def declare(names: str, parameters: str, families: str, rule: Rule) -> Rule:
    """Declare functions, and return their rule. For NumPy, a later declaration wins."""
    every = read_parameters(parameters)
    for aliases in (word.split("=") for word in names.split()):
        keys = aliases[0].lstrip("+"), *families.split(), "*"
        for name in aliases:
            NUMPY[name.lstrip("+")] = Function(keys, every, rule)
            if not name.startswith("+"):
                STANDARD[name] = Function(keys, tuple(p for p in every if p.is_standard), rule)
    return rule


def declared(names: str, parameters: str, families: str = "MOVE") -> Callable[[Rule], Rule]:
    """`declare`, as a decorator of the rule."""
    return lambda rule: declare(names, parameters, families, rule)
