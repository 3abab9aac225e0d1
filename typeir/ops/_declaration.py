"""How a function is declared: its names, its parameters, its families and its shape rule.

In `declare("abs=+absolute", "x [+out]", "ABS UFUNC", rule)`, a `+` marks what NumPy adds to the
standard, and brackets what is optional. Each word of the names is a function, and `=` joins its
aliases. A parameter is read as the kind of its name, unless it has another after a colon.
Families are in capitals, from the most particular: they are the keys of each `System`'s tables.

A rule takes a `Use`, as many of the required arguments as it likes, and the optional ones that it
names. It gets an array as its shape, and gives a shape, a type, or a list of those.
"""

import re
from collections.abc import Callable
from typing import Any, Final, NamedTuple, TypeAlias

Rule: TypeAlias = Callable[..., Any]

_NAMES_OF_KIND: Final = {
    "array": "a a1 a2 append ar arr array ary b element m prepend test_elements v val values x x1 "
    "x2 y z",
    "positive": "a_max a_min fill_value max min value weights",
    "arrays": "arrays tup",
    "axis": "axis1 axis2 ndmin",
    "count": "M N length minlength n num size",
    "finite": "A",
    "flag": "assume_unique bias compute_uv deg density descending endpoint equal_nan full_matrices "
    "hermitian include_initial invert keepdims overwrite_input retstep return_counts return_index "
    "return_inverse returned right rowvar sparse stable subok upper",
    "integer": "decimals k kth offset",
    "real": "atol base correction d ddof initial nan neginf posinf rcond rtol tol",
}
KINDS: Final = {name: kind for kind, names in _NAMES_OF_KIND.items() for name in names.split()}


class Parameter(NamedTuple):
    name: str
    kind: str
    is_standard: bool = True
    is_variadic: bool = False
    is_optional: bool = False
    is_positional: bool = True
    """Whether the standard takes it by position: it is required, or comes before a `/`."""


class Function(NamedTuple):
    keys: tuple[str, ...]
    """Its name and its families. A system's tables are searched for each in turn."""
    parameters: tuple[Parameter, ...]
    rule: Rule


STANDARD: Final[dict[str, Function]] = {}
NUMPY: Final[dict[str, Function]] = {}


def is_in(name: str, family: str) -> bool:
    """Whether a function is of a family. In NumPy, `TO_PYTHON` may give one of Python's scalars."""
    return name in NUMPY and family in NUMPY[name].keys


def declare(names: str, text: str, families: str, rule: Rule) -> Rule:
    """Declare functions, and return their rule. For NumPy, a later declaration wins."""
    required, every = len(text.partition("[")[0]), []
    for word in re.finditer(r"(\+?)(\*?)(\w+):?(\w*)", text):
        (plus, star, name, kind), at = word.groups(), word.start()
        kind, is_positional = kind or KINDS.get(name, name), at < max(required, text.find("/"))
        every.append(Parameter(name, kind, not plus, bool(star), at >= required, is_positional))
    for aliases in (word.split("=") for word in names.split()):
        keys = aliases[0].lstrip("+"), *families.split(), "*"
        for name in aliases:
            NUMPY[name.lstrip("+")] = Function(keys, tuple(every), rule)
            if not name.startswith("+"):
                STANDARD[name] = Function(keys, tuple(p for p in every if p.is_standard), rule)
    return rule


def declared(names: str, text: str, families: str = "MOVE") -> Callable[[Rule], Rule]:
    return lambda rule: declare(names, text, families, rule)
