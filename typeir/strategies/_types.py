"""Hypothesis strategies for types and their values. They shrink towards simple types."""

import contextlib
import functools
import math
import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from hypothesis import strategies as st

import typeir as ti
from typeir import kernel, quant
from typeir._formats.float_format import SPECIALS, biases_for, bytes_for, conflict_in
from typeir._sizes.dims import Dimension
from typeir._sizes.shapes import Shape
from typeir._support.caches import memoized
from typeir._support.coercion import bounded_int
from typeir._support.errors import brief, one_of
from typeir._support.limits import MAX_RANK
from typeir._types.declaration import CLASS_OF_ID
from typeir._types.number_table import WEAK_TYPES
from typeir._types.numbers import MAX_WIDTH, is_built_in, require_concrete
from typeir._types.quantized import scales_shape
from typeir.buffers import decode
from typeir.promotion import RuleSet, get_rules
from typeir.promotion._operands import category
from typeir.promotion._rule_set import checked_numbers

_Types: TypeAlias = st.SearchStrategy[ti.Type]
_DIM_NAMES = st.sampled_from("NMK")
_NAMES = st.sampled_from("ab") | st.text(max_size=4)


def number_types(among: Iterable[ti.Number] = ti.NUMBER_TYPES) -> st.SearchStrategy[ti.Number]:
    """Generate one of these numbers, such as one of `rules.types`."""
    choices = sorted(checked_numbers(among), key=_complexity)
    if not choices:
        raise ti.InvalidTypeError("among needs at least one number type")
    return st.sampled_from(choices)


def number_formats(*, max_bits: int = MAX_WIDTH) -> st.SearchStrategy[ti.Number]:
    """Generate an integer of any width or a float of any format, of at most `max_bits` bits."""
    most = bounded_int(max_bits, "max_bits", 1, MAX_WIDTH)
    widths = st.integers(1, most)
    return widths.map(ti.Int) | widths.map(ti.UInt) | _float_formats(most)


@st.composite
def _float_formats(draw: st.DrawFn, most: int) -> ti.Float:
    signed = most > 1 and not draw(st.booleans())
    exponent = draw(st.integers(1, min(most - signed, ti.float64.format.exponent_bits)))
    mantissa = draw(st.integers(0, min(most - signed - exponent, ti.float64.format.mantissa_bits)))
    layouts = [ti.FloatFormat(exponent, mantissa, kind, signed=signed) for kind in SPECIALS]
    layout = draw(st.sampled_from([f for f in layouts if not conflict_in(f) and biases_for(f)]))
    allowed = biases_for(layout)
    near = st.integers(-4, 4).map(layout.bias.__add__)
    bias = draw(st.just(layout.bias) | near | st.integers(allowed[0], allowed[-1]))
    bias = min(max(bias, allowed[0]), allowed[-1])
    return ti.Float.of(exponent, mantissa, bias=bias, signed=signed, specials=layout.specials)


def _complexity(t: ti.Number) -> tuple[object, ...]:
    is_exotic = t.bits is None or t.bits < {ti.Float: 16, ti.Complex: 64}.get(type(t), 8)
    return t.weak, is_exotic, category(t), t.bits or 0, t.type_id


def shapes(*, max_rank: int = 4, symbolic: bool = True) -> st.SearchStrategy[Shape]:
    """Generate a shape of small sizes. If `symbolic`, it may hold `Dim`s and None too."""
    rank = bounded_int(max_rank, "max_rank", 0, MAX_RANK)
    sizes: st.SearchStrategy[Dimension] = st.sampled_from([1, 2, 3, 0, 4, 7, 64])
    if symbolic:
        named = _DIM_NAMES.map(ti.Dim)
        scale = st.integers(1, 3)
        sizes |= named | st.none() | st.builds(_affine, named, scale, st.integers(0, 3), scale)
    return st.lists(sizes, max_size=rank).map(tuple)


def _affine(dim: ti.Dim, factor: int, offset: int, divisor: int) -> Dimension:
    return (dim * factor + offset) // divisor


def broadcastable_shapes(
    count: int = 2, *, max_rank: int = 4, symbolic: bool = True
) -> st.SearchStrategy[tuple[Shape, ...]]:
    """Generate `count` shapes that broadcast together, whatever sizes their `Dim`s take.

    `max_rank` and `symbolic` are as for `shapes`.
    """
    count = bounded_int(count, "count", 1, MAX_RANK)

    def parts_of(whole: Shape) -> st.SearchStrategy[tuple[Shape, ...]]:
        thinned = st.tuples(*(st.sampled_from([size, 1]) for size in whole))
        part = st.builds(lambda shape, cut: shape[cut:], thinned, st.integers(0, len(whole)))
        return st.tuples(*[part] * count)

    return shapes(max_rank=max_rank, symbolic=symbolic).flatmap(parts_of)


def tensor_types(
    elements: st.SearchStrategy[ti.Type] = number_types(),  # noqa: B008
    shapes: st.SearchStrategy[Shape | None] = shapes(),  # noqa: B008
) -> st.SearchStrategy[ti.Tensor]:
    """Generate a `Tensor` from strategies for its element and its shape."""
    return st.builds(_tensor, st.just(ti.Tensor), elements, shapes)


def types(
    leaves: st.SearchStrategy[ti.Type] | None = None, *, include: str | Iterable[str] = ()
) -> st.SearchStrategy[ti.Type]:
    """Generate a nested type of any top-level class. Pass `leaves` to mix in your own types.

    `include` names the subpackages whose classes are drawn too, as in `include="kernel"` or
    `include=["kernel", "quant"]`. Raises `InvalidTypeError` for any other subpackage.
    """
    is_one = isinstance(include, str) or not isinstance(include, Iterable)
    names: list[Any] = [include] if is_one else list(include)
    if unknown := [name for name in names if name not in list(_SUBPACKAGES)]:
        raise ti.InvalidTypeError(f"include takes {one_of(_SUBPACKAGES)}, got {brief(unknown[0])}")
    if leaves is not None and not isinstance(leaves, st.SearchStrategy):
        raise ti.InvalidTypeError(
            f"leaves must be a strategy, such as sampled_from([int8]), got {brief(leaves)}"
        )
    generics = st.sampled_from([cls() for cls in CLASS_OF_ID.values()])
    simple = number_types([*ti.NUMBER_TYPES, *WEAK_TYPES]) | generics
    extend = functools.partial(_compounds, subpackages=tuple(sorted(set(names))))
    return st.recursive(simple if leaves is None else simple | leaves, extend, max_leaves=8)


@st.composite
def _compounds(draw: st.DrawFn, parts: _Types, subpackages: tuple[str, ...]) -> ti.Type:
    """Composite, because the repr of the choices would grow tenfold with each level."""
    return draw(_compound_choices(parts, subpackages))


@memoized(count=64)
def _compound_choices(parts: _Types, subpackages: tuple[str, ...]) -> _Types:
    def either(*classes: Any) -> Any:
        return functools.partial(st.builds, operator.call, st.sampled_from(classes))

    several = st.lists(parts, max_size=3)
    layouts = st.none() | st.sampled_from(ti.Layout)
    bounds = st.none() | parts | st.lists(parts, min_size=2, max_size=3)
    return st.one_of(
        st.builds(
            _tensor, st.sampled_from([ti.Tensor, ti.Ref]), parts, st.none() | shapes(), layouts
        ),
        either(ti.Tuple, ti.List, ti.COOTensor, ti.CSRTensor)(several),
        either(ti.Tuple, ti.List)(repeated=parts),
        st.builds(ti.Function, several, parts),
        st.builds(ti.Vector, number_types(), st.none() | st.integers(1, 16)),
        st.builds(ti.Dictionary, st.dictionaries(_NAMES, parts, max_size=3)),
        st.builds(ti.Keyword, _NAMES, parts),
        st.builds(ti.Slice, parts, parts, parts),
        st.builds(ti.MapTensor, parts, parts),
        either(ti.JTagged, ti.Undetermined, ti.RowTensor)(parts),
        st.builds(ti.Class, _NAMES),
        st.builds(ti.TypeVar, _NAMES, bounds),
        *[_SUBPACKAGES[name](parts) for name in subpackages],
    )


def _kernel_choices(parts: _Types) -> _Types:
    constants = st.booleans() | st.integers() | st.floats() | _NAMES | _DIM_NAMES.map(ti.Dim)
    fields = st.dictionaries(_NAMES, parts, max_size=3)
    return st.one_of(
        st.just(kernel.Index()),
        st.builds(kernel.Pointer, parts, st.none() | _NAMES),
        st.builds(kernel.Optional, parts),
        st.builds(kernel.Literal, constants),
        st.builds(kernel.Struct, fields, st.none() | _NAMES, st.booleans()),
        st.builds(kernel.Opaque, _NAMES, _NAMES),
    )


_BLOCK_FORMATS = [t for t in vars(quant).values() if isinstance(t, quant.Blocked)]
_STORAGES = [ti.int8, ti.uint8, ti.int4, ti.uint16, ti.int32, ti.Int(3), ti.float8_e4m3fn]


@st.composite
def _quantized_tensors(draw: st.DrawFn) -> ti.Tensor:
    shape = draw(st.lists(st.integers(1, 3), min_size=1, max_size=3))
    if draw(st.booleans()):
        blocked = draw(st.sampled_from(_BLOCK_FORMATS))
        return ti.Tensor(blocked, (*shape[:-1], shape[-1] * blocked.block))
    storage: Any = draw(st.sampled_from(_STORAGES))
    axis = draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    block = None if axis is None else draw(st.none() | st.integers(1, 3))
    sizes = scales_shape(quant.Affine(storage, axis=axis, block=block), tuple(shape))
    scales: st.SearchStrategy[Any] = st.floats(2**-14, 2**15)
    is_float = isinstance(storage, ti.Float)
    points: Any = st.just(0) if is_float else st.integers(storage.min + 1, storage.max)
    for size in reversed(sizes):
        scales, points = (st.lists(s, min_size=size, max_size=size) for s in (scales, points))
    is_narrow = not is_float and storage.min and draw(st.booleans())
    element = quant.Affine(
        storage,
        draw(st.sampled_from([ti.float32, ti.float16, ti.bfloat16])),
        scale=draw(scales | st.none()),
        zero_point=draw(st.just(0) | points),
        axis=axis,
        block=block,
        range=(storage.min + 1, storage.max) if is_narrow else None,
    )
    return ti.Tensor(element, shape)


def _tensor(cls: type[ti.Tensor], element: ti.Type, shape: Any, layout: Any = None) -> ti.Tensor:
    """A shape that a quantized element refuses is left unknown."""
    if isinstance(element, quant.Affine | quant.Blocked):
        with contextlib.suppress(ti.InvalidTypeError):
            return cls(element, shape, layout)
        shape = None
    return cls(element, shape, layout)


# For each subpackage that declares classes: its types, given a strategy for their parts.
_SUBPACKAGES: dict[str, Callable[[_Types], st.SearchStrategy[Any]]] = {
    "kernel": _kernel_choices,
    "quant": lambda _: _quantized_tensors() | _quantized_tensors().map(lambda t: t.element),
}


def promotable(rules: str | RuleSet, count: int = 2) -> st.SearchStrategy[tuple[ti.Number, ...]]:
    """Generate `count` numbers, weak ones among them, that the rules accept together."""
    return _promotable(get_rules(rules), bounded_int(count, "count", 1, MAX_RANK))


@st.composite
def _promotable(draw: st.DrawFn, rules: RuleSet, count: int) -> tuple[ti.Number, ...]:
    # Each operand is drawn from those that fit, since strict rules refuse most long tuples.
    chosen: tuple[ti.Number, ...] = ()
    while len(chosen) < count:
        fitting = [t for t in rules.types if rules.try_promote(*chosen, t) is not None]
        chosen += (draw(number_types(fitting) if fitting else st.nothing()),)
    return chosen


def values(number_type: ti.Number) -> st.SearchStrategy[Any]:
    """Generate a Python number that is exactly a value of the type, NaN and infinities included.

    Raises `InvalidTypeError` unless `number_type` is a concrete number.
    """
    match number_type:
        case ti.Complex(bits=int()) | ti.weak_complex:
            return st.builds(complex, values(number_type.component), values(number_type.component))
        case ti.weak_int:
            return st.integers()
        case ti.weak_float | ti.float64:
            return st.floats()
        case ti.float32:
            return st.floats(width=32)
        case kernel.Index():
            return values(ti.int64)
        case ti.bool_:
            return st.booleans()
    t: Any = require_concrete(number_type, "the argument of values")
    if not isinstance(t, ti.Float):
        return st.integers(t.min, t.max)
    return _built_in_floats(t) if is_built_in(t) else _floats(t)


def _decoded(t: ti.Float, codes: Iterable[int]) -> list[Any]:
    size = bytes_for(t.bits)
    return decode(b"".join(code.to_bytes(size, sys.byteorder) for code in codes), t)


def _floats(t: ti.Float) -> st.SearchStrategy[float]:
    layout = t.format
    # Among thousands of values, these would hardly ever come up.
    magnitudes = {0, 1, layout._max_code, layout._max_code + 1, layout._max_code + 2}
    signs = {0, layout.signed << (t.bits - 1)}
    edge_codes = {(sign | code) % (1 << t.bits) for sign in signs for code in magnitudes}
    edges = st.sampled_from(_simplest_first(_decoded(t, edge_codes)))
    if t.bits <= 8 or is_built_in(t):
        every = _simplest_first(_decoded(t, range(1 << t.bits)))
        # The short list comes first so that a failure on an edge can shrink to a small integer.
        return st.sampled_from(every[:64]) | edges | st.sampled_from(every)
    return edges | st.integers(0, (1 << t.bits) - 1).map(lambda code: _decoded(t, [code])[0])


_built_in_floats = memoized()(_floats)


def _simplest_first(floats: Iterable[float]) -> list[float]:
    def complexity(x: float) -> tuple[object, ...]:
        if not math.isfinite(x):
            return math.inf, math.isnan(x), x < 0
        return x.as_integer_ratio()[1], abs(x), -math.copysign(1, x)

    return sorted({repr(x): x for x in floats}.values(), key=complexity)
