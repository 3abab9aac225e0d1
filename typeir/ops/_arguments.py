"""How each kind of argument is checked, and what a rule gets for it."""

from collections.abc import Callable
from typing import Any, Final

from typeir import shapes
from typeir._reflect.values import type_of
from typeir._sizes.dims import Dim
from typeir._support.errors import InvalidTypeError, one_of
from typeir._support.limits import MAX_RANK, TOO_MANY_DIMENSIONS
from typeir._support.writer import brief
from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.numbers import Int, Number, UInt
from typeir._types.tensors import Tensor
from typeir._types.values import Literal
from typeir.inference import is_subtype
from typeir.ops._use import Use
from typeir.promotion._declarations import is_specific
from typeir.promotion._witness import WIDE_DEFAULTS
from typeir.shapes._operator import one_or_more, whole_number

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
    "overlap": ("full", "same", "valid"),
    "padding": ("constant", "edge", "reflect", "symmetric", "wrap", "empty"),
    "method": ("linear", "midpoint", "lower", "higher", "nearest"),
    "matrix_ord": ("fro", "nuc", 1, 2, -1, -2, float("inf"), float("-inf")),
}
_MANY: Final = list, tuple, range


def plain(value: Any) -> Any:
    return value.value if type(value) is Literal else value


def read(op: Use, value: Any, depth: int = 0) -> tuple[Number, Any, str, list[Any]]:
    """Return the element, the shape, the form and the known values of an array or a scalar."""
    rules = op.entry.rules
    if type(value := plain(value)) in SCALARS:
        is_huge = type(value) is int and value >> 63 == 1 and "has huge integers" in op.quirks
        return n.uint64 if is_huge else SCALARS[type(value)], (), "s", [value]
    if isinstance(value, _MANY):
        op.need_type("takes lists" in op.quirks, "a list is no array here; use asarray")
        op.need(depth < MAX_RANK, TOO_MANY_DIMENSIONS, InvalidTypeError)
        items = [*value[:1], *value[-1:]] if isinstance(value, range) else value
        rows = [read(op, x, depth + 1) for x in items] or [(n.weak_float, (), "s", [])]
        elements, parts, _, known = zip(*rows, strict=True)
        t = rules.promote(*map(rules._stand_in, dict.fromkeys(elements)))
        shape: Any = len(value), *op.by(shapes.stack, [*dict.fromkeys(parts)])[1:]
        return t, shape, "a", [x for row in known for x in row]
    value = value if isinstance(value, Type) else type_of(value, rules=rules)
    t, shape = (value.element, value.shape) if isinstance(value, Tensor) else (value, ())
    if not (isinstance(t := (t or Number())._operand(), Number) and is_specific(t)):
        options = [x for x in rules.types if not x.weak and is_subtype(x, t)]
        op.need_type(options, f"{brief(value)} holds no numbers; pass a Tensor of them")
        t = op.unknown(options)
    shape = (None,) * op.unknown(range(12)) if shape is None else shape
    shape = op.shape(tuple([op.unknown() if size is None else size for size in shape]))
    return _narrowed(op, t), shape, "a" if shape else "s" if value in SCALARS.values() else "z", []


def _narrowed(op: Use, t: Number) -> Any:
    return op.entry.rules.try_promote(t) or t if "narrows" in op.quirks else t


def _array(op: Use, kind: str, value: Any) -> Any:
    is_plain = type(value) is Tensor and value.element in op.entry.plain and op._given is None
    if is_plain and (shape := value.shape) and None not in shape:
        t, form = value.element, "a"
    else:
        t, shape, form, known = read(op, value)
        op.known += tuple([(len(op.operands), x) for x in known])
    op.operands.append((t, form, kind))
    op.shapes.append(shape)
    return shape


def _arrays(op: Use, kind: str, value: Any) -> list[Any]:
    if isinstance(value, Tensor) and "takes an array as a list" in op.quirks:
        count, *shape = op.ranked(_array(op, kind, value), 1)
        return [tuple(shape)] * whole_number(count, "the length of a list of arrays")
    op.need(isinstance(value, _MANY) and value, "it needs a list of one or more arrays")
    return [_array(op, kind, item) for item in value]


def _square(op: Use, kind: str, value: Any) -> Any:
    *batch, m, k = op.ranked(_array(op, kind, value), 2)
    size = op.broadcast((m,), (k,)) if "adds the transpose" in op.quirks else None
    return *batch, *(size or (op.merge(m, k, "it needs a square, so in its sides"),)) * 2


def _indices(op: Use, kind: str, value: Any) -> Any:
    """Give the shape, and what `shapes.index` takes, which keeps any values that are known."""
    shape = _array(op, kind, value)
    return shape, Tensor(n.int64, shape) if isinstance(value, Tensor | bool) else value


def _number(op: Use, kind: str, value: Any) -> Any:
    op.ranked(_array(op, kind, value), 0, 0)
    return dict(op.known).get(len(op.operands) - 1)


def _mask(op: Use, kind: str, value: Any) -> Any:
    t, shape, *_ = read(op, value)
    op.need_type(t is n.bool_, "where must hold bools; compare it with 0")
    return shape


def _integer(op: Use, kind: str, value: Any) -> Any:
    if not isinstance(value := plain(value), Type):
        return op.unknown() if (size := op.integer(value)) is None else size
    t, shape, *_ = read(op, value)
    op.need_type(isinstance(t, Int | UInt) and not shape, f"{brief(value)} is no integer")
    return op.unknown() - op.unknown()


def _count(op: Use, kind: str, value: Any) -> Any:
    return op.at_least(_integer(op, kind, value), 0, "in a size or a count")


def _integers(op: Use, kind: str, value: Any) -> Any:
    op.need(isinstance(value, _MANY) or "needs a tuple" not in op.quirks, "it needs a tuple")
    each = _count if kind in ("shape", "widths") else _integer
    return tuple([each(op, kind, x) for x in one_or_more(value, "integers")])


def _widths(op: Use, kind: str, value: Any) -> Any:
    is_nested = isinstance(value, _MANY) and any(isinstance(row, _MANY) for row in value)
    pairs = [_integers(op, kind, row) for row in (value if is_nested else [value])]
    return [pair * 2 if len(pair) == 1 else pair for pair in pairs]


def _axis(op: Use, kind: str, value: Any) -> Any:
    if type(value) is int or (value is None and kind in ("axis", "axes")):
        return value
    if isinstance(value, _MANY) and kind != "axis":
        return tuple([whole_number(plain(x), "an axis") for x in value])
    return whole_number(value, "an axis")


def _dtype(op: Use, kind: str, value: Any) -> Any:
    t: Any = SCALARS.get(value, value) if isinstance(value, type) else value
    is_number = isinstance(t, Number) and is_specific(t)
    op.need(is_number, "a dtype is a number type, such as float32", InvalidTypeError)
    _ = op.entry.rules._knows(t := WIDE_DEFAULTS.get(t, t)) or op.entry.rules.promote(t)
    return _narrowed(op, t)


def _key(op: Use, kind: str, value: Any) -> Any:
    key = list(map(plain, value if isinstance(value, tuple) else (value,)))
    for place, item in enumerate(key):
        if isinstance(item, Type | float | complex):
            t, shape, form, _ = read(op, item)
            is_integer = not shape and isinstance(t, Int | UInt)
            _ = is_integer or op.entry.mix().taken(t, "key")
            key[place] = t if form == "s" else Tensor(t, shape)
    return tuple(key)


def _choice(op: Use, kind: str, value: Any) -> Any:
    value = op.unknown(CHOICES[kind]) if value is n.bool_ else value
    if value not in CHOICES[kind]:
        raise InvalidTypeError(f"expected {one_of(map(repr, CHOICES[kind]))}, got {brief(value)}")
    return value


_READERS: Final[dict[str, Callable[[Use, str, Any], Any]]] = {
    # Reading tells only the last two apart. The others need special values when they are run.
    "array positive finite target fraction condition sorter": _array,
    "vector": lambda op, kind, x: op.ranked(_array(op, kind, x), 1, 1),
    "matrices": lambda op, kind, x: op.ranked(_array(op, kind, x), 2),
    "repeats bins": lambda op, kind, x: (
        _array if isinstance(x, (Tensor, *_MANY)) else _count
    )(op, kind, x),
    "real": lambda op, kind, x: op.ranked(read(op, x)[1], 0, 0),
    "tolerance": lambda op, kind, x: read(op, x)[1],
    "device out equation ord contraction sections span": lambda op, kind, x: x,
    "arrays": _arrays, "square": _square, "indices": _indices, "number": _number, "where": _mask,
    "integer": _integer, "count": _count, "integers shape reshape lengths": _integers,
    "widths": _widths, "axis axes places permutation": _axis, "dtype": _dtype, "key": _key,
    " ".join(CHOICES): _choice,
}  # fmt: skip
READERS: Final = {kind: reader for kinds, reader in _READERS.items() for kind in kinds.split()}
