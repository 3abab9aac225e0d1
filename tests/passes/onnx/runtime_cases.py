"""Uses of each of onnxruntime's own operators, a line each.

An input is an element type and a shape, and then `=` and its items, if they matter: a constant
unless they use a name. `?` marks one that may be left out, and `_` one that is. After `->` comes
the number of outputs, and `~` if a size of theirs depends on data or on the processor.
"""

import re

import pytest

from typeir import Dim, Tensor, substitute, type_of

np = pytest.importorskip("numpy")
onnx = pytest.importorskip("onnx")

U, S8 = "f[] u8[]", "f[] i8[]"
TABLES = "i32[B,S] i32[B,S]? {0}[9,8] {0}[16,8] {0}[2,8]? {0}[8] {0}[8] i32[B,S]?"
PAST, CACHE = "f[B,2,P,4]? f[B,2,P,4]?", "f[B,1,P,16] f[B,1,P,16]"
GQA = "GroupQueryAttention<num_heads=2,kv_num_heads=1"
HASHES = "<max_ngram_size=3,n_head_per_ngram=2,pad_id=0>"
MICROSOFT = f"""
Gelu f[B,S]
QuickGelu f[B,S]
BiasGelu f[B,S,8] f[8]
FastGelu f[B,S,8] f[8]?
ScaledSiLU f[B,S] f[]?
Trilu f[B,S] i64[]=1?
Inverse f[B,2,2]
NGramRepeatBlock<ngram_size=2> i64[B,S] f[B,9]
MurmurHash3 i32[B,S]
MurmurHash3<positive=0> i32[B,S]
QLinearLeakyRelu u8[B,S] {U}? {U}
QLinearSigmoid i8[B,S] {S8}? {S8}
QLinearSoftmax<opset=13,axis=1> u8[B,S,3] {U} {U}
QLinearAdd u8[B,1,4] {U} u8[S,4] {U} {U}?
QLinearMul i8[B,S] {S8} i8[S] {S8} {S8}?
QLinearWhere b[B,1] u8[S] {U} u8[B,S] {U} {U}
QLinearConcat<axis=1> {U} u8[B,S] {U} u8[B,P] {U}
QuantizeLinear f[B,S] f[] u8[]?
QuantizeLinear<axis=1> f[B,3] f[3] i16[3]
DequantizeLinear i8[B,S] f[] i8[]?
DequantizeLinear<axis=0> u16[3,S] f[3] u16[3]?
GatherND f[B,S,3] i64[P,2]
ExpandDims f[B,S] i32[]=-2
Pad f[B,S] i64[4]=1,0,2,3 f[1]?
Range i32[]=2 i32[]=9 i32[]=3?
Unique f[S] -> 3~!
UnfoldTensor<size=2,step=2,dim=1> f[B,S,3]
DynamicTimeWarping f[S,P] -> 1~
GatherBlockQuantized<block_size=16> u8[9,16] i64[B,S] f[9,2] u8[9,1]?
GatherBlockQuantized<block_size=16,bits=8> u8[9,32] i32[S] h[9,2] u8[9,2]?
GatherPacked<K=32,packed_type=8,output_dtype=1> u8[9,34] i64[B,S]
FusedGemm<activation="Relu",transB=1> f[B,S] f[4,S] f[4]?
QGemm<transA=1> u8[S,B] {U} i8[S,4] f[4] i8[4] i32[4]? f[]? u8[]?
FusedMatMul<transA=1> f[B,S,P] f[S,4]
FusedMatMul<transA=1,transB=1> f[S] f[B,4,S]
FusedMatMul<transBatchA=1,transBatchB=1,transB=1> f[S,B,2,4] f[P,B,2,4]
TransposeMatMul<transB=1> f[B,S,4] f[B,P,4]
MatMulInteger16 i16[B,S] i16[S,4]
DynamicQuantizeMatMul f[B,S,8] i8[8,4] f[4] i8[4]? f[4]?
MatMulIntegerToFloat u8[B,S,8] i8[8,4] f[] f[] u8[]? i8[]? f[4]?
MatMulNBits<K=32,N=8,block_size=16> f[B,S,32] u8[8,2,8] f[8,2] u8[8,1]? _ f[8]=1?
MatMulNBits<K=32,N=8,block_size=16,bits=2> f[S,32] u8[8,2,4] f[8,2] f[8,2]
MatMulNBits<K=40,N=3,block_size=32,bits=8> h[S,40] u8[3,2,32] h[6]
MatMulBnb4<K=32,N=4,block_size=16,quant_type=1> f[B,S,32] u8[64] f[8]
MatMulBnb4<K=32,N=32,block_size=16,quant_type=1,transB=0> f[B,S,32] u8[512] f[64]
CDist f[B,S] f[P,S]
DynamicQuantizeLSTM<hidden_size=2> f[S,B,3] i8[1,3,8] i8[1,2,8] f[1,16]? i32[B]=S? f[1,B,2]? \
f[1,B,2]? f[1,6]? f[1] i8[1] f[1] i8[1] -> 3
DynamicQuantizeLSTM<hidden_size=2,direction="bidirectional"> f[S,B,3] i8[2,3,8] i8[2,2,8] _ _ _ _ \
_ f[2,8] i8[2,8] f[2,8] i8[2,8] -> 3
MoE f[S,8] f[S,2] f[2,16,8] f[2,16]? f[2,8,16] f[2,8]?
QMoE<activation_type="swiglu",swiglu_fusion=1> f[1,S,32] f[S,2] u8[2,64,16] f[2,64] f[2,64]? \
u8[2,32,16] f[2,32] f[2,32]?
MoEGroupRouter<top_k=2> f[B,S,4] f[4]
FusedConv<activation="Relu",strides=[2,1]> f[B,3,S,P] f[4,3,2,1] f[4]? f[B,4,S//2,P]?
QLinearConv<channels_last=1,pads=[1,0,1,0]> u8[B,S,P,3] {U} i8[4,3,3,2] f[4] i8[4] {U} i32[4]?
QLinearConv u8[B,3,S] {U} u8[4,3,2] {U} {U}
NhwcMaxPool<kernel_shape=[2,2],strides=[2,2],ceil_mode=1> u8[B,S,P,3]
QLinearAveragePool<kernel_shape=[2,2],strides=[2,1]> u8[B,3,S,P] {U} {U}
QLinearAveragePool<kernel_shape=[2],channels_last=1> i8[B,S,3] {S8} {S8}
QLinearGlobalAveragePool u8[B,3,S,P] {U} {U}
QLinearGlobalAveragePool<channels_last=1> u8[B,S,P,3] {U} {U}
MaxpoolWithMask<kernel_shape=[2,2]> f[B,3,S,P] i32[B,3,S,P]
GridSample f[B,3,S,P] f[B,P,4,2]
ConvTransposeWithDynamicPads<strides=[2,2]> f[B,3,S,P] f[3,4,3,3] i64[4]=1,0,1,0 f[4]?
CropAndResize f[B,3,S,P] f[P,4] i32[P] i32[2]=2,3
nchwc.Conv<pads=[1,1,1,1]> f[B,16,S,P] f[32,16,3,3] f[32]? f[B,32,S,P]?
nchwc.Conv<group=16> f[B,16,S,P] f[16,1,1,1]
nchwc.Conv<group=2> f[B,32,S,P] f[32,16,1,1]
nchwc.Conv<strides=[2,2]> f[B,3,S,P] f[16,3,1,1]
nchwc.MaxPool<kernel_shape=[2,2],strides=[2,2]> f[B,16,S,P]
nchwc.AveragePool<kernel_shape=[2,2],ceil_mode=1> f[B,16,S,P]
nchwc.GlobalMaxPool f[B,16,S,P]
nchwc.GlobalAveragePool f[B,16,S,P]
nchwc.ReorderInput f[B,16,S,P]
nchwc.ReorderInput<channels_last=1> f[B,S,P,20] -> 1~
nchwc.ReorderOutput<channels=5> f[B,16,S,P]
nchwc.ReorderOutput<channels=5,channels_last=1> f[B,16,S,P]
nchwc.Upsample<scales=[1,1,2,3]> f[B,16,S,P]
SkipLayerNormalization f[B,S,8] f[B,S,8] f[8] f[8]? f[8]? -> 4
SkipLayerNormalization f[B,S,8] f[1,S,8] f[8]
SkipSimplifiedLayerNormalization h[B,S,8] h[S,8] h[8] h[8]? -> 4
SkipSimplifiedLayerNormalization f[S,8] f[S,8] f[8] -> 4
EmbedLayerNormalization {TABLES.format("f")} i32[B,S]? -> 3!
QEmbedLayerNormalization {TABLES.format("u8")} f[] f[] f[]? f[] f[] u8[] u8[] u8[]? u8[] u8[] -> 2!
RotaryEmbedding f[B,S,16] i64[B,S] f[20,4] f[20,4]
RotaryEmbedding f[B,2,S,8] i64[1] f[20,4] f[20,4]
MRotaryEmbedding<mrope_section=[2,1,1]> f[B,2,S,8] i64[3,B,S] f[20,4] f[20,4]
BranchwiseRMSNorm f[B,S,2,4] f[2,4]?
EngramGate f[B,S,2,4] f[B,S,2,4] f[B,S,4] f[2,4] f[2,4] f[2,4] -> 2
HyperConnectionPreMix f[B,S,2,4] f[B,S,2]
HyperConnectionPreMix<num_branches=2> f[S,8] f[S,2]
HyperConnectionPostMix f[B,S,2,4] f[B,S,4] f[B,S,2] f[B,S,2,2]?
GatedAdd f[B,S,4] f[B,S,4] f[B,S,1]
GatedRMSNorm f[B,S,8] f[4] f[B,S,8]
LinearAttentionGate f[B,S,2] f[2] f[2] f[B,S,2] -> 2
NGramHashMapping{HASHES} i64[B,S] i64[3]=3 i64[4]=7 i64[B,2]? i64[4]? i64[]? i32[B,S]? -> 2
VarlenNGramHashMapping{HASHES[:-1]},state_update_capacity=2> i64[S] i64[3]=3 i64[4]=7 i32[2]=0,S \
i64[1,2]? i64[4]? i64[]? i32[S] i32[1,2] i32[1] -> 4
Attention<num_heads=2> f[B,S,6] f[6,24] f[24] i32[B,P+S]? f[2,B,2,P,4]? -> 2!
Attention<num_heads=2,qkv_hidden_sizes=[8,8,4]> f[B,S,6] f[6,20] f[20] i32[B]=S? -> 2
Attention<num_heads=2,unidirectional=1> f[B,S,8] f[8,24] f[24] i32[B,S,S]? _ f[B,1,S,S]?
QAttention<num_heads=2> u8[B,S,6] i8[6,24] f[24] f[] f[24] i32[B,P+S]? u8[]? i8[24]? \
f[2,B,2,P,4]? -> 2!
MultiHeadAttention<num_heads=2> f[B,S,8] f[B,S,8] f[B,S,8] f[24]? i32[B,P+S]? f[1,2,S,P+S]? \
{PAST} -> 4!
MultiHeadAttention<num_heads=2> f[B,S,8] f[B,P,8] f[B,P,6] f[22]? i32[B]=P?
MultiHeadAttention<num_heads=2> f[B,S,8] f[B,2,P,4] f[B,2,P,4]
MultiHeadAttention<num_heads=2> f[B,1,8] f[B,1,8] f[B,1,8] _ _ _ f[B,2,P,4] f[B,2,P,4] i32[1]=1 \
i32[B,1,P] -> 4!
DecoderMaskedMultiHeadAttention<num_heads=2,past_present_share_buffer=1> f[B,1,8] f[B,1,8] \
f[B,1,8] _ _ f[B,2,P,4] f[B,2,P,4] i32[1]=1 -> 3!
{GQA}> f[1,S,32] f[1,S,16] f[1,S,16] f[1,1,P,16] f[1,1,P,16] i32[1]=P+S-1 i32[]=P+S -> 3~!
{GQA},do_rotary=1> f[B,1,64] _ _ {CACHE} i32[B]=1 i32[]=2 f[20,8] f[20,8] i64[B,1]? -> 3!
{GQA},qk_output=1> f[B,3,32] f[B,3,16] f[B,3,16] _ _ i32[B]=2 i32[]=3 _ _ _ f[B,1,3,3]? f[2]? -> 4!
{GQA},sliding_window_cache=1,local_window_size=2> f[B,1,64] _ _ f[B,1,2,16] f[B,1,2,16] i32[B]=8 \
i32[]=9 -> 3!
{GQA},kv_cache_bit_width=4,k_quant_type="PER_TENSOR",v_quant_type="PER_TENSOR"> f[B,1,64] _ _ \
u8[B,1,P,8] u8[B,1,P,8] i32[B]=1 i32[]=2 _ _ _ _ _ f[1] f[1] -> 3!
{GQA},do_rotary=1> f[B,2,64] _ _ {CACHE} i32[B]=1 i32[]=4 f[20,8] f[20,8] _ _ _ _ _ _ _ \
i32[B]=1 -> 3!
LinearAttention<q_num_heads=4,kv_num_heads=2> f[B,S,16] f[B,S,8] f[B,S,6] f[B,2,4,3]? f[B,S,2] \
f[B,S,2] -> 2!
LinearAttention<q_num_heads=1,kv_num_heads=2,update_rule="linear"> f[B,S,4] f[B,S,4] f[B,S,6] -> 2!
GatedDeltaNet f[B,S,1,4] f[B,S,1,4] f[B,S,2,3] _ f[B,S,2] f[B,S,2] f[B,2,3,4] -> 2
GatedDeltaNet f[S,1,4] f[S,1,4] f[S,2,3] i32[2]=0,S f[S,2] f[S,2] f[1,2,3,4]? -> 2
GatedDeltaNet f[S,14] _ _ i32[2]=0,S f[S,2] f[S,2] f[1,2,3,4] -> 2
CausalConvWithState<dilation=2> f[B,4,S] f[4,1,3] f[4]? f[B,4,4]? -> 2!
CausalConvWithState<channels_last=1> f[B,S,4] f[4,1,3] f[4]? f[B,2,4]? -> 2!
VarlenCausalConvWithState<state_update_capacity=2> f[S,4] f[4,1,3] i32[2]=0,S f[4]? f[1,4,2] \
i32[1] -> 3!
"""
# These are run with each cache as its own result.
IN_PLACE = f"""
{GQA}> f[B,1,32] f[B,1,16] f[B,1,16] f[B,1,P+9,16] f[B,1,P+9,16] i32[B]=4 i32[]=5 -> 3!
SparseAttention<num_heads=2,kv_num_heads=1,sparse_block_size=16> f[B,1,32] f[B,1,16] f[B,1,16] \
f[B,1,32,16] f[B,1,32,16] i32[1,3]=0,1,3 i32[1,3]=0,0,1 i32[]=1 i32[B]=1 -> 3!
"""
STANDARD = """
SimplifiedLayerNormalization<axis=1> f[B,S,8] f[S,8] -> 2
SimplifiedLayerNormalization h[B,S,8] h[8] -> 2
Affine f[B,S]
ParametricSoftplus<alpha=1.0,beta=1.0> f[B,S]
ScaledTanh<alpha=1.0,beta=1.0> f[B,S]
Scale f[B,S]
ImageScaler<bias=[1.0,2.0]> f[B,2,S,P]
Crop<border=[1,0,0,1]> f[B,2,S,P]
Crop<border=[0,0,0,0],scale=[2,1]> f[B,2,S,P]
DynamicSlice f[B,S] i64[1]=0 i64[1]=-1 i64[1]=1?
MemcpyFromHost f[B,S]
MemcpyToHost f[B,S]
"""
SIZES = {"B": 2, "S": 3, "P": 4}, {"B": 3, "S": 8, "P": 5}
_DTYPES = {"f": "float32", "h": "float16", "b": "bool"}
_INPUT = re.compile(r"(\w+)\[(.*?)\](?:=([^?]*))?(\??)")


class Case:
    """One line. After the number of outputs, `!` says that a run needs them all."""

    def __init__(self, line, domain):
        self.line, (call, _, outputs) = line, line.partition(" -> ")
        self.head, *self.words = call.split()
        *inner, self.name = self.head.partition("<")[0].split(".")
        self.domain = ".".join(filter(None, [domain, *inner]))
        self.outputs, self.is_exact = int(outputs.strip("~!") or 1), "~" not in outputs
        self.needs_outputs = "!" in outputs

    def forms(self):
        """Yield the inputs and the number of outputs: with all that is optional, and with none."""
        yield self.words, self.outputs
        least = ["_" if word.endswith("?") else word for word in self.words]
        while least[-1] == "_":
            least.pop()
        if least != self.words or not (self.outputs == 1 or self.needs_outputs):
            yield least, self.outputs if self.needs_outputs else 1

    def model(self, words, count):
        """Return a model that declares no shapes, and the type and the items of each input."""
        names = ["" if word == "_" else f"x{n}" for n, word in enumerate(words)]
        node = onnx.parser.parse_node(f"y = {self.head.removeprefix('nchwc.')}()")
        node.domain, node.input[:] = self.domain, names
        node.output[:] = [f"y{n}" for n in range(count)]
        graph, inputs = onnx.GraphProto(name="g", node=[node]), {}
        for name, word in zip(names, words, strict=True):
            if not name:
                continue
            kind, sizes, items, _ = _INPUT.fullmatch(word).groups()
            dtype = np.dtype(_DTYPES.get(kind) or f"{kind[0]}{int(kind[1:]) // 8}")
            t = Tensor(type_of(np.ones(1, dtype)).element, _sizes(sizes))
            spec = t, dtype, _sizes(items or "")
            if items and not re.search("[A-Z]", word):
                graph.initializer.append(onnx.numpy_helper.from_array(array(*spec, {}), name))
            else:
                code = onnx.helper.np_dtype_to_tensor_dtype(dtype)
                graph.input.append(onnx.helper.make_tensor_value_info(name, code, None))
                inputs[name] = spec
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in node.output)
        if self.name == "MultiHeadAttention":  # onnxruntime infers no type for its last output.
            graph.output[-1].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
        opsets = {"": 21 if self.domain else 9} | ({self.domain: 1} if self.domain else {})
        imports = [onnx.helper.make_opsetid(*pair) for pair in opsets.items()]
        return onnx.helper.make_model(graph, opset_imports=imports, ir_version=10), inputs


def _sizes(text):
    parts = filter(None, text.split(","))
    return [int(part) if part.lstrip("-").isdigit() else Dim.parse(part) for part in parts]


def array(t, dtype, items, values):
    shape = substitute(t, values).shape
    if dtype.kind == "f":
        return np.random.default_rng(0).uniform(0.1, 1, shape).astype(dtype)
    items = [n if isinstance(n, int) else n.evaluate(values) for n in items]
    return np.resize(np.array(items or [0], dtype), shape)


IN_PLACE_CASES = [Case(line, "com.microsoft") for line in IN_PLACE.strip().splitlines()]
CASES = [
    Case(line, domain)
    for text, domain in [(MICROSOFT, "com.microsoft"), (STANDARD, "")]
    for line in text.strip().splitlines()
]
