"""Cases that users reported against other tools. Each name has the tracker and the number."""

import pytest

from tests.passes.onnx import runtime, text
from tests.passes.onnx.graphs import model_of
from typeir import Dim, Tensor, float32
from typeir.passes.onnx import infer

np = pytest.importorskip("numpy")

B, H, N = map(Dim, "BHN")


def ints(**constants):
    return " ".join(f"{name} = Constant<value_ints={items}>()" for name, items in constants.items())


CASES = {
    "onnx#2619": (
        "B,S,8",
        ints(a=[0, 0], b=[2**31 - 1, 1]) + " y = Slice(x, a, b)",
        (B, 1, 8),
    ),
    "onnx#4367": (
        "H",
        ints(a=[0], b=[2**63 - 1], step=[2]) + " y = Slice(x, a, b, a, step)",
        ((H + 1) // 2,),
    ),
    "onnx#7661": (
        "N,H",
        ints(less=[0, 1]) + " s = Shape(x) t = Sub(s, less) y = ConstantOfShape(t)",
        (N, H - 1),
    ),
    "burn-onnx#236": (
        "N",
        "a = Constant<value_int=5>() n = Size(x) k = Constant<value_int=1>() y = Range(a, n, k)",
        (Dim.max(N - 5, 0),),
    ),
}


@pytest.mark.parametrize(("sizes", "body", "shape"), CASES.values(), ids=CASES)
def test_a_shape(sizes, body, shape):
    model = model_of(f"float[{sizes}] x", body)
    result, run = infer(model), runtime.exposed(model)
    assert result.types["y"].shape == shape
    for n in (1, 4, 7):
        x = np.ones([int(size) if size.isdigit() else n for size in sizes.split(",")], "float32")
        assert runtime.disagreements(result, run({"x": x})) == []


def test_onnx_3721_what_follows_from_nonzero_shares_its_size():
    result = infer(model_of("float[N] x", "z = NonZero(x) y = Add(z, z)"))
    assert result.types["y"] is result.types["z"]
    one, count = result.types["y"].shape
    assert (one, len(count.symbols - {"N"})) == (1, 1)
    assert result.sizes.proves(count, "<=", N)


def test_onnxruntime_21194_a_product_with_4_bit_weights():
    body = "y = com.microsoft.MatMulNBits<K=32, N=8, block_size=32>(x, w, scales)"
    model = text.model_of("float[B,S,32] x, uint8[8,1,16] w, float[8] scales", body)
    assert infer(model).types["y"] is Tensor(float32, ("B", "S", 8))


def test_skl2onnx_picks_labels_from_a_vector():
    body = "e = ai.onnx.ml.ArrayFeatureExtractor(#[5,6,7], i); y = Reshape(e, #[-1])"
    model = text.model_of("int64[N] i", body)
    result = infer(model)
    assert result.types["y"].shape == (N,)
    assert runtime.disagreements(result, runtime.exposed(model)({"i": np.ones(4, "int64")})) == []
