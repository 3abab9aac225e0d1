"""The type of a value."""

from typing import Final

import typeir as ti
from typeir.inference import join
from typeir.passes.python import _values as v

_MAX_DEPTH: Final = 6


def joined(*types: ti.Type) -> ti.Type:
    """Return what is true of values of several types."""
    return ti.Unknown() if ti.Unknown() in types else join(*types)


def type_of_value(x: v.Value, depth: int = 0) -> ti.Type:
    """Return what is true of a value. An array or a NumPy scalar is a `Tensor`."""

    def of(part: v.Value) -> ti.Type:
        return type_of_value(part, depth + 1)

    if type(x) is v.Array:
        return x.type
    if (cls := v.scalar_class(x)) or x is None or x is ...:
        return ti.type_of(cls() if cls else x)
    if depth > _MAX_DEPTH or x is v.UNKNOWN or x is v.UNBOUND:
        return ti.Never() if x is v.UNBOUND else ti.Unknown()
    if isinstance(x, v.Either | tuple):
        return ti.Tuple(map(of, x)) if isinstance(x, tuple) else joined(*map(of, x.options))
    if isinstance(x, slice):
        return ti.Slice(of(x.start), of(x.stop), of(x.step))
    x = v.Box(dict, {v.ITEMS: x}) if isinstance(x, dict) else x  # As **kwargs are bound.
    if type(x) is not v.Box:
        is_function = callable(x) or isinstance(x, v.Closure | v.Builtin) or x is v.LOST
        is_type = isinstance(x, ti.Number | type)
        return ti.TypeType() if is_type else ti.Function() if is_function else ti.External()
    items: v.Value = x.slots.get(v.ITEMS)
    if x.cls is dict:
        is_known = isinstance(items, dict) and all(isinstance(key, str) for key in items)
        return ti.Dictionary({key: of(items[key]) for key in items} if is_known else None)
    if v.class_of(x) not in (list, tuple):
        return ti.Class(x.cls.__name__)
    sequence = ti.List if x.cls is list else ti.Tuple
    if isinstance(items, v.Many):
        return sequence(repeated=of(items.item))
    return sequence(map(of, items) if isinstance(items, tuple) else None)
