"""The arguments of a call: walking them by kind, checking each, and what a rule gets for it."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, Final

from typeir import shapes
from typeir._reflect.values import type_of
from typeir._sizes.dims import Dim
from typeir._support.coercion import bounded_int
from typeir._support.errors import InvalidTypeError, brief, one_of
from typeir._support.limits import MAX_ELEMENTS, MAX_RANK, TOO_MANY_DIMENSIONS, TOO_MANY_ELEMENTS
from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.meta_types import Literal
from typeir._types.numbers import Int, Number, UInt
from typeir._types.tensors import Tensor
from typeir.inference import is_subtype
from typeir.ops._declaration import NUMPY
from typeir.ops._use import Use
from typeir.promotion._operands import WIDE_DEFAULTS, is_specific
from typeir.shapes._operator import listed, one_or_more, whole_number

SCALARS: Final[dict[type, Number]] = {
    bool: n.bool_, int: n.weak_int, Dim: n.weak_int, float: n.weak_float, complex: n.weak_complex,
}  # fmt: skip
AUXILIARY: Final = {"indices", "condition", "sorter", "repeats", "bins"}
"""The kinds of operand that take no part in promotion."""
CHOICES: Final[dict[str, tuple[Any, ...]]] = {
    "flag": (False, True),
    "copy": (True, False),
    "order": ("C", "F", "A", "K"),
    "side": ("left", "right"),
    "norm": ("backward", "ortho", "forward"),
    "indexing": ("xy", "ij"),
    "kind": ("stable", "quicksort", "mergesort", "heapsort"),
    "edge_order": (1, 2),
    "UPLO": ("L", "U"),
    "qr": ("reduced", "complete"),
    "factors": ("reduced", "complete", "r"),
    "outside": ("raise", "wrap", "clip", "fill"),
    "overlap": ("full", "same", "valid"),
    "padding": (
        *("constant", "edge", "reflect", "symmetric", "wrap", "empty", "mean"),
        *("linear_ramp", "maximum", "minimum", "median"),
    ),
    "method": (
        *("linear", "midpoint", "lower", "higher", "nearest"),
        *("inverted_cdf", "closest_observation"),
        *("averaged_inverted_cdf", "interpolated_inverted_cdf", "hazen", "weibull"),
        *("median_unbiased", "normal_unbiased"),
    ),
    "matrix_ord": ("fro", "nuc", 1, 2, -1, -2, float("inf"), float("-inf")),
}
_MANY: Final = list, tuple, range
_RANKS: Final = *range(10), 20, 21
"""What is tried for an unknown rank. The high ones keep a high axis from fixing the rank."""


def plain(value: Any) -> Any:
    return value.value if type(value) is Literal else value


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return an argument with `change` applied to each thing in its lists, tuples and dicts."""
    if isinstance(value, dict):
        return {key: mapped(item, change) for key, item in value.items()}
    is_many = type(value) in (list, tuple)
    return type(value)([mapped(item, change) for item in value]) if is_many else change(value)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    mapped(value, found.append)
    return found


def replaced(value: Any, changes: Mapping[int, Any]) -> Any:
    """Return an argument with other things at some places among its `leaves`."""
    places = itertools.count()
    return mapped(value, lambda x: changes.get(next(places), x))


def by_kind(name: str, args: Any, kwargs: Mapping[str, Any], change: Callable[..., Any]) -> Any:
    """Return a call's arguments, with `change(kind, x)` applied to each thing in them."""
    parameters = NUMPY[name].parameters if name in NUMPY else ()
    kinds = {p.name: p.kind for p in parameters} | {"dtype": "dtype"}
    in_order = [p.kind for p in parameters for _ in range(len(args) if p.is_variadic else 1)]

    def changed(kind: str, x: Any) -> Any:
        return mapped(x, lambda leaf: change(kind, leaf))

    placed = tuple(map(changed, in_order + ["array"] * len(args), args))
    return placed, {key: changed(kinds.get(key, "array"), x) for key, x in kwargs.items()}


def _option(op: Use, value: Any, depth: int = 2) -> Any:
    """Return an argument that is no array in Python's own values, with tuples for its lists."""
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        value = value.tolist()
    if not (depth and isinstance(value, _MANY)):
        return plain(value)
    op.need(not value[MAX_ELEMENTS:], TOO_MANY_ELEMENTS, InvalidTypeError)
    return tuple([_option(op, item, depth - 1) for item in value])


def read(op: Use, value: Any, depth: int = 0) -> tuple[Number, Any, str, list[Any]]:
    """Return the element, the shape, the form and the known values of an array or a scalar."""
    rules = op.entry.rules
    if type(value := plain(value)) in SCALARS:
        op.need_type(type(value) is not int or value.bit_length() < 1024, "no type is so large")
        is_huge = type(value) is int and value >> 63 == 1 and "has huge integers" in op.quirks
        return n.uint64 if is_huge else SCALARS[type(value)], (), "s", [value]
    if isinstance(value, _MANY):
        op.need_type("takes lists" in op.quirks, "a list is no array here; use asarray")
        op.need(depth < MAX_RANK, TOO_MANY_DIMENSIONS, InvalidTypeError)
        items = [*value[:1], *value[-1:]] if isinstance(value, range) else value
        rows = [read(op, x, depth + 1) for x in items] or [(n.weak_float, (), "s", [])]
        elements, parts, _, known = zip(*rows, strict=True)
        each = elements if "weak results" in op.quirks else map(rules._stand_in, elements)
        t = rules._stand_in(op.entry.computes_by.promote(*dict.fromkeys(each)))
        shape: Any = len(value), *op.by(shapes.stack, [*dict.fromkeys(parts)])[1:]
        return t, shape, "a", [x for row in known for x in row]
    value = value if isinstance(value, Type) else type_of(value, rules=rules)
    t, shape = (value.element, value.shape) if isinstance(value, Tensor) else (value, ())
    if not (isinstance(t := (t or Number())._operand(), Number) and is_specific(t)):
        options = [x for x in rules.types if not x.weak and is_subtype(x, t)]
        op.need_type(options, f"{brief(value)} holds no numbers; pass a Tensor of them")
        t = op.unknown(options)
    shape = (None,) * op.unknown(_RANKS) if shape is None else shape
    shape = op.shape(tuple([op.unknown() if size is None else size for size in shape]))
    without_axes = "s" if value in SCALARS.values() else "z"
    return op.entry.narrowed(t), shape, "a" if shape else without_axes, []


def _array(op: Use, kind: str, value: Any) -> Any:
    is_plain = type(value) is Tensor and value.element in op.entry.plain and op._given is None
    if is_plain and (shape := value.shape) and None not in shape:
        t, form = value.element, "a"
    else:
        t, shape, form, known = read(op, value)
        op.known += tuple([(len(op.operands), x) for x in known])
        if form == "s" and t.weak and "takes a scalar as a vector" in op.quirks:
            shape = (1,)
    op.operands.append((t, form, kind))
    op.shapes.append(shape)
    return shape


def _arrays(op: Use, kind: str, value: Any) -> list[Any]:
    if isinstance(value, Tensor) and "takes an array as a list" in op.quirks:
        count, *shape = op.ranked(_array(op, kind, value), 1)
        return [tuple(shape)] * bounded_int(count, "the length of a list", 0, MAX_ELEMENTS)
    op.need(isinstance(value, _MANY) and value, "it needs a list of one or more arrays")
    return [_array(op, kind, item) for item in value]


def _square(op: Use, kind: str, value: Any) -> Any:
    *batch, m, k = op.ranked(_array(op, kind, value), 2)
    if "adds the transpose" in op.quirks:
        return *batch, *op.by(shapes.broadcast_shapes, (m,), (k,)) * 2
    return *batch, *[op.merge(m, k, "it needs a square, so in its sides")] * 2


def _indices(op: Use, kind: str, value: Any) -> Any:
    """Give the shape, and what `shapes.index` takes, which keeps any values that are known."""
    is_empty = type(value) is list and not value and "takes lists" in op.quirks
    shape = _array(op, kind, Tensor(n.int64, (0,)) if is_empty else value)
    is_known = type(value) in (int, Dim, *_MANY)
    return shape, value if is_known else Tensor(n.int64, shape)


def _number(op: Use, kind: str, value: Any) -> Any:
    """Give the value of a scalar, or None if it is not known."""
    op.ranked(_array(op, kind, value), 0, 0)
    return value if type(value := _option(op, value)) in SCALARS else None


def _counts(op: Use, kind: str, value: Any) -> Any:
    """Give a count, or the shape of an array that stands in its place."""
    if kind == "bins" and isinstance(value, str):  # It names a way to find the count from the data.
        return op.unknown()
    is_array = isinstance(value, (Tensor, *_MANY)) or getattr(value, "ndim", 0) > 0
    return (_array if is_array else _count)(op, kind, value)


def _beside(op: Use, kind: str, value: Any) -> Any:
    """Give the shape of an array that is no operand."""
    t, shape, *_ = read(op, value)
    op.need_type(kind != "where" or t is n.bool_, "where must hold bools; compare it with 0")
    return shape


def _integer(op: Use, kind: str, value: Any) -> Any:
    if not isinstance(value := plain(value), Type):
        return op.unknown() if (size := op.integer(value)) is None else size
    t, shape, *_ = read(op, value)
    op.need_type(isinstance(t, Int | UInt) and not shape, f"{brief(value)} is no integer")
    return op.unknown() - op.unknown()  # It may be negative, and a size may not.


def _count(op: Use, kind: str, value: Any) -> Any:
    return op.at_least(_integer(op, kind, value), 0, "in a size or a count")


def _integers(op: Use, kind: str, value: Any) -> Any:
    op.need(isinstance(value, _MANY) or "needs a tuple" not in op.quirks, "it needs a tuple")
    each = _count if kind in ("shape", "widths") else _integer
    return tuple([each(op, kind, x) for x in one_or_more(value, "integers")])


def _widths(op: Use, kind: str, value: Any) -> Any:
    value = _option(op, value)
    is_nested = isinstance(value, tuple) and tuple in map(type, value)
    pairs = [_integers(op, kind, row) for row in (value if is_nested else [value])]
    return [pair * 2 if len(pair) == 1 else pair for pair in pairs]


def _axis(op: Use, kind: str, value: Any) -> Any:
    if type(value) is int or (value is None and kind != "places"):
        return value
    if isinstance(value := _option(op, value), tuple) and kind != "axis":
        return tuple([whole_number(x, "an axis") for x in listed(value, "axes")])
    return whole_number(value, "an axis")


def _dtype(op: Use, kind: str, value: Any) -> Any:
    t: Any = SCALARS.get(value, value) if isinstance(value, type) else value
    is_number = isinstance(t, Number) and is_specific(t)
    op.need(is_number, "a dtype is a number type, such as typeir.float32", InvalidTypeError)
    op.entry.rules.promote(t := WIDE_DEFAULTS.get(t, t))  # It raises if the rules lack the type.
    return op.entry.narrowed(t)


def _key(op: Use, kind: str, value: Any) -> Any:
    if isinstance(value, list):
        op.need("takes no list as a key" not in op.quirks, "a list is no key here; use asarray")
    key = list(map(plain, value if isinstance(value, tuple) else (value,)))
    for place, item in enumerate(key):
        if isinstance(item, (Type, float, complex)) or getattr(item, "ndim", 0) > 0:
            t, shape, form, _ = read(op, item)
            if shape or not isinstance(t, Int | UInt):
                op.entry.taken(t, "key")
            key[place] = t if form == "s" else Tensor(t, shape)
    return tuple(key)


def _choice(op: Use, kind: str, value: Any) -> Any:
    value = op.unknown(CHOICES[kind]) if value is n.bool_ else _option(op, value)
    if not isinstance(value, str | int | float) or value not in CHOICES[kind]:
        raise InvalidTypeError(f"expected {one_of(map(repr, CHOICES[kind]))}, got {brief(value)}")
    return value


_READERS: Final[dict[str, Callable[[Use, str, Any], Any]]] = {
    # These differ only in the values that `run` gives them, or in being `AUXILIARY`.
    "array positive finite target fraction step condition sorter": _array,
    "vector": lambda op, kind, x: op.ranked(_array(op, kind, x), 1, 1),
    "matrices": lambda op, kind, x: op.ranked(_array(op, kind, x), 2),
    "real": lambda op, kind, x: op.ranked(_beside(op, kind, x), 0, 0),
    "tolerance where": _beside,
    # The rules check these, or they have no part in the type.
    "ord contraction sections span": lambda op, kind, x: _option(op, x),
    "device out equation filler": lambda op, kind, x: x,
    "repeats bins": _counts,
    "arrays": _arrays, "square": _square, "indices": _indices, "number": _number,
    "integer": _integer, "count": _count, "integers shape reshape lengths": _integers,
    "widths": _widths, "axis axes places permutation": _axis, "dtype": _dtype, "key": _key,
    " ".join(CHOICES): _choice,
}  # fmt: skip
READERS: Final = {kind: reader for kinds, reader in _READERS.items() for kind in kinds.split()}
