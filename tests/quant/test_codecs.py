"""`quantize`, `dequantize` and `Quantized`: known values, edge cases and bad input."""

import array
import math
import pickle
import struct
from fractions import Fraction

import pytest

import typeir as ti
from typeir import ConversionError, InvalidTypeError, Tensor, float32, int8, quant
from typeir.buffers import TensorView, decode, encode
from typeir.quant import Affine, Blocked, Quantized, dequantize, mxfp4, nvfp4, quantize

BLOCKED = [t for t in vars(quant).values() if isinstance(t, Blocked)]
RULES = ["onnx", "tflite", "xnnpack", "torch"]
PLAIN = Affine(int8, scale=1)


def affine(values, element, rules="onnx", shape=None):
    to = Tensor(element, shape or (len(values),))
    return quantize(array.array("f", values), to, rules=rules)


def block(values, element, **how):
    """Quantize one block that starts with these values."""
    padded = array.array("f", [*values, *[0] * (element.block - len(values))])
    return quantize(padded, Tensor(element, (element.block,)), **how)


def test_onnx_adds_the_zero_point_after_rounding():
    """sonos/tract#2672."""
    q = affine([-127, 128, 0.5], Affine(ti.uint8, scale=1, zero_point=127))
    assert list(q.codes) == [0, 255, 127]


def test_zeros_survive_mxfp4():
    """Odyssey#2418."""
    q = block([], mxfp4)
    assert (list(q.scales), bytes(dequantize(q))) == ([0], bytes(4 * 32))


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("storage", [int8, ti.int16, ti.int32], ids=str)
def test_values_clamp_and_nan_gives_the_zero_point(rules, storage):
    values = [math.nan, math.inf, 3e9, -math.inf, -3e9]
    q = affine(values, Affine(storage, scale=1, zero_point=3), rules)
    assert list(q.codes) == [3, storage.max, storage.max, storage.min, storage.min]
    q = affine(values, Affine(storage, scale=1, range=(-7, 9)), rules)
    assert list(q.codes) == [0, 9, 9, -7, -7]


def test_an_int32_loses_nothing_before_its_zero_point_is_subtracted():
    t = Tensor(Affine(ti.int32, scale=0.5, zero_point=2**30), (1,))
    assert list(dequantize(Quantized(t, array.array("i", [2**30 + 1])))) == [0.5]


def test_an_fma_rounds_once():
    """The sum is so little above a midpoint of float32 that a float64 would round it to that."""
    x, scale, point = 31987.966796875, 63727, 40000
    (reciprocal,) = array.array("f", [1 / scale])
    assert 0 < Fraction(x) * Fraction(reciprocal) - Fraction(0.5 + 2**-9) < 2**-38
    element = Affine(ti.uint16, scale=scale, zero_point=point)
    assert list(affine([x], element, "torch").codes) == [point + 1]


def test_scales_are_chosen_at_run_time():
    rows = [1, -254, math.inf, 0, -0.0, math.nan, 1e-44, 0, 0]
    q = affine(rows, Affine(int8, axis=0), shape=(3, 3))
    assert q.type is Tensor(Affine(int8, scale=[2, 1, 2**-126], axis=0), (3, 3))
    assert list(q.codes) == [0, -127, 127, 0, 0, 0, 0, 0, 0]
    assert affine([14, 1], Affine(int8, range=(-7, 7))).type.element.scale == 2
    assert affine([1], Affine(int8, ti.bfloat16)).type.element.scale == 129 / 2**14
    assert affine([896, 1], Affine(ti.float8_e4m3fn)).type.element.scale == 2
    q = affine([7, 14, 21, 28, 35, 42], Affine(ti.int4, axis=0, block=2), shape=(3, 2))
    assert q.type.element.scale == ((3, 4), (5, 6))
    assert Quantized(Tensor(Affine(int8), (1,)), b"\2", struct.pack("f", 1)).type.element is PLAIN


@pytest.mark.parametrize(
    ("largest", "exponents"),
    [
        (4, [0, 0, 0, 0]),
        (5, [0, 1, 0, 0]),
        (6.5, [0, 1, 1, 0]),
        (7, [0, 1, 1, 1]),
        (7.9999995, [0, 1, 1, 1]),
        (6144.0005, [10, 11, 11, 10]),
        (2**-125, [-127] * 4),
        (3.4e38, [125, 126, 126, 126]),
    ],
)
def test_each_scaling_of_mx(largest, exponents):
    scalings = ["floor", "ceil", " RCeil", "even"]
    assert [block([largest], mxfp4, scaling=s).scales[0] - 127 for s in scalings] == exponents


@pytest.mark.parametrize(
    ("element", "values", "codes"),
    [
        (mxfp4, [4, 0.75, -0.1], [6, 2, 8]),
        (mxfp4, [2**-125], [6]),
        (quant.mxint8, [1.999, -1.999], [127, -128]),
        (quant.q8_0, [18, 9], [127, 64]),
        (quant.q4_0, [48, 27], [0, 4]),
        (quant.q4_0, [8, -8], [0, 15]),
        (quant.q4_0, [-8, 8], [0, 15]),
    ],
)
def test_known_codes(element, values, codes):
    assert list(block(values, element).codes[: len(codes)]) == codes


@pytest.mark.parametrize("special", [math.nan, -math.inf])
@pytest.mark.parametrize("element", BLOCKED, ids=str)
def test_a_special_value_spoils_only_its_block(element, special):
    values = array.array("f", [1, special, *[1] * (2 * element.block - 2)])
    back = dequantize(quantize(values, Tensor(element, (len(values),))))
    assert all(map(math.isnan, back[: element.block]))
    assert list(back[element.block :]) == pytest.approx([1] * element.block, rel=1e-3)


@pytest.mark.parametrize("element", BLOCKED, ids=str)
def test_zeros_stay_zeros(element):
    assert not any(dequantize(block([], element)))
    assert block([1e-44], nvfp4).tensor_scale == block([], nvfp4).tensor_scale == 2**-100


@pytest.mark.parametrize("shape", [(3, 64), (0, 32), (2, 0)])
@pytest.mark.parametrize("element", [*BLOCKED, Affine(ti.Int(3), axis=0)], ids=str)
def test_bytes_and_pickles(element, shape):
    rules = "onnx" if isinstance(element, Affine) else None
    q = quantize(array.array("f", range(math.prod(shape))), Tensor(element, shape), rules=rules)
    assert len(q.tobytes()) == ti.storage_size(q.type, packed=True)
    assert Quantized.frombytes(q.tobytes(), q.type) == pickle.loads(pickle.dumps(q)) == q
    assert len(dequantize(q)) == math.prod(shape)
    assert ti.type_of(q) is q.type
    assert repr(q).startswith("<Quantized Tensor[quant.")


@pytest.mark.parametrize("t", [float32, ti.float16, ti.bfloat16], ids=str)
def test_sources_and_results_of_each_type(t):
    view = TensorView(encode([1.5, -3], t), Tensor(t, (2,)))
    q = quantize(view, Tensor(Affine(int8, scale=0.5), (2,)), rules="ONNX ")
    assert (list(q.codes), decode(dequantize(q, t), t)) == ([3, -6], [1.5, -3])


def test_strided_arrays_and_tensors():
    np, torch = pytest.importorskip("numpy"), pytest.importorskip("torch")
    x = np.arange(6, dtype="float16").reshape(2, 3).T
    for source in (x, torch.from_numpy(x).bfloat16(), x.astype("float32").tobytes()):
        q = quantize(source, Tensor(PLAIN, (3, 2)), rules="torch")
        assert np.array_equal(dequantize(q, out=np.empty((3, 2), "float32")), x)


def test_out_may_be_the_codes_own_memory():
    codes = encode(range(2000), ti.float16)
    q = Quantized(Tensor(Affine(ti.float16, scale=2), (2000,)), codes)
    assert decode(dequantize(q, ti.float16, out=codes), ti.float16) == list(range(0, 4000, 2))


@pytest.mark.parametrize(
    ("element", "how", "cause"),
    [
        (PLAIN, {}, "rules must be onnx, tflite, xnnpack or torch, got None"),
        (PLAIN, {"rules": "onnx", "scaling": "ceil"}, "only the MX formats"),
        (nvfp4, {"scaling": "ceil"}, "only the MX formats"),
        (mxfp4, {"scaling": "up"}, "scaling must be floor, ceil, rceil or even"),
        (mxfp4, {"rules": "onnx"}, "takes no rules"),
        (Affine(ti.float16, scale=1), {"rules": "torch"}, "only the onnx rules take float"),
        (Affine(int8, axis=0, block=2), {"rules": "tflite"}, "only the onnx rules take blocks"),
        (Affine(int8, ti.float64, scale=1), {"rules": "onnx"}, "expressed type"),
        (Affine(int8, ti.float16, scale=1), {"rules": "torch"}, "take scales of 16 bits"),
        (Affine(int8, ti.float16, scale=-1e5), {"rules": "onnx"}, "would be -inf as a float16"),
        (Affine(int8, scale=1e-46), {"rules": "onnx"}, "would be 0.0 as a float32"),
        (Affine(int8, scale=1e39), {"rules": "onnx"}, "would be inf as a float32"),
        (Affine(ti.uint8), {"rules": "onnx"}, "must be signed"),
        (Affine(int8, zero_point=1), {"rules": "onnx"}, "zero point must be 0"),
    ],
)
def test_bad_options(element, how, cause):
    with pytest.raises(ConversionError, match=cause):
        quantize(bytes(128), Tensor(element, (32,)), **how)


@pytest.mark.parametrize("to", [mxfp4, Tensor(mxfp4), Tensor(mxfp4, ("N",)), Tensor(int8, (32,))])
def test_a_bad_type(to):
    with pytest.raises(InvalidTypeError, match="to must be a Tensor of a quantized element"):
        quantize(bytes(128), to)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (bytes(127), "127 bytes, but .* needs exactly 128"),
        (array.array("d", [0] * 32), "holds float64, not float32, float16 or bfloat16"),
        (array.array("H", [0] * 32), "pass a TensorView"),
        ([0.0] * 32, "must be a buffer"),
    ],
)
def test_a_bad_source(source, cause):
    with pytest.raises(ConversionError, match=cause):
        quantize(source, Tensor(mxfp4, (32,)))


@pytest.mark.parametrize(
    ("element", "parts", "cause"),
    [
        (mxfp4, [bytes(31), b"\0"], "codes has 31 bytes"),
        (mxfp4, [bytes(32), b""], "scales has 0 bytes"),
        (mxfp4, [bytes(32)], "needs scales"),
        (mxfp4, [bytes(32), b"\0", 1.0], "has no tensor_scale"),
        *(
            (nvfp4, [bytes(32), b"88", x], "positive, finite")
            for x in (0, math.nan, 1e-50, 10**400, "1")
        ),
        (PLAIN, [bytes(32), bytes(4)], "has its scales"),
        (Affine(int8), [bytes(32)], "lacks its scales"),
    ],
)
def test_bad_parts(element, parts, cause):
    with pytest.raises(ConversionError, match=cause):
        Quantized(Tensor(element, (32,)), *parts)


def test_truncated_bytes():
    with pytest.raises(ConversionError, match=r"17 bytes, but .* needs exactly 18"):
        Quantized.frombytes(bytes(17), Tensor(quant.q4_0, (32,)))


def test_out_is_untouched_after_an_error():
    q, out = block([1], mxfp4), bytearray(b"\xff" * 128)
    resized = block([1], mxfp4)
    resized.scales.pop()
    tiny = Quantized(Tensor(Affine(int8, scale=1e-50), (32,)), bytes(32))
    for arguments, cause in [
        ((q, ti.float16), "out has 128 bytes"),
        ((q, ti.int32), "must be a float"),
        ((q.codes,), "must be a Quantized"),
        ((resized,), "scales has 0 bytes"),
        ((tiny,), "would be 0.0"),
    ]:
        with pytest.raises(ConversionError, match=cause):
            dequantize(*arguments, out=out)
    assert out == b"\xff" * 128
