"""The layers of a transformer around its attention: embeddings, normalizations and gates."""

from typing import Any

from typeir.passes.onnx._call import DEPENDS_ON_DATA, Node
from typeir.passes.onnx._operators import elementwise, indexing, layers
from typeir.passes.onnx._operators.declaration import partial_if
from typeir.passes.onnx._runtime.declaration import contrib
from typeir.passes.onnx._values import Shape, Value

_NORM = "x:F scale:F2 -> F2 F3; axis=-1 stash_type=1"
_SUMS = "-> F float float F"
_TABLES = "ids:int32 segments:int32? words:T positions:T kinds:T? gamma:T beta:T mask:int32?"
_SCALES = " ".join(
    f"{name}_{part}{'?' * (name == 'kinds')}"
    for part in ("scale:float", "zero:T")
    for name in ("words", "positions", "kinds", "gamma", "beta")
)
_GRAMS = "ids:I (multipliers:I vocabularies:I"
_GRAM_COUNTS = "max_ngram_size n_head_per_ngram pad_id"

for _name, _signature in {
    "BranchwiseRMSNorm": "x:F (scale:F2?) -> F",
    "EngramGate": "key:F (query:F value:F key_scale:F query_scale:F conv_scale:F?) -> F F",
    "HyperConnectionPostMix": "streams:F (block:F mix:F2 stream_mix:F2?) -> F",
    "LinearAttentionGate": "a:F (bias:float scale:float b:F?) -> F F",
    "MRotaryEmbedding": "x:F (positions:int64 cos:F sin:F) -> F; mrope_section[]",
}.items():
    contrib(_name, _signature, is_partial=True)(elementwise.same_shape)
contrib("GatedRMSNorm", "x:F (scale:F) gate:F -> F", is_partial=True)(elementwise.equal_shapes)
contrib("SimplifiedLayerNormalization", _NORM, domain="")(layers.by_layer)


@contrib("SkipLayerNormalization", f"x:F skip:F gamma:F beta:F? bias:F? {_SUMS}")
@contrib("SkipSimplifiedLayerNormalization", f"x:F skip:F gamma:F bias:F? {_SUMS}")
def _skip(call: Node, x: Value, skip: Value, *parameters: Value | None) -> list[Shape]:
    *outer, width = call.expect(x, *[None] * min(max(x.rank, 2), 3))
    if skip.dims is not None:
        call.expect(skip, *[None] * (skip.rank > 2), outer[-1], width)
        call.usual(skip, x.shape, x.shape[-2:], (*[1] * (x.rank - 2), *x.shape[-2:]))
    for parameter in parameters:
        call.expect(parameter, width)
    return [x.shape, (*outer, 1), (*outer, 1), x.shape]


@contrib("EmbedLayerNormalization", f"{_TABLES} places:int32? -> T int32 T")
@contrib("QEmbedLayerNormalization", f"{_TABLES} ({_SCALES}) -> float int32")
def _embed(call: Node, ids: Value, segments: Value | None, *more: Any) -> list[Shape]:
    words, positions, kinds, gamma, beta, mask, places = (*more, None)[:7]
    batch, length = call.expect(mask, *call.expect(segments, *call.expect(ids, None, None)))
    (width,) = call.expect(beta, *call.expect(gamma, None))
    for indices, table in (ids, words), (segments, kinds), (places, positions):
        rows = call.expect(table, None, width)[0] if table else 0
        if indices:
            indexing.check_positions(call, indices, rows, (batch, length))
            lows = indices.known or ([indices.span.low] if indices.span else [])
            # It does not count from the end, as Gather does.
            partial_if(call, not all(low is None or call.proves(low, ">=", 0) for low in lows))
    if places:
        call.usual(places, (batch, length), (1, length))
    else:
        with call.unless_empty([batch]):
            call.require(length, "<=", rows)
    return [(batch, length, width), (batch,), (batch, length, width)]


@contrib("RotaryEmbedding", "x:F positions:int64 cos:F sin:F -> F; num_heads=0")
def _rotary(call: Node, x: Value, positions: Value, cos: Value, sin: Value) -> Shape:
    shape = call.expect(x, *[None] * min(max(x.rank, 3), 4))
    rows, _ = call.expect(sin, *call.expect(cos, None, None))
    if positions.dims not in (None, (), (1,)) and positions.rank != 1:
        call.expect(positions, shape[0], shape[-2])
        indexing.check_positions(call, positions, rows, shape)
    call.sizes.drop(DEPENDS_ON_DATA)
    return shape


@contrib("GatedAdd", "x:F y:F gate:F (weights:F?) -> F", is_partial=True)
def _gated_add(call: Node, x: Value, y: Value, gate: Value) -> Shape:
    call.expect(gate, *call.shape(x, 1)[:-1], None)
    return call.expect(y, *x.shape)


@contrib("HyperConnectionPreMix", "streams:F (mix:F2) -> F; num_branches=0", is_partial=True)
def _mix(call: Node, x: Value) -> Shape:
    if call["num_branches"]:
        return *x.shape[:-1], call.divide(x.shape[-1], call.positive("num_branches"))
    return *call.shape(x, 2)[:-2], x.shape[-1]


@contrib(
    "NGramHashMapping",
    f"{_GRAMS} past:I? offsets:I? end:I? segments:int32?) -> I I; {_GRAM_COUNTS}",
    is_partial=True,
)
@contrib(
    "VarlenNGramHashMapping",
    f"{_GRAMS}) starts:int32 (past:I? offsets:I? end:I? segments:int32? past_segments:int32? "
    f"counts:int32?) -> I I int32 I; {_GRAM_COUNTS} state_update_capacity=0",
    is_partial=True,
)
def _ngrams(call: Node, ids: Value, starts: Value | None = None) -> list[Any]:
    tokens = call.expect(ids, None) if starts else call.expect(ids, None, None)
    batch = call.size(call.expect(starts, None)[0] - 1) if starts else tokens[0]
    history = call["max_ngram_size"] - 1
    hashes = *tokens, history * call["n_head_per_ngram"]
    return [hashes, *[(batch, history)] * 2, (batch, call.get("state_update_capacity"), history)]
