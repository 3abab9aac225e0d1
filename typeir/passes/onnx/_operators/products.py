"""Matrix products, and attention."""

from typing import Any

from typeir import shapes
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._operators.declaration import rule
from typeir.passes.onnx._values import Output, PartialShape, Shape, Size, Value


@rule("MatMul")
@rule("MatMulInteger", takes=[0, 1, 3])
@rule("QLinearMatMul", takes=[0, 3, 4, 5])
def _matmul(call: Node, a: Value, b: Value, *scales: Value | None) -> PartialShape:
    call.per_channel(b.shape[-1] if b.rank > 1 else 1, *scales)
    return shapes.matmul(a.shape, b.shape, sizes=call.sizes)


@rule("Gemm")
def gemm(call: Node, a: Value, b: Value, bias: Value | None = None) -> Shape:
    left = call.expect(a, None, None) if a.dims is None and call.opset < 29 else call.shape(a, 1)
    *rows, inner = (*left[:-2], *left[:-3:-1]) if call["transA"] else left
    pattern = (None, inner) if call["transB"] else (inner, None)
    shape = *rows, call.expect(b, *pattern)[pattern.index(None)]
    call.stretch(bias, shape)
    return shape


@rule("GroupedMatMul", is_partial=True)
def _grouped_matmul(call: Node, x: Value, weights: Value, groups: Value, *bias: Any) -> Shape:
    rows, inner = call.expect(x, None, None)
    pattern = (None, inner) if call["transB"] else (inner, None)
    columns = call.expect(weights, None, *pattern)[1 + pattern.index(None)]
    return *call.expect(groups, rows, None), columns


@rule("Einsum", needs_items=True)
def _einsum(call: Node, *inputs: Value) -> PartialShape:
    return shapes.einsum(call["equation"], *[x.dims for x in inputs], sizes=call.sizes)


@rule("Det")
def _determinant(call: Node, x: Value) -> Shape:
    *batch, rows, columns = call.shape(x, 2)
    call.require(rows, "==", columns)
    return tuple(batch)


def by_heads(call: Node, x: Value, attribute: str, batch: Size | None = None) -> Shape:
    """Return the batch, the heads, the length and the size of a head, packed or not."""
    if x.rank != 3:
        return call.expect(x, batch, None, None, None)
    batch, length, hidden = call.expect(x, batch, None, None)
    return batch, call.positive(attribute), length, call.divide(hidden, call[attribute])


@rule("Attention", takes=[0, 1, 2, 4, 5], is_partial=True)
def _attention(call: Node, query: Value, key: Value, value: Value, *past: Any) -> list[Shape]:
    batch, heads, length, head = by_heads(call, query, "q_num_heads")
    _, shared, total, key_head = by_heads(call, key, "kv_num_heads", batch)
    _, _, values, value_head = by_heads(call, value, "kv_num_heads", batch)
    call.require(key_head, "==", head)
    call.require(values, "==", total)
    if past[0]:
        earlier = call.expect(past[0], batch, shared, None, head)[2]
        total += call.expect(past[1], batch, shared, earlier, value_head)[2]
    packed = batch, length, heads * value_head
    return [
        packed if query.rank == 3 else (batch, heads, length, value_head),
        (batch, shared, total, head),
        (batch, shared, total, value_head),
        (batch, heads, length, total),
    ]


@rule("FlexAttention", domain="ai.onnx.preview", is_partial=True)
def _flex_attention(call: Node, query: Value, key: Value, value: Value) -> Shape:
    *outer, _ = call.expect(query, None, None, None, None)
    return *outer, call.expect(value, None, None, None, None)[3]


@rule("LinearAttention", takes=[0, 2, 3], is_partial=True)
def linear_attention(call: Node, query: Value, value: Value, past: Value | None) -> list[Any]:
    batch, length, hidden = call.expect(query, None, None, None)
    heads = call.get("v_num_heads") or call.positive("kv_num_heads")
    key_head = call.divide(hidden, call.positive("q_num_heads"))
    value_head = call.divide(call.expect(value, batch, length, None)[2], heads)
    state = call.expect(past, *state_window(call), batch, heads, key_head, value_head)
    element = (past or query).element
    states = Output(state, element=element), Output((batch, length, *state[1:]), element=element)
    return [(batch, length, max(call["q_num_heads"], heads) * value_head), *states]


def state_window(call: Node) -> list[int]:
    """Return the leading axis of a state that onnxruntime keeps for several tokens."""
    return [call["state_window"]] if call.get("state_window") else []
