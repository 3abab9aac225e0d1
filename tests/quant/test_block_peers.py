"""The block formats against torchao, gfloat and gguf."""

import pytest

from typeir import Tensor, quant
from typeir.quant import Quantized, dequantize, quantize

np = pytest.importorskip("numpy")
ml_dtypes = pytest.importorskip("ml_dtypes")

MX = ["mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4"]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((origin, dtype), id=f"{origin}-{dtype}", marks=marks)
        for origin, marks in (("random", ()), ("real", pytest.mark.installs))
        for dtype in ("float32", "bfloat16")
    ],
)
def weights(request):
    """Rounded to bfloat16, many values are ties."""
    origin, dtype = request.param
    if origin == "random":
        rng = np.random.default_rng(0)
        values = rng.standard_normal((24, 128)) * np.exp(rng.uniform(-6, 3, (24, 1)))
    else:
        hub, files = pytest.importorskip("huggingface_hub"), pytest.importorskip("safetensors")
        path = hub.hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
        with files.safe_open(path, "numpy") as model:
            values = model.get_tensor("encoder.layer.0.intermediate.dense.weight")
    return values.astype(dtype)


def ours(weights, name, **how):
    return quantize(weights, Tensor(getattr(quant, name), weights.shape), **how)


def bytes_of(tensor):
    torch = pytest.importorskip("torch")
    return tensor.contiguous().view(torch.uint8).numpy().tobytes()


@pytest.mark.parametrize("scaling", ["floor", "ceil", "rceil", "even"])
@pytest.mark.parametrize("name", MX)
def test_mx_as_torchao(weights, name, scaling):
    torch, mx = map(pytest.importorskip, ("torch", "torchao.prototype.mx_formats.mx_tensor"))
    q = ours(weights, name, scaling=scaling)
    element = q.type.element.element.name.replace("e2m1fn", "e2m1fn_x2")
    dtype = getattr(torch, element, name.removeprefix("mx"))
    x = torch.from_numpy(weights.astype("float32"))
    scales, codes = mx.to_mx(x, dtype, 32, mx.ScaleCalculationMode(scaling))
    assert bytes(q.scales) == bytes_of(scales)
    if name.startswith("mxfp6"):  # torchao does not pack these.
        assert bytes(q.codes) == bytes_of(codes)
    else:
        assert q.tobytes() == bytes_of(codes) + bytes_of(scales)
    assert bytes(dequantize(q)) == bytes_of(mx.to_dtype(codes, scales, dtype, 32, torch.float32))


def test_nvfp4_as_torchao(weights):
    torch, nv = map(pytest.importorskip, ("torch", "torchao.prototype.mx_formats.nvfp4_tensor"))
    x = torch.from_numpy(weights.astype("float32"))
    whole = nv.per_tensor_amax_to_scale(x.abs().max())
    theirs, q = nv.NVFP4Tensor.to_nvfp4(x, per_tensor_scale=whole), ours(weights, "nvfp4")
    assert q.tobytes() == bytes_of(theirs.qdata) + bytes_of(theirs.scale) + whole.numpy().tobytes()
    assert bytes(dequantize(q)) == bytes_of(theirs.dequantize(torch.float32))


@pytest.mark.parametrize("name", [*MX, "mxint8"])
def test_mx_as_gfloat(weights, name):
    gfloat, formats = map(pytest.importorskip, ("gfloat", "gfloat.formats"))
    layout = getattr(formats, f"format_info_{name.replace('fp4', 'fp4_e2m1')}")
    some = weights[:16]
    q, codes, scales, values = ours(some, name), [], [], []
    for block in some.astype("float64").reshape(-1, 32):
        scale = gfloat.compute_scale_amax(layout.etype.emax, block)
        encoded = list(gfloat.encode_block(layout, scale, block / scale))
        scales.append(encoded[0])
        codes += encoded[1:]
        values += gfloat.decode_block(layout, encoded)
    assert (list(q.scales), list(bytes(q.codes)), list(dequantize(q))) == (scales, codes, values)


@pytest.mark.parametrize("name", ["q8_0", "q4_0"])
def test_as_gguf(weights, name):
    gguf = pytest.importorskip("gguf")
    kind = gguf.GGMLQuantizationType[name.upper()]
    theirs, q = gguf.quantize(weights.astype("float32"), kind), ours(weights, name)
    assert q.tobytes() == theirs.tobytes()
    assert Quantized.frombytes(theirs, q.type) == q
    assert bytes(dequantize(q)) == gguf.dequantize(theirs, kind).tobytes()


@pytest.mark.installs
def test_the_chart_is_current():
    chart = pytest.importorskip("docs.quantization_chart")
    is_current = chart.CHART.read_text("utf-8") == chart.current_chart()
    assert is_current, "run python -m docs.quantization_chart"
