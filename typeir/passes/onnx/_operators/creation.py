"""Operators that make a tensor from attributes, sizes or a few numbers."""

import math

import typeir as ti
from typeir import InferenceError, dialects, shapes
from typeir.passes.onnx import _arithmetic as items
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._constants import Constants
from typeir.passes.onnx._errors import MalformedError, check_text
from typeir.passes.onnx._operators.declaration import rule
from typeir.passes.onnx._values import MAX_ITEMS, Item, Output, Shape, Span, Value, small_count


@rule("Constant")
def _constant(call: Node) -> Value | Output:
    if len(call.attributes) != 1:
        raise MalformedError("the attribute 'value' is missing, or is given in two ways")
    ((name, value),) = call.attributes.items()
    check_text(name)
    if name == "value":
        return Constants().read(value)
    if name == "sparse_value":
        return Value(dialects.from_onnx(value))
    shape, known = ((len(value),), value) if isinstance(value, list) else ((), [value])
    if "int" in name:
        return Output(shape, known, element=ti.int64)
    if "float" in name:
        return Output(shape, (items.rounded(x, ti.float32) for x in known), element=ti.float32)
    return Output(shape, element=ti.String())


@rule("ConstantOfShape")
def _constant_of_shape(call: Node, target: Value) -> Output:
    fill = Constants().read(call["value"]) if "value" in call.attributes else None
    element, item = (fill.element, fill.item) if fill else (ti.float32, 0.0)
    if target.dims is None or small_count(target.dims) is None:
        return Output(None, element=element)
    shape = [call.size(size) for size in call.vector(target)]
    whole = items.whole(item)
    span = None if whole is None else Span(whole, whole)
    return Output(shape, [item] * (small_count(shape) or 0), span, element)


@rule("Shape")
def _shape(call: Node, x: Value) -> Output:
    if x.dims is None:
        return Output([None])
    sizes = x.dims[call.get("start") : call.get("end")]
    call.axes.update({size: None for size in sizes if type(size) is ti.Dim})
    return Output([len(sizes)], sizes)


@rule("Size")
def _size(call: Node, x: Value) -> Output:
    return Output((), [shapes.count(x.dims)])


@rule("Range")
def arange(call: Node, start: Value, limit: Value, delta: Value | None) -> Output:
    first, end, step = start.item, limit.item, delta.item if delta else 1
    if step == 0:
        raise InferenceError("its step is 0")
    if None in (first, end, step):
        return Output([None if step is None else call.fresh()])
    if start.element not in items.INTEGER_RANGES:
        return Output([_float_steps(call, first, end, step)])
    count: Item = shapes.arange(first, end, step, sizes=call.sizes)
    if isinstance(count, int) and count <= MAX_ITEMS:
        return Output([count], [first + index * step for index in range(count)])
    is_rising = count is not None and call.proves(step, ">", 0)
    return Output([count], span=Span(first, first + (count - 1) * step) if is_rising else None)


def _float_steps(call: Node, first: Item, end: Item, step: Item) -> Item:
    if all(map(items.is_number, (first, end, step))):
        # Runtimes differ on whether they round the distance.
        distance = end - first
        near = distance if call.element is ti.float64 else items.rounded(distance, ti.float32)
        if near is None or not math.isfinite(distance / step):
            return None
        count = math.ceil(distance / step)
        return max(count, 0) if count == math.ceil(near / step) else None
    steps = items.divide(call, items.subtract(call, end, first), step)
    return items.greatest(call, items.ceiling(call, steps), 0)


@rule("RandomNormal RandomUniform", is_random=True)
@rule("DequantizePacked", takes=[], is_partial=True)
def _of_stated_shape(call: Node) -> Shape:
    return tuple(call["shape"])


@rule("Bernoulli RandomNormalLike RandomUniformLike", is_random=True)
def _like(call: Node, x: Value) -> Output:
    return Output(x.dims, element=None if call.get("dtype") else x.element)


@rule("EyeLike")
def _eye(call: Node, x: Value) -> Output:
    return _like(call, x)._replace(shape=call.expect(x, None, None))


@rule("Multinomial", is_random=True, needs_items=True)
def _multinomial(call: Node, x: Value) -> Shape:
    return call.expect(x, None, None)[0], call["sample_size"]


@rule("OneHot")
def _one_hot(call: Node, indices: Value, depth: Value, values: Value) -> Shape:
    axis = shapes.axis(call["axis"], indices.rank + 1)
    size = call.size(items.cast(call, depth.item, depth.element, ti.int64))
    call.require(size, ">=", 1)
    call.expect(values, 2)
    return *indices.shape[:axis], size, *indices.shape[axis:]


@rule("BlackmanWindow HammingWindow HannWindow")
def _window(call: Node, size: Value) -> Shape:
    return (call.size(size.item),)


@rule("MelWeightMatrix", is_partial=True)
def _mel_weights(call: Node, bins: Value, length: Value, *frequencies: Value) -> Shape:
    return call.size(length.item) // 2 + 1, call.size(bins.item)


@rule("ImageDecoder", is_partial=True)
def _image(call: Node, stream: Value) -> Shape:
    return call.fresh(), call.fresh(), 1 if call["pixel_format"] == "Grayscale" else 3


@rule("StringNormalizer", is_partial=True)
def _normalize_strings(call: Node, x: Value) -> Shape:
    *rows, count = call.shape(x, 1)
    is_kept = not call.get("stopwords") and call.proves(count, ">", 0)
    return *rows, count if is_kept else call.fresh(0, ti.Dim.max(count, 1))


@rule("StringSplit")
def _split_strings(call: Node, x: Value) -> list[Shape]:
    return [(*x.shape, call.fresh()), x.shape]


@rule("TfIdfVectorizer", is_partial=True)
def _ngrams(call: Node, x: Value) -> Shape:
    return *x.shape[:-1], max(call["ngram_indexes"]) + 1
