"""Operators that work item by item, and the arithmetic that exporters do on shapes."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, Final

import numpy

import typeir as ti
from typeir import InvalidTypeError, dialects
from typeir.passes.onnx import _arithmetic as items
from typeir.passes.onnx._arithmetic import FLOAT_CODES, INTEGER_RANGES, is_number
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._operators.declaration import partial_if, rule
from typeir.passes.onnx._values import FED, Item, Items, Output, Shape, Span, Value, small_count

_FLAGS: Final = (Span(0, 0), Span(1, 1))
_HAVE_FLAGS: Final = (ti.bool_, *FLOAT_CODES)


@rule(
    "Acos Acosh Asin Asinh Atan Atanh BitCast BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 Gelu "
    "HardSigmoid HardSwish Hardmax IsInf IsNaN LeakyRelu Log Log1p LogSoftmax LpNormalization "
    "Mish RegexFullMatch Selu Shrink Sigmoid Sin Sinh Softmax Softplus Softsign Swish Tan Tanh "
    "ThresholdedRelu Trilu",
    takes=[0],
)
@rule(
    "CumProd LRN LogCumSumExp MeanVarianceNormalization ReverseSequence RotaryEmbedding "
    "TensorScatter",
    takes=[0],
    is_partial=True,
)
@rule("Dropout", takes=[0], is_random=True)
@rule("Binarizer Imputer Normalizer Scaler", domain="ai.onnx.ml", is_partial=True)
def same_shape(call: Node, x: Value) -> Shape:
    if "axis" in call.attributes and (call.opset >= 11 or call.name == "QLinearSoftmax"):
        call.axis(x)
    return x.shape


@rule("Identity", keeps_items=True)
def _identity(call: Node, x: Value) -> Value:
    return x


@rule("GeGLU SwiGLU")
def equal_shapes(call: Node, a: Value, b: Value) -> Shape:
    return a.shape if b.dims is None else call.expect(a, *b.shape)


@rule("BitShift BitwiseAnd BitwiseOr BitwiseXor Mean PRelu StringConcat")
def broadcast(call: Node, *inputs: Value) -> Shape:
    return call.broadcast([x.shape for x in inputs])


@rule("Cast CastLike", keeps_items=True)
def _cast(call: Node, x: Value, like: Value | None = None) -> Output:
    element = like.element if like else dialects.onnx.read(call["to"])
    known = x.known and [items.cast(call, item, x.element, element) for item in x.known]
    may_wrap = any(isinstance(end, int) and abs(end) >= items.HUGE for end in x.span or ())
    is_wide = element in (ti.int32, ti.int64) and not may_wrap
    keeps_span = is_wide or (x.span in _FLAGS and element in _HAVE_FLAGS)
    return Output(x.dims, known, x.span if keeps_span else None, element)


@rule("QuantizeLinear DequantizeLinear")
def quantize(call: Node, x: Value, scale: Value, zero: Value | None = None) -> Output:
    axis, block = call.get("axis", 1), call.get("block_size")
    has_many_scales = x.dims and scale.dims not in (None, (), (1,))
    if block and scale.dims is not None and scale.rank < 2:  # onnxruntime refuses a single block.
        partial_if(call, not (scale.dims and call.proves(scale.dims[0], "!=", 1)))
    if has_many_scales and block:
        axis = call.axis(x)
        blocks = *x.shape[:axis], (x.shape[axis] + block - 1) // block, *x.shape[axis + 1 :]
        call.expect(zero, *call.expect(scale, *blocks))
    elif has_many_scales and -x.rank <= axis < x.rank:
        call.per_channel(x.shape[axis], scale)
        call.expect(zero, *scale.shape)
    elif None not in (x.dims, scale.dims):
        call.per_channel(1, scale, zero)
    if call.get("output_dtype") or (zero and call.name == "QuantizeLinear"):
        return Output(x.dims)
    return Output(x.dims, element=ti.uint8 if call.name == "QuantizeLinear" else scale.element)


@rule("DynamicQuantizeLinear")
def _quantize_dynamically(call: Node, x: Value) -> list[Shape | None]:
    return [x.dims, (), ()]


def _remainder(call: Node, a: Item, b: Item) -> Item:
    a, b = items.whole(a), items.whole(b)
    if a is None or b is None or b == 0:
        return None
    quotient = items.quotient(call, a, b) if call["fmod"] else a // b
    return None if quotient is None else a - quotient * b


def _power(call: Node, base: Item, exponent: Item) -> Item:
    if exponent == 0.5:
        return items.whole(FOLDS["Sqrt"](call, base))
    base, exponent = items.whole(base), items.whole(exponent)
    if base is None or not isinstance(exponent, int) or not 0 <= exponent <= 8:
        return None
    power = math.prod([base] * exponent)
    return None if is_number(power) and abs(power) >= 1 << 24 else power  # pow() may round it.


def _sign(call: Node, x: Item) -> Item:
    above, below = items.less(call, 0, x), items.less(call, x, 0)
    return None if above is None or below is None else above - below


def total(fold: Callable[..., Item], call: Node, first: Item, *rest: Item) -> Item:
    """Combine any number of items from the left, each step as the element type holds it."""
    for item in rest:
        if None in (first, item):
            return None
        first = items.fit(call, fold(call, first, item), call.element)
    return first


# Each takes the node and an item of each input, none of which is None.
FOLDS: Final[dict[str, Callable[..., Item]]] = {
    "Abs": lambda call, x: items.greatest(call, x, items.subtract(call, 0, x)),
    "Add": items.add,
    "And": items.least,
    "Ceil": items.ceiling,
    "Div": items.divide,
    "Floor": items.floor,
    "Max": functools.partial(total, items.greatest),
    "Min": functools.partial(total, items.least),
    "Mod": _remainder,
    "Mul": items.multiply,
    "Neg": lambda call, x: items.subtract(call, 0, x),
    "Not": lambda call, x: 1 - x,
    "Or": items.greatest,
    "Pow": _power,
    "Reciprocal": lambda call, x: items.divide(call, 1, x),
    "Relu": lambda call, x: items.greatest(call, x, 0),
    "Round": lambda call, x: round(x) if is_number(x) else items.whole(x),
    "Sign": _sign,
    "Sqrt": lambda call, x: math.sqrt(x) if is_number(x) and x >= 0 else None,
    "Sub": items.subtract,
    "Sum": functools.partial(total, items.add),
    "Xor": lambda call, a, b: a + b - 2 * items.least(call, a, b),
}
_COMPARISONS: Final[dict[str, Callable[..., Item]]] = {
    "Equal": items.equal,
    "Greater": lambda call, a, b: items.less(call, b, a),
    "GreaterOrEqual": lambda call, a, b: items.negation(items.less(call, a, b)),
    "Less": items.less,
    "LessOrEqual": lambda call, a, b: items.negation(items.less(call, b, a)),
}


def stretched(x: Value, shape: Shape) -> Items:
    """Return the items of a tensor, broadcast to a small shape."""
    count = small_count(shape) or 0
    if x.known is None or len(x.known) == 1 or not count:
        return (x.known or (None,)) * count
    return x.known if len(x.known) == count else tuple(numpy.broadcast_to(x.array, shape).flat)


@rule(" ".join(FOLDS | _COMPARISONS))
def _elementwise(call: Node, *inputs: Value) -> Output | Shape:
    shape = call.broadcast([x.shape for x in inputs])
    name, element = call.name, call.element
    if name in ("Div", "Mod") and element in INTEGER_RANGES and inputs[1].span != FED:
        with call.unless_empty(shape):
            for divisor in inputs[1].known or [None]:
                call.require(divisor, "!=", 0)
    if not all(x.known for x in inputs) or small_count(shape) is None or element is ti.bfloat16:
        return Output(shape, span=_shifted(name, *inputs)) if name in ("Add", "Sub") else shape
    fold, result = (FOLDS[name], element) if name in FOLDS else (_COMPARISONS[name], ti.bool_)
    rows = zip(*[stretched(x, shape) for x in inputs], strict=True)
    try:
        known = [None if None in row else fold(call, *row) for row in rows]
    except InvalidTypeError:  # A formula grew past its limits.
        return shape
    return Output(shape, [items.fit(call, item, result) for item in known])


def _shifted(name: str, a: Value, b: Value) -> Span | None:
    """Return the span of positions to which one offset is added."""
    if name == "Add" and b.span:
        a, b = b, a
    if not a.span or a.span == FED or a.element is not ti.int64:
        return None
    if not b.known or len(b.known) > 1 or None in b.known:
        return None
    offset = b.known[0] if name == "Add" else -b.known[0]
    return Span(a.span.low + offset, a.span.high + offset, a.span.is_reached)


@rule("Where")
def _where(call: Node, *inputs: Value) -> Output | Shape:
    shape = call.broadcast([x.shape for x in inputs])
    if not inputs[0].known or small_count(shape) is None:
        return shape
    rows = zip(*[stretched(x, shape) for x in inputs], strict=True)
    return Output(shape, [items.choose(call, *row) for row in rows])


@rule("Clip")
def _clip(call: Node, x: Value, low: Value | None = None, high: Value | None = None) -> Output:
    known: Any = x.known
    for name, given, fold in ("min", low, items.greatest), ("max", high, items.least):
        if known and (given or name in call.attributes):
            limit = given.item if given else items.rounded(call[name], x.element)
            known = [fold(call, item, limit) for item in known]
    return Output(x.shape, known)


@rule("CumSum")
def _cumulative_sum(call: Node, x: Value, axis: Value) -> Output | Shape:
    call.require(axis.item, "<", x.rank)
    call.require(axis.item, ">=", -x.rank)
    is_plain = x.rank == 1 and x.element is ti.int64 and not (call["exclusive"] or call["reverse"])
    if not (is_plain and x.known and None not in x.known):
        return x.shape
    return Output(x.shape, [items.fit(call, n, x.element) for n in itertools.accumulate(x.known)])
