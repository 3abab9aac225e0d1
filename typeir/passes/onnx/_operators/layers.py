"""Normalizations, recurrent layers and optimizers."""

from typing import Any

from typeir import dialects
from typeir.passes.onnx._call import DEPENDS_ON_DATA, Node
from typeir.passes.onnx._operators.declaration import partial_if, rule
from typeir.passes.onnx._values import Output, Shape, Value


@rule("BatchNormalization InstanceNormalization", needs_items=True)
def _by_channel(call: Node, x: Value, *parameters: Value) -> list[Shape | None]:
    channels = parameters[0].dims
    if x.dims is not None:
        partial_if(call, call.name == "InstanceNormalization" and x.rank < 3)
        channels = call.shape(x, 1)[1 : 2 if call.get("spatial", 1) else None] or (1,)
        for parameter in parameters:
            call.expect(parameter, *channels)
    return [x.dims, *[channels] * 4]


@rule("GroupNormalization", is_partial=True)
def _by_group(call: Node, x: Value, *parameters: Value) -> Shape:
    call.divide(call.shape(x, 2)[1], call.positive("num_groups"))
    return x.shape


@rule("LayerNormalization RMSNormalization")
def by_layer(call: Node, x: Value, *parameters: Value | None) -> list[Any]:
    kept = None
    if x.dims is not None:
        axis = call.axis(x)
        kept = *x.dims[:axis], *[1] * (x.rank - axis)
        for size in x.dims[axis:]:
            call.require(size, ">=", 1)
        for parameter in parameters:
            call.stretch(parameter, x.dims)
    # Without the statistics among its results, a runtime takes any `stash_type`.
    stashed = dialects.onnx.read(call["stash_type"]) if call.outputs > 1 else None
    return [x.dims, *[Output(kept, element=stashed)] * 2]


@rule("GRU LSTM RNN", takes=range(8), needs_items=True)
def recurrent(call: Node, *inputs: Value | None) -> list[Shape]:
    x, weights, recurrence, bias, lengths, *states, peepholes = inputs
    gates = {"RNN": 1, "GRU": 3}.get(call.name, 4)
    directions = 2 if call["direction"] == "bidirectional" else 1
    is_batch_first = call.get("layout")
    length, batch, features = call.expect(x, None, None, None)
    length, batch = (batch, length) if is_batch_first else (length, batch)
    hidden = call.expect(recurrence, directions, None, call.get("hidden_size"))[2]
    call.expect(weights, directions, gates * hidden, features)
    call.expect(recurrence, None, gates * hidden, None)
    call.expect(bias, directions, 2 * gates * hidden)
    call.expect(peepholes, directions, 3 * hidden)
    if lengths:
        call.expect(lengths, batch)
        call.sizes.drop(DEPENDS_ON_DATA)
    state = (batch, directions, hidden) if is_batch_first else (directions, batch, hidden)
    for initial in states:
        call.expect(initial, *state)
    return [(batch, length, *state[1:]) if is_batch_first else (length, *state), state, state]


@rule("Adagrad Adam Momentum", domain="ai.onnx.preview.training", is_partial=True)
def _optimizer(call: Node, rate: Value, step: Value, *tensors: Value) -> list[Value]:
    count = len(tensors) - call.outputs  # All are updated but the gradients.
    return [Value(x.type) for x in (*tensors[:count], *tensors[2 * count :])]
