"""Each of the rules against its live system, near ties, where alone the systems differ."""

import attrs
import pytest

import typeir as ti
from typeir import Tensor, int8, uint8
from typeir.quant import Affine, Quantized, dequantize, quantize

np = pytest.importorskip("numpy")
peers = pytest.importorskip("tests.quant.peers")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 8
SHAPE = (ROWS, 7 * 128)


def near_ties(storage, seed):
    """Return a scale and a zero point for each row, and values within 3 ulp of that row's ties."""
    rng = np.random.default_rng(seed)
    scales = np.exp(rng.uniform(-6, 3, ROWS)).astype("float32")
    low, high = max(storage.min, -(2**15)), min(storage.max, 2**16)
    points = rng.integers(low // 2, high // 2 + 1, ROWS)
    codes = rng.integers(low - 2, high + 2, (ROWS, 128))
    ties = ((codes - points[:, None] + 0.5) * scales[:, None]).astype("float32")
    values = ties.view("int32")[..., None] + np.arange(-3, 4, dtype="int32")
    return scales, points, values.view("float32").reshape(SHAPE)


def cases(storage):
    """Yield types with values: with one scale, one for each row, and one for each column."""
    scales, points, values = near_ties(storage, storage.bits)
    for scale, point, row in zip(scales, points, values, strict=True):
        yield Affine(storage, scale=scale, zero_point=point), row
    yield Affine(storage, scale=scales, zero_point=points, axis=0), values
    yield Affine(storage, scale=scales, zero_point=points, axis=1), values.T.copy()


def live(rules, t, x):
    if rules == "onnx":
        pytest.importorskip("onnxruntime")
        return peers.onnxruntime(t)(x)
    if rules == "torch":
        tensor = pytest.importorskip("torch").from_numpy(x)
        return peers.torch(t)(tensor).int_repr().numpy()
    pytest.importorskip("ai_edge_litert")
    return peers.litert(t, x.shape, "AUTO" if rules == "xnnpack" else "BUILTIN_REF")(x)


def differences(rules, t, x, theirs):
    codes = quantize(x, Tensor(t, x.shape), rules=rules).codes
    return np.count_nonzero(np.frombuffer(codes, theirs.dtype) != theirs.ravel())


@pytest.mark.parametrize(
    ("rules", "storage"),
    [
        *((rules, t) for rules in ("onnx", "tflite", "xnnpack", "torch") for t in (int8, uint8)),
        *(("onnx", ti.int16), ("onnx", ti.uint16), ("tflite", ti.int16), ("torch", ti.int32)),
    ],
    ids=str,
)
def test_the_codes_of_each_system(rules, storage):
    missed_by_others = dict.fromkeys({"onnx", "tflite", "xnnpack", "torch"} - {rules}, 0)
    for t, x in cases(storage):
        theirs = live(rules, t, x)
        assert differences(rules, t, x, theirs) == 0, t
        for other in missed_by_others:
            missed_by_others[other] += differences(other, t, x, theirs)
    assert all(missed_by_others.values())


@pytest.mark.parametrize(("storage", "name"), [(ti.uint4, "quint4x2"), (ti.uint2, "quint2x4")])
def test_pytorch_s_packed_types(storage, name):
    torch = pytest.importorskip("torch")
    for t, x in list(cases(storage))[:ROWS]:
        arguments = torch.from_numpy(x), t.scale, t.zero_point, getattr(torch, name)
        theirs = torch.quantize_per_tensor(*arguments).int_repr().numpy().tobytes()
        assert quantize(x, Tensor(t, x.shape), rules="torch").tobytes() == theirs


@pytest.mark.parametrize("axis", [0, 1])
def test_blocks_and_dequantizing_as_onnxruntime(axis):
    pytest.importorskip("onnxruntime")
    scales, points, values = near_ties(int8, axis)
    # Each block of 32 has the ties of one row, and the last block is short.
    x = values.reshape(ROWS, -1, 32).swapaxes(0, 1).reshape(-1, ROWS * 32)[:, :-5]
    tables = (np.tile(table, (len(x), 1)) for table in (scales, points))
    x, scales, points = ((a if axis else a.T).copy() for a in (x, *tables))
    t = Affine(int8, scale=scales, zero_point=points, axis=axis, block=32)
    q, theirs = quantize(x, Tensor(t, x.shape), rules="onnx"), peers.onnxruntime(t)(x)
    assert bytes(q.codes) == theirs.tobytes()
    assert bytes(dequantize(q)) == peers.onnxruntime(t, "DequantizeLinear")(theirs).tobytes()


@pytest.mark.parametrize(
    "storage", ["int4", "uint4", "float8_e4m3fn", "float8_e5m2fnuz", "float4_e2m1fn"]
)
def test_narrow_storage_as_onnx_s_reference(storage):
    pytest.importorskip("onnx")
    scales, _, values = near_ties(int8, 0)
    t = Affine(getattr(ti, storage), scale=scales, axis=0)
    for x in (values, values / 16, values * 8):
        ours = quantize(x, Tensor(t, SHAPE), rules="onnx")
        assert bytes(ours.codes) == peers.onnx_reference(t)(x).tobytes()


@pytest.mark.parametrize("storage", [int8, ti.uint16], ids=str)
def test_float16_divides_in_float16_as_onnxruntime_does(storage):
    pytest.importorskip("onnxruntime")
    for single, x in cases(storage):
        t, x = attrs.evolve(single, expressed=ti.float16), x.clip(-6e4, 6e4)
        theirs = peers.onnxruntime(t)(x.astype("float16"))
        assert differences("onnx", single, x.astype("float16"), theirs)
        for source in (x, x.astype("float16")):
            q = quantize(source, Tensor(t, x.shape), rules="onnx")
            assert bytes(q.codes) == theirs.tobytes()
        values = peers.onnxruntime(t, "DequantizeLinear")(theirs)
        assert bytes(dequantize(q, ti.float16)) == values.tobytes()


def test_bfloat16_divides_as_onnx_s_reference():
    pytest.importorskip("onnx")
    scales, points, x = near_ties(int8, 0)
    t, x = Affine(int8, ti.bfloat16, scale=scales, zero_point=points, axis=0), x.astype("bfloat16")
    assert differences("onnx", t, x, peers.onnx_reference(t)(x)) == 0


def test_the_scales_of_onnxruntime_s_symmetric_int4_quantizer():
    capi = pytest.importorskip("onnxruntime.capi._pybind_state")
    weights = np.random.default_rng(0).standard_normal((64, 4), "float32")
    weights[:32, 0] = 0
    packed, scales = np.zeros(128, "uint8"), np.zeros((2, 4), "float32")
    capi.quantize_qdq_matmul_4bits(packed, weights, scales, np.zeros(4, "uint8"), 32, 4, 64, True)
    assert (str(scales[0, 0]), scales.min() < 0 < scales.max()) == ("-0.0", True)
    t = Tensor(Affine(ti.int4, scale=scales, axis=0, block=32), weights.shape)
    q = quantize(weights, t, rules="onnx")
    assert q == Quantized.frombytes(packed, t)
    wide = attrs.evolve(t.element, storage=int8)
    codes = np.int8(ti.buffers.decode(q.codes, ti.int4)).reshape(weights.shape)
    assert bytes(dequantize(q)) == peers.onnxruntime(wide, "DequantizeLinear")(codes).tobytes()


def test_negative_scales_as_onnxruntime():
    pytest.importorskip("onnxruntime")
    for t, x in cases(uint8):
        t = attrs.evolve(t, scale=-np.asarray(t.scale))
        assert differences("onnx", t, x, peers.onnxruntime(t)(x)) == 0


def test_dequantizing_as_pytorch():
    torch = pytest.importorskip("torch")
    for t, x in cases(uint8):
        theirs = peers.torch(t)(torch.from_numpy(x))
        q = quantize(x, ti.type_of(theirs), rules="torch")
        assert bytes(dequantize(q)) == theirs.dequantize().numpy().tobytes()
