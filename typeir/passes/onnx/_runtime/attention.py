"""Attention, and the layers with a state that stand in for it."""

from typing import Any

from typeir import Dim
from typeir.passes.onnx._call import DEPENDS_ON_DATA, UNCHECKED, Node
from typeir.passes.onnx._errors import MalformedError
from typeir.passes.onnx._operators import products
from typeir.passes.onnx._operators.declaration import partial_if
from typeir.passes.onnx._runtime.declaration import contrib
from typeir.passes.onnx._values import NotKnownError, Output, Shape, Size, Value

_HEADS = "num_heads past_present_share_buffer=0"

contrib(
    "LinearAttention",
    "query:F (key:F) value:F past:F2? (decay:F? beta:F?) -> F F2; q_num_heads kv_num_heads "
    "state_window=0",
    is_partial=True,
)(products.linear_attention)


@contrib(
    "Attention",
    "x:F weights:F bias:F? mask:int32? past:F? scores:F? (past_length:int32?) -> F F; "
    f"{_HEADS} qkv_hidden_sizes=[] do_rotary=0",
)
@contrib(
    "QAttention",
    "x:Q weights:Q2 bias:F x_scale:F scale:F mask:int32? x_zero:Q? zero:Q2? past:F? -> F F; "
    f"{_HEADS} qkv_hidden_sizes=[] do_rotary=0",
    takes=[0, 1, 2, 5, 8, 9, 4, 7],
)
def _attention(call: Node, x: Value, weights: Value, bias: Value | None, *more: Any) -> list[Any]:
    mask, past, scores, *scales = more
    batch, length, features = call.expect(x, None, None, None)
    (width,) = call.expect(bias, call.expect(weights, features, None)[1])
    hidden, keys, values = call["qkv_hidden_sizes"] or [call.divide(width, 3)] * 3
    call.require(hidden + keys + values, "==", width)
    call.require(hidden, "==", keys)
    heads = call.positive("num_heads")
    head, value_head = call.divide(hidden, heads), call.divide(values, heads)
    total = length + (call.expect(past, 2, batch, heads, None, head)[3] if past else 0)
    for scale in scales:
        call.usual(scale, (), (1,), (width,))
    if call["past_present_share_buffer"]:
        return [(batch, length, values), None]  # Only a GPU does that.
    partial_if(call, not bias or call["do_rotary"])
    partial_if(call, past and (call.outputs < 2 or hidden != values or scores))
    _masks(call, mask, scores, (batch, heads, length, total))
    return [(batch, length, values), (2, batch, heads, total, value_head)]


def _masks(call: Node, mask: Value | None, scores: Value | None, shape: Shape) -> None:
    """Require that a mask and a bias fit the scores."""
    batch, _, length, total = shape
    if mask and mask.dims and mask.rank == 2:
        call.stretch(mask, (batch, total))
    elif mask and mask.dims and mask.rank == 3:
        call.expect(mask, batch, length, total)
    call.usual(mask, (batch,), (batch, total), (batch, length, total))
    if scores:
        call.expect(scores, None, None, length, total)
        call.stretch(scores, shape)


@contrib(
    "MultiHeadAttention",
    "query:F key:F? value:F? bias:F? mask:int32? scores:F? past_key:F? past_value:F? "
    f"past_length:int32? (beams:int32?) -> F F F F; {_HEADS}",
)
def _multi_head(call: Node, query: Value, key: Any, value: Any, *more: Any) -> list[Any]:
    bias, mask, scores, past_key, past_value, past_length = more
    heads = call.positive("num_heads")
    if not (key and value):  # Only a GPU takes them packed.
        call.sizes.drop(UNCHECKED)
        size = query.shape[-1]
        return [(*query.shape[:2], size * heads if query.rank == 5 else size), *[None] * 3]
    batch, _, length, head = products.by_heads(call, query, "num_heads")
    pattern = (heads, None, head) if key.rank == 4 else (None, heads * head)
    total = call.expect(key, batch, *pattern)[-2]
    value_head = products.by_heads(call, value, "num_heads", batch)[3]
    call.require(value.shape[-2], "==", total)
    call.usual(query, (batch, length, heads * head))
    call.usual(bias, (heads * (2 * head + value_head),))
    if (past_key is None) != (past_value is None):
        raise MalformedError("it needs both past_key and past_value, or neither")
    if past_key:
        earlier = call.expect(past_key, batch, heads, None, head)[2]
        total += call.expect(past_value, batch, heads, earlier, head)[2]
    partial_if(call, past_length or (key.rank, value.rank) != (3, 3) or head != value_head)
    if past_key and past_length:  # The cache is filled in place.
        present = [past_key.dims, past_value.dims]
        total = call.size(past_length.item) + key.shape[-2]
    else:
        _masks(call, mask, scores, (batch, heads, length, total))
        present = [(batch, heads, total, size) for size in (head, value_head)]
    return [(batch, length, heads * value_head), *present, (batch, heads, length, total)]


@contrib(
    "DecoderMaskedMultiHeadAttention",
    "query:F key:F? value:F? (mask:int32? scores:F?) past_key:F? past_value:F? (past_length:int32? "
    f"width:int32? beams:int32? bias:F?) -> F F F F2; {_HEADS}",
    is_partial=True,
)
def _one_step(call: Node, query: Value, key: Any, value: Any, *past: Any) -> list[Any]:
    batch, length, hidden = call.expect(query, None, 1, None)
    output = batch, length, hidden if key else call.divide(hidden, 3)
    present = [x.dims if x and call["past_present_share_buffer"] else None for x in past]
    return [output, *present, Output((batch, call["num_heads"], 1, None), element=query.element)]


@contrib(
    "GroupQueryAttention",
    "query:F key:F? value:F? past_key:T? past_value:T? (lengths:int32) total:int32 cos:F? (sin:F? "
    "positions:int64? scores:F? sink:F? k_scale:float? v_scale:float? q_norm:F? k_norm:F? "
    "counts:int32?) -> F T T F; num_heads kv_num_heads sliding_window_cache=0 do_rotary=0",
)
def _grouped(call: Node, query: Value, key: Any, value: Any, *more: Any) -> list[Any]:
    past_key, past_value, given, cos = more
    output, head = _query_heads(call, query, key, value)
    batch, length, _ = output
    total, shared = call.size(given.item), call["kv_num_heads"]
    # A cache that is longer than the text is filled in place. Its items may be packed.
    is_plain = not past_key or past_key.element is query.element
    cache: Shape = batch, shared, 0, head
    if past_key:
        cache = call.expect(past_key, batch, shared, None, head if is_plain else None)
        call.expect(past_value, *cache)
    if cos and call["do_rotary"]:
        call.require(total, "<=", call.expect(cos, None, None)[0])
    call.sizes.drop(DEPENDS_ON_DATA)
    kept = cache[2] if call["sliding_window_cache"] else Dim.max(cache[2], total)
    present = Output((batch, shared, kept, cache[3]), element=(past_key or query).element)
    return [output, present, present, (batch, call["num_heads"], length, total)]


def _query_heads(call: Node, query: Value, key: Any, value: Any) -> tuple[Shape, Size]:
    """Return the result's shape and the size of a head. The query may hold the keys and values."""
    batch, length, hidden = call.expect(query, None, None, None)
    heads, shared = call.positive("num_heads"), call.positive("kv_num_heads")
    head = hidden // (heads if key else heads + 2 * shared)
    if key:
        call.expect(value, *call.expect(key, batch, None, None))
    return (batch, length, hidden if key else heads * head), head


@contrib(
    "SparseAttention",
    "query:F key:F? value:F? past_key:F past_value:F (rows:int32 columns:int32 total:int32 "
    "lengths:int32 cos:F? sin:F?) -> F F F; num_heads kv_num_heads sparse_block_size",
    is_partial=True,
)
def _sparse(call: Node, query: Value, key: Any, value: Any, *past: Value) -> list[Any]:
    return [_query_heads(call, query, key, value)[0], *[x.dims for x in past]]


@contrib(
    "GatedDeltaNet",
    "query:F key:F? value:F? starts:int32? (decay:F2? beta:F2?) state:float? (a_log:float? "
    "bias:float? counts:int32? is_active:int32?) -> F float float",
    is_partial=True,
)
def _delta_net(call: Node, query: Value, key: Any, value: Any, starts: Any, state: Any) -> Any:
    *tokens, heads, width = call.shape(value, 3) if value else (*query.shape[:-1], None, None)
    batch = call.size(call.expect(starts, None)[0] - 1) if starts else None
    batch = tokens[0] if batch is None and len(tokens) == 2 else batch
    final = call.expect(state, batch, heads, width, query.shape[-1] if value else None)
    return [(*tokens, *final[1:3]), final, (final[0], None)]


@contrib(
    "CausalConvWithState",
    "x:F weights:F (bias:F? past:F?) -> F F F; dilation=1 ndim=1 channels_last=0 state_window=0 "
    "state_channels_last=-1 state_length=0 input_channels=0",
    is_partial=True,
)
def _causal_conv(call: Node, x: Value, weights: Value) -> list[Any]:
    if call["state_channels_last"] != -1 or call["state_length"] or call["input_channels"]:
        raise NotKnownError  # Only a GPU takes these.
    history = call.size((call.shape(weights, 3)[-1] - 1) * call["dilation"])
    shape = call.shape(x, 3)
    state = (shape[0], history, *shape[2:]) if call["channels_last"] else (*shape[:-1], history)
    return [shape, (*products.state_window(call), *state), None]


@contrib(
    "VarlenCausalConvWithState",
    "x:F (weights:F starts:int32 bias:F?) state:F (counts:int32? deltas:F? mask:F?) -> F F F; "
    "state_update_capacity=0",
    is_partial=True,
)
def _packed_causal_conv(call: Node, x: Value, state: Value) -> list[Shape]:
    tokens, channels = call.expect(x, None, None)
    batch, _, history = call.expect(state, None, channels, None)
    update = batch, call["state_update_capacity"], channels
    return [(tokens, channels), (batch, channels, history), update]
