"""Reading and writing the items of an array, and what that requires of a key."""

from typing import Any

import attrs

from typeir import Tensor, shapes
from typeir.passes.python import _contents as contents, _values as v
from typeir.passes.python._arrays import apply, length_of
from typeir.passes.python._contents import is_mask, item_of
from typeir.passes.python._machine import Machine
from typeir.passes.python._values import Array, Box, Value


def index(m: Machine, x: Array, key: Value) -> Value:
    """Return `x[key]`."""
    key, spans = _with_sizes(m, x, key)
    result = apply(m, "getitem", x, key)
    for span, size in spans if type(result) is Array and not m.is_jax else ():
        last = span.start + (length_of(m, span) - 1) * span.step
        with m.sizes.at(m.origin), m.sizes.branch(result.type.size, ">=", 1):
            shapes.index((size,), [span.start, last], sizes=m.sizes)
    return result


def store(m: Machine, x: Array, key: Value, value: Value) -> None:
    """Do `x[key] = value`."""
    items, spans = _with_sizes(m, x, key)
    if spans or any(map(is_mask, v.as_tuple(items))):
        # Only `index` knows how many items a mask picks, and the bounds of a range.
        calls = len(m.log)
        apply(m, "setitem", index(m, x, key), ..., value)
        del m.log[calls:]
        with m.sizes.trial():
            m.attempt(lambda: apply(m, "setitem", x, items, value))
    else:
        apply(m, "setitem", x, items, value)
    contents.overwrite(m, x, value)


def update(m: Machine, x: Array, key: Value, value: Value, name: str, result: Tensor) -> None:
    """Store, on behalf of a function that takes the arguments of `setitem`."""
    start = len(m.log)
    store(m, x, key, value)
    m.log[start:] = [attrs.evolve(call, name=name, result=result) for call in m.log[start:]]


def _with_sizes(m: Machine, x: Array, key: Value) -> tuple[Value, list[tuple[v.Span, Any]]]:
    """Return a key in which a slice by data has a name for its length.

    With it come the ranges among its items, each with the size of its axis.
    """
    items, spans, shape = list(v.as_tuple(key)), [], x.type.shape
    taken: list[Any] = [_axes_taken(m, item) for item in items]
    if shape is None or None in taken or sum(taken) > len(shape):
        contents.check_index(m, key, None)
        return key, []
    for n, item in enumerate(items):
        if not taken[n] or is_mask(item):
            continue
        size = shape[-sum(taken[n:]) if ... in items[:n] else sum(taken[:n])]
        span = contents.fact(m, item, "span") if type(item) is Array else item
        if isinstance(item, slice):
            items[n] = _plain_slice(m, item, size)
        elif v.is_size(position := item_of(m, item)):
            items[n] = position
        elif type(span) is v.Span:
            spans.append((span, size))
        else:
            contents.check_index(m, item, size)
    return tuple(items) if isinstance(key, tuple) else items[0], spans


def _plain_slice(m: Machine, key: slice, size: Any) -> slice:
    ends = tuple([item_of(m, end) for end in v.ends_of(key)])
    is_by_data = any(type(end) is v.Scalar and end.cls is int for end in ends)
    return (
        slice(0, m.recall((ends, size), lambda: m.fresh(0, size))) if is_by_data else slice(*ends)
    )


def _axes_taken(m: Machine, item: Value) -> int | None:
    if type(item) is Box and isinstance(row := m.read(item), tuple):
        return 1 if all(_axes_taken(m, x) == 1 and not is_mask(x) for x in row) else None
    if type(item) is Array:
        return item.type.rank if is_mask(item) else 1
    if item is None or item is ... or v.scalar_class(item) is bool:
        return 0
    return 1 if isinstance(item, slice | range | v.Span) or v.scalar_class(item) else None
