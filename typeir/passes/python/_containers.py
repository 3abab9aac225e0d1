"""Lists, tuples and dicts, and indexing and iteration over any value."""

import functools
from collections.abc import Callable, Iterator, MappingView
from typing import Any

from typeir import Dim, InferenceError, Tensor, int64, shapes
from typeir.passes.python import _arrays as arrays, _indexing as indexing, _values as v
from typeir.passes.python._calls import escape, special_method, unknown_call
from typeir.passes.python._contents import item_of
from typeir.passes.python._joins import Join
from typeir.passes.python._loops import MAX_UNROLLED, loop, needs_values
from typeir.passes.python._machine import Arm, Machine, refuse
from typeir.passes.python._scalars import computed
from typeir.passes.python._values import ITEMS, UNBOUND, UNKNOWN, Array, Box, Many, Value, class_of


def items_of(m: Machine, x: Value) -> Any:
    """Return the items of a list or a tuple, as a tuple, a `Many` or unknown; and else None."""
    if class_of(x) is MappingView:
        entries = None if x.is_summary else entries_of(m, m.read(x, "of"))
        return escape(m, x) if entries is None else tuple(getattr(entries, x.slots["part"])())
    if class_of(x) in (list, tuple):
        return m.read(x) if type(x) is Box else x
    return None


def entries_of(m: Machine, x: Value) -> dict[Any, Value] | None:
    """Return the entries of a dict whose keys are all known, and else None."""
    entries = m.read(x) if class_of(x) is dict else None
    return entries if isinstance(entries, dict) and v.PARTIAL not in entries else None


def sequence(m: Machine, cls: type, items: Value) -> Value:
    return items if cls is tuple and isinstance(items, tuple) else m.new_list(items, cls)


def like(items: Value, count: Any, *others: Value) -> Many:
    """Return so many items, each of which is like one of these."""
    return Many(Join().item(items, others), count)


def concatenated(m: Machine, a: Value, b: Value) -> Value:
    """Return the items of one sequence and then another's."""
    if UNKNOWN in (a, b):
        return escape(m, a, b)
    is_listed = isinstance(a, tuple) and isinstance(b, tuple)
    return a + b if is_listed else Many(Join().item(a, b), v.count_of(a) + v.count_of(b))


def append(m: Machine, box: Box, item: Value) -> None:
    m.write(box, ITEMS, concatenated(m, m.read(box), (item,)))


def length(m: Machine, x: Value) -> Value:
    if method := special_method(m, x, "len"):
        return m.call(method)
    is_partial = class_of(x) is dict and isinstance(m.read(x), dict) and v.PARTIAL in m.read(x)
    return m.fresh() if is_partial else iterate(m, x).count


def iterate(m: Machine, x: Value) -> v.Turns:
    """Return the count of an iterable's items, and the way to each."""
    if type(x) is Array:
        if x.type.shape == ():
            raise InferenceError("TypeError: an array of rank 0 has no length")
        count: Any = m.fresh() if x.type.shape is None else x.type.shape[0]
        return v.Turns(count, lambda i: indexing.index(m, x, i if m.is_numpy else (i, ...)))
    if isinstance(x, range | v.Span):
        return v.Turns(arrays.length_of(m, x), lambda i: x.start + x.step * i)
    if class_of(x) in (dict, Iterator):
        if isinstance(items := m.read(x), v.Turns):
            m.write(x, ITEMS, UNKNOWN)  # How much is left of it is not followed.
            if all(m.stored(box, ITEMS) is row for box, row in items.lists):
                return items
        x = UNKNOWN if entries_of(m, x) is None else tuple(items)
    x = tuple(x) if isinstance(x, str | frozenset) else x
    x = items_of(m, x) if class_of(x) is MappingView else x
    if isinstance(items := items_of(m, x), tuple | Many):
        lists = () if isinstance(x, tuple) else ((x, m.stored(x, ITEMS)),)
        is_listed = isinstance(items, tuple)
        return v.Turns(v.count_of(items), lambda i: _pick(m, items, i, x), is_listed, lists)
    if method := special_method(m, x, "iter"):
        return iterate(m, m.call(method))
    if v.is_concrete(x) or v.scalar_class(x) not in (None, str):
        raise InferenceError("TypeError: this is not iterable")
    if type(x) is v.Either:
        copy = m.new_list(())
        m.each(lambda option: m.write(copy, ITEMS, collect(m, option)), x)
        return iterate(m, copy)
    unknown_call(m, None, x)
    return v.Turns(m.fresh(), lambda _: UNKNOWN)


def _pick(m: Machine, items: Value, position: Value, owner: Value = None) -> Value:
    """Return an item. In a loop, the `owner` of the items may have been given others since."""
    if type(owner) is Box and not owner.is_summary:
        items = m.read(owner)
    if isinstance(items, tuple) and isinstance(position, int):
        return computed(items.__getitem__, position)
    if items is UNKNOWN:
        return UNKNOWN
    if isinstance(items, tuple):
        needs_values(m, position)
    if not v.is_size(position):
        m.drop("an index is not known")
    with m.sizes.at(m.origin):
        shapes.index([v.count_of(items)], position if v.is_size(position) else 0, sizes=m.sizes)
    return UNKNOWN if (item := like(items, 0).item) is UNBOUND else m.one_of(item)


def fold(m: Machine, x: Value, start: Value, step: Callable[[Value, Value], Value]) -> Value:
    """Return `functools.reduce(step, x, start)`."""
    turns, box = iterate(m, x), m.box(object, {"<total>": start})
    is_short = isinstance(turns.count, int) and turns.count * m.unrolled <= MAX_UNROLLED

    def body(position: v.Size) -> None:
        m.write(box, "<total>", step(box.slots["<total>"], turns.item(position)))

    loop(m, turns.count, body, turns.is_listed or is_short)
    return box.slots["<total>"]


def collect(m: Machine, x: Value) -> Value:
    """Return the items of an iterable, as a list holds them."""
    if (items := items_of(m, x)) is not None:
        return items
    result = m.new_list(())
    fold(m, x, None, lambda _, item: append(m, result, item))
    return m.read(result)


def unpack(m: Machine, x: Value, count: int | None = None) -> Any:
    """Return the items of an iterable, whose number must be `count` or else known."""
    if type(x) is v.Either and count is not None:
        return m.each(lambda option: unpack(m, option, count), x)
    if count is not None and UNKNOWN in (x, items_of(m, x)):
        return (UNKNOWN,) * count
    turns = iterate(m, x)
    if count is not None:
        m.require(turns.count, "==", count)
    if not isinstance(total := m.sizes.simplify(turns.count), int) or total > MAX_UNROLLED:
        refuse("unpacking of a sequence whose length is not known")
    return tuple(map(turns.item, range(total)))


def get_item(m: Machine, x: Value, key: Value) -> Value:
    if v.Either in (type(x), type(key)):
        return m.each(functools.partial(get_item, m), x, key)
    if type(x) is Array:
        return indexing.index(m, x, key)
    if method := special_method(m, x, "getitem"):
        return m.call(method, key)
    if type(x) is v.Indexer:
        return x.function(m, *x.first, key)
    if type(x) is v.Namespace:
        return m.call(v.Namespace(f"{x.path}[]", x.is_numpy), key)
    key, items = _plain_key(m, key), items_of(m, x)
    if v.is_concrete((x, key)):
        return computed(lambda: x[key])
    if class_of(x) is dict and m.read(x) is not UNKNOWN:
        return lookup(m, x, key, lambda: computed({}.__getitem__, key))
    if isinstance(x, range | v.Span) and not isinstance(key, slice):
        items = collect(m, x)
    if not isinstance(items, tuple | Many):
        return unknown_call(m, None)
    if not isinstance(key, slice):
        return _pick(m, items, key)
    if isinstance(items, tuple) and v.is_concrete(key):
        return sequence(m, class_of(x), computed(items.__getitem__, key))
    needs_values(m, None)
    taken = indexing.index(m, Array(Tensor(int64, [v.count_of(items)])), key)
    del m.log[-1]
    return UNKNOWN if taken is UNKNOWN else sequence(m, class_of(x), like(items, taken.type.size))


def _plain_key(m: Machine, key: Value) -> Value:
    if isinstance(key, slice):
        return slice(*[_plain_key(m, end) for end in v.ends_of(key)])
    return m.sizes.simplify(key) if isinstance(key := item_of(m, key), Dim) else key


def is_key(key: Value) -> bool:
    """Whether a key of a dict equals another only if they are seen to be equal."""
    return v.is_concrete(key) or v.is_class(key)


def lookup(m: Machine, x: Box, key: Value, missing: Arm) -> Value:
    """Return a dict's value for a key, or what `missing` gives."""
    if (entries := m.read(x)) is UNKNOWN:
        return UNKNOWN
    if not is_key(key):
        needs_values(m, None)
    elif v.PARTIAL not in entries:
        return entries[key] if key in entries else missing()
    keys = [k for k in entries if k is UNKNOWN or (k == key if is_key(key) else k is not v.PARTIAL)]
    found = [m.one_of(entries[k]) if k is UNKNOWN else entries[k] for k in keys]
    return m.fork(None, *[lambda value=value: value for value in found], missing)


def set_item(m: Machine, x: Value, key: Value, value: Value) -> None:
    if v.Either in (type(x), type(key)):
        m.each(lambda x, key: set_item(m, x, key, value), x, key)
    elif type(x) is Array:
        indexing.store(m, x, key, value)
    elif method := special_method(m, x, "setitem"):
        m.call(method, key, value)
    elif class_of(x) in (list, dict) and m.read(x) is not UNKNOWN:
        m.write(x, ITEMS, _with_item(m, m.read(x), _plain_key(m, key), value))
    elif x is UNKNOWN or type(x) is Box:
        unknown_call(m, None, value)
    else:
        raise InferenceError("TypeError: this does not support item assignment")


def _with_item(m: Machine, items: Value, key: Value, value: Value) -> Value:
    if isinstance(items, dict) and is_key(key):
        return items | {key: value}
    if isinstance(items, dict) and v.scalar_class(key):
        needs_values(m, None)
        # The key UNKNOWN has what stands for every value under a key that is not known.
        return items | {v.PARTIAL: None, UNKNOWN: Join()(items.get(UNKNOWN, UNBOUND), value)}
    if isinstance(items, dict) or isinstance(key, slice):
        needs_values(m, None)
        return escape(m, items, value)
    _pick(m, items, key)
    if isinstance(items, tuple) and isinstance(key, int):
        return (*items[:key], value, *items[key:][1:])
    return like(items, v.count_of(items), value)


def update(m: Machine, x: Box, other: Value = (), /, **named: Value) -> Value:
    """Add to a dict the entries of another, or some pairs, and return it."""
    if type(other) is v.Either:
        return m.each(lambda option: update(m, x, option, **named), other)
    if class_of(other) is dict and m.read(x) == {}:  # A copy, even of keys that may be missing.
        m.write(x, ITEMS, m.read(other))
        other = ()
    elif hasattr(class_of(other), "keys"):
        other = call_method(m, other, "items") if class_of(other) is dict else escape(m, other)
    for pairs in other, tuple(named.items()):
        fold(m, pairs, None, lambda _, pair: set_item(m, x, *unpack(m, pair, 2)))
    return x


def call_method(m: Machine, x: Box, name: str, /, *args: Value, **kwargs: Value) -> Value:
    items = m.read(x)
    is_listed = isinstance(items, tuple) or entries_of(m, x) is not None
    match name, args:
        case "append", (item,):
            return append(m, x, item)
        case "extend", (other,):
            return m.write(x, ITEMS, concatenated(m, items, collect(m, other)))
        case "copy", ():
            return m.new_list(items, x.cls)
        case "get", (key, *default):
            return lookup(m, x, key, lambda: default[0] if default else None)
        case "update", _:
            update(m, x, *args, **kwargs)
            return None
        case "keys" | "values" | "items", ():
            return m.box(MappingView, {"of": x, "part": name})
        case "index" | "count", _:
            is_known = v.is_concrete((items, args))
            return computed(getattr(items, name), *args) if is_known else v.Scalar(int)
        case "pop" | "insert" | "reverse" | "clear" | "setdefault", _ if is_listed:
            if all(map(is_key, args[:1])):  # These only move items, so a copy can do the work.
                result = computed(getattr(copy := x.cls(items), name), *args)
                m.write(x, ITEMS, tuple(copy) if x.cls is list else copy)
                return result
        case "sort", ():
            return m.write(x, ITEMS, m.read(m.call(sorted, x, **kwargs)))
        case "reverse" | "insert", _ if isinstance(items, Many):
            return m.write(x, ITEMS, concatenated(m, items, args[1:]))
    return unknown_call(m, None, x, args, kwargs)
