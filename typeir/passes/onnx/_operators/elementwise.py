"""Operators that work item by item, and the arithmetic that exporters do on shapes."""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, Final

import numpy

import typeir as ti
from typeir import InvalidTypeError, Type, dialects
from typeir.passes.onnx import _arithmetic as items
from typeir.passes.onnx._arithmetic import FLOAT_CODES, is_number
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._operators.declaration import rule
from typeir.passes.onnx._values import Item, Items, Output, Shape, Span, Value, small_count

Fold = Callable[..., Item]
"""Takes the node, the element type and an item of each input, none of which is None."""

_FLAGS: Final = ((0, 0), (1, 1))
_HAVE_FLAGS: Final = (ti.bool_, *FLOAT_CODES)
_HUGE: Final = 1 << 30
"""With a constant so large, arithmetic on a size may wrap around."""


@rule(
    "Acos Acosh Asin Asinh Atan Atanh BitCast BitwiseNot Celu Cos Cosh CumProd Elu Erf Exp Expm1 "
    "Gelu HardSigmoid HardSwish Hardmax IsInf IsNaN LRN LeakyRelu Log Log1p LogCumSumExp "
    "LogSoftmax LpNormalization MeanVarianceNormalization Mish RegexFullMatch ReverseSequence Selu "
    "Shrink Sigmoid Sin Sinh Softmax Softplus Softsign Swish Tan Tanh TensorScatter "
    "ThresholdedRelu Trilu"
)
def _same_shape(call: Node, x: Value, *others: Value | None) -> Shape:
    if call.opset >= 11 and "axis" in call.attributes:
        call.axis(x)
    return x.shape


@rule("Dropout", is_random=True)
def _dropout(call: Node, x: Value, *options: Value | None) -> Shape:
    return x.shape


@rule("Identity", keeps_items=True)
def _identity(call: Node, x: Value) -> Value:
    return x


@rule("GeGLU SwiGLU")
def _gated(call: Node, gate: Value, x: Value) -> Shape:
    return call.expect(gate, *x.shape)


@rule("BitShift BitwiseAnd BitwiseOr BitwiseXor Mean PRelu StringConcat")
def _broadcast(call: Node, *inputs: Value) -> Shape:
    return call.broadcast([x.shape for x in inputs])


@rule("Cast", keeps_items=True)
def _cast(call: Node, x: Value) -> Output:
    return _converted(call, x, dialects.onnx.read(call["to"]))


@rule("CastLike", keeps_items=True)
def _cast_like(call: Node, x: Value, like: Value) -> Output:
    return _converted(call, x, like.element)


def _converted(call: Node, x: Value, element: Type) -> Output:
    known = x.known and [items.cast(call, item, x.element, element) for item in x.known]
    may_wrap = any(isinstance(end, int) and abs(end) >= _HUGE for end in x.span or ())
    is_wide = element in (ti.int32, ti.int64) and not may_wrap
    keeps_span = is_wide or (x.span in _FLAGS and element in _HAVE_FLAGS)
    return Output(x.dims, known, x.span if keeps_span else None, element)


@rule("QuantizeLinear")
def _quantize(call: Node, x: Value, scale: Value, zero: Value | None = None) -> Output:
    is_given = zero or call.get("output_dtype")
    return Output(x.dims, element=None if is_given else ti.uint8)


@rule("DequantizeLinear")
def _dequantize(call: Node, x: Value, scale: Value, zero: Value | None = None) -> Output:
    return Output(x.dims, element=None if call.get("output_dtype") else scale.element)


@rule("DynamicQuantizeLinear")
def _quantize_dynamically(call: Node, x: Value) -> list[Shape | None]:
    return [x.dims, (), ()]


def _arithmetic(exactly: Callable[[Any, Any], Item], symbolically: Fold) -> Fold:
    def fold(call: Node, element: Type, a: Item, b: Item) -> Item:
        if is_number(a) and is_number(b):
            return exactly(a, b)
        if element in FLOAT_CODES:
            return symbolically(call, a, b, element)
        may_wrap = abs(a) >= _HUGE if is_number(a) else is_number(b) and abs(b) >= _HUGE
        return None if may_wrap else exactly(a, b)

    return fold


_add: Final = _arithmetic(operator.add, lambda _, a, b, t: items.float_sum(a, b))
_subtract: Final = _arithmetic(operator.sub, lambda _, a, b, t: items.float_sum(a, b, -1))
_multiply: Final = _arithmetic(operator.mul, items.float_product)


def _divide(call: Node, element: Type, a: Item, b: Item) -> Item:
    if element not in FLOAT_CODES:
        return items.quotient(call.sizes, a, b)
    if is_number(a) and is_number(b):
        return a / b if b else None
    return items.float_quotient(call.sizes, a, b)


def _remainder(call: Node, element: Type, a: Item, b: Item) -> Item:
    a, b = items.whole(a), items.whole(b)
    if a is None or b is None or b == 0:
        return None
    if not call["fmod"]:
        return a % b
    quotient = items.quotient(call.sizes, a, b)
    return None if quotient is None else a - quotient * b


def _power(call: Node, element: Type, base: Item, exponent: Item) -> Item:
    if exponent == 0.5:
        return items.whole(_square_root(call, element, base))
    base, exponent = items.whole(base), items.whole(exponent)
    if base is None or not isinstance(exponent, int) or not 0 <= exponent <= 8:
        return None
    power = math.prod([base] * exponent)
    return None if is_number(power) and abs(power) >= 1 << 24 else power  # pow() may round it.


def _square_root(call: Node, element: Type, x: Item) -> Item:
    return math.sqrt(x) if is_number(x) and x >= 0 else None


def _sign(call: Node, element: Type, x: Item) -> Item:
    above, below = items.less(call.sizes, 0, x), items.less(call.sizes, x, 0)
    return None if above is None or below is None else above - below


def _absolute(call: Node, element: Type, x: Item) -> Item:
    return items.greatest(call.sizes, x, _subtract(call, element, 0, x))


def _chained(fold: Fold) -> Fold:
    def step(call: Node, element: Type, a: Item, b: Item) -> Item:
        return None if a is None else items.fit(call, fold(call, element, a, b), element)

    return lambda call, t, *operands: functools.reduce(functools.partial(step, call, t), operands)


FOLDS: Final[dict[str, Fold]] = {
    "Abs": _absolute,
    "Add": _add,
    "And": lambda call, _, a, b: items.least(call.sizes, a, b),
    "Ceil": lambda call, _, x: items.ceiling(x),
    "Div": _divide,
    "Floor": lambda call, _, x: items.floor(x),
    "Max": _chained(lambda call, _, a, b: items.greatest(call.sizes, a, b)),
    "Min": _chained(lambda call, _, a, b: items.least(call.sizes, a, b)),
    "Mod": _remainder,
    "Mul": _multiply,
    "Neg": lambda call, element, x: _subtract(call, element, 0, x),
    "Not": lambda call, _, x: 1 - x,
    "Or": lambda call, _, a, b: items.greatest(call.sizes, a, b),
    "Pow": _power,
    "Reciprocal": lambda call, element, x: _divide(call, element, 1, x),
    "Relu": lambda call, _, x: items.greatest(call.sizes, x, 0),
    "Round": lambda call, _, x: round(x) if is_number(x) else items.whole(x),
    "Sign": _sign,
    "Sqrt": _square_root,
    "Sub": _subtract,
    "Sum": _chained(_add),
    "Xor": lambda call, _, a, b: a + b - 2 * items.least(call.sizes, a, b),
}
_COMPARISONS: Final[dict[str, Fold]] = {
    "Equal": lambda call, _, a, b: items.equal(call.sizes, a, b),
    "Greater": lambda call, _, a, b: items.less(call.sizes, b, a),
    "GreaterOrEqual": lambda call, _, a, b: items.negation(items.less(call.sizes, a, b)),
    "Less": lambda call, _, a, b: items.less(call.sizes, a, b),
    "LessOrEqual": lambda call, _, a, b: items.negation(items.less(call.sizes, b, a)),
}


def stretched(x: Value, shape: Shape) -> Items:
    """Return the items of a tensor, broadcast to a small shape."""
    count = small_count(shape) or 0
    if x.known is None or len(x.known) == 1 or not count:
        return (x.known or (None,)) * count
    return x.known if len(x.known) == count else tuple(numpy.broadcast_to(x.array, shape).flat)


def _elementwise(name: str, call: Node, *inputs: Value) -> Output | Shape:
    shape = call.broadcast([x.shape for x in inputs])
    element = inputs[0].element
    if not all(x.known for x in inputs) or small_count(shape) is None or element is ti.bfloat16:
        return Output(shape, span=_shifted(name, *inputs)) if name in ("Add", "Sub") else shape
    fold, result = (FOLDS[name], element) if name in FOLDS else (_COMPARISONS[name], ti.bool_)
    rows = zip(*[stretched(x, shape) for x in inputs], strict=True)
    try:
        known = [None if None in row else fold(call, element, *row) for row in rows]
    except InvalidTypeError:  # A formula grew past its limits.
        return shape
    return Output(shape, [items.fit(call, item, result) for item in known])


def _shifted(name: str, a: Value, b: Value) -> Span | None:
    """Return the span of positions to which one offset is added."""
    if name == "Add" and b.span:
        a, b = b, a
    if not (
        a.span and a.element is ti.int64 and b.known and b.known[1:] == () and None not in b.known
    ):
        return None
    offset = b.known[0] if name == "Add" else -b.known[0]
    return a.span[0] + offset, a.span[1] + offset


for _name in FOLDS | _COMPARISONS:
    rule(_name)(functools.partial(_elementwise, _name))


@rule("Where")
def _where(call: Node, *inputs: Value) -> Output | Shape:
    shape = call.broadcast([x.shape for x in inputs])
    if not inputs[0].known or small_count(shape) is None:
        return shape
    rows = zip(*[stretched(x, shape) for x in inputs], strict=True)
    return Output(shape, [items.choose(call.sizes, *row) for row in rows])


@rule("Clip")
def _clip(call: Node, x: Value, low: Value | None = None, high: Value | None = None) -> Output:
    known: Any = x.known
    for name, given, fold in ("min", low, items.greatest), ("max", high, items.least):
        if known and (given or name in call.attributes):
            limit = given.item if given else items.rounded(call[name], x.element)
            known = [fold(call.sizes, item, limit) for item in known]
    return Output(x.shape, known)


@rule("CumSum")
def _cumulative_sum(call: Node, x: Value, axis: Value) -> Output | Shape:
    is_plain = x.rank == 1 and x.element is ti.int64 and not (call["exclusive"] or call["reverse"])
    if not (is_plain and x.known and None not in x.known):
        return x.shape
    sums = itertools.accumulate(x.known)
    return Output(x.shape, [items.fit(call, total, x.element) for total in sums])
