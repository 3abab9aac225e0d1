"""The parts of a field: which of them correspond in two types, and how errors describe them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from typeir._sizes.dims import Dim
from typeir._support.errors import InferenceError, Place, brief, error_at, in_words, one_of
from typeir._types.base import Type
from typeir._types.objects import is_entry
from typeir.inference._facets import Repeated

_ITEM_NOUNS = {
    "elements": "item",
    "entries": "entry",
    "parameters": "parameter",
    "shape": "dimension",
}
_ITEMS_SHOWN = 16


def columns(values: Sequence[Any]) -> Iterable[tuple[Any, ...]] | None:
    """Return the items that correspond, if the values are tuples of one class and length."""
    are_tuples = isinstance(values[0], tuple) and len(set(map(type, values))) == 1
    return zip(*values, strict=True) if are_tuples and len(set(map(len, values))) == 1 else None


def stretched(value: Any, other: Any) -> Any:
    """Return a sequence of any length at the length of `other`, if that has one."""
    is_stretched = isinstance(value, Repeated) and type(other) is tuple
    return (value.element,) * len(other) if is_stretched else value


def paired(name: str, a: Any, b: Any, place: Place = None) -> Iterator[tuple[Any, Any, Place]]:
    """Yield the innermost parts that correspond in two values of a field, each with its place."""
    pairs = columns((a, b))
    if pairs is None:
        yield a, b, (place, name, None)
    elif isinstance(a, Repeated):
        yield a.element, b.element, (place, "each item", None)
    else:
        noun = _ITEM_NOUNS.get(name, f"{name} item")
        # Parameters count from 1, as compilers count them; axes and items from 0.
        for index, (x, y) in enumerate(pairs, 1 if name == "parameters" else 0):
            if not isinstance(x, tuple):
                yield x, y, (place, noun, index)
            elif is_entry(x) and is_entry(y) and x[0] == y[0]:
                yield x[1], y[1], (place, "key", x[0])
            else:
                yield from paired("elements", x, y, (place, noun, index))


def are_sizes(a: object, b: object) -> bool:
    """Whether two values are a `Dim` and a dimension, wherever a class keeps them."""
    classes = {type(a), type(b)}
    return Dim in classes and classes <= {Dim, int, type(None)}


def shown(value: Any) -> str:
    """Describe the value of a field, or a part of one."""
    if isinstance(value, Repeated):
        return f"any number of {brief(value.element)}"
    if is_entry(value):
        return f"{shown_name(value[0])}: {brief(value[1])}"
    if isinstance(value, tuple):
        return f"({', '.join(_first_few(value))})"
    return "?" if value is None else brief(value)


def _first_few(items: tuple[object, ...]) -> list[str]:
    few = [
        "(...)" if isinstance(item, tuple) and not is_entry(item) else shown(item)
        for item in items[:_ITEMS_SHOWN]
    ]
    return few + ["..."] * (len(items) > _ITEMS_SHOWN)


def shown_name(name: str) -> str:
    """Describe the name of a variable."""
    return brief(Dim(name))


def outside_bound(variable: Any, choices: tuple[Type, ...], t: Type) -> str:
    """Say that a type is not within the bound of a variable."""
    bound = one_of(_first_few(choices))
    return f"expected {bound} (the bound of {shown_name(variable.name)}), got {brief(t)}"


def conflict(
    name: str, known: Any, source: Place, got: Any, place: Place, show: Callable[..., str] = shown
) -> InferenceError:
    """Return the error for a variable that has a value from `source`, and meets another."""
    cause = f"expected {name} = {show(known)} (from {in_words(source)}), got {show(got)}"
    return error_at(place, cause, known, got)
