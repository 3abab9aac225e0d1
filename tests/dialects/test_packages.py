"""Each table, against its system's own package."""

import json
import re
from pathlib import Path

import pytest

import typeir as ti
from typeir import Float, Tensor, UnsupportedTypeError, Vector, dialects, storage_size
from typeir.dialects import to_numpy, to_torch

np = pytest.importorskip("numpy")
ml_dtypes = pytest.importorskip("ml_dtypes")


def read_or_none(dialect, spelling):
    try:
        return dialect.read(spelling)
    except UnsupportedTypeError:
        return None


def numbers(dialect):
    return [t for t in dialect.types if t in ti.NUMBER_TYPES]


def members(enum):
    return {name: value for name, value in vars(enum).items() if name.isupper()}


@pytest.mark.parametrize("t", dialects.numpy.types, ids=str)
def test_numpy_dtypes(t):
    dtype = to_numpy(t)
    assert dtype == np.dtype(dialects.numpy.spell(t))
    assert dtype.itemsize == storage_size(t)
    for _ in range(2):  # The second time, it is remembered.
        assert dialects.numpy.read(dtype) is dialects.numpy.read(dtype.type) is t
    if isinstance(t, Float):
        assert float(ml_dtypes.finfo(dtype).max) == t.max


@pytest.mark.parametrize("name", [n for n in ml_dtypes.__all__ if re.match(r"u?int|b?float", n)])
def test_every_type_of_ml_dtypes(name):
    t = ti.type_of(np.ones(2, name)).element
    assert (t.name, to_numpy(t)) == (name, np.dtype(name))
    info = (ml_dtypes.finfo if isinstance(t, Float) else ml_dtypes.iinfo)(name)
    assert (t.bits, t.max) == (info.bits, float(info.max))


def test_numpy_s_other_names():
    codes = [*np.typecodes["All"], "b1", "U8", "S4", "V2", "M8", "f16", "c32"]
    codes += [f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)]
    codes += ["f2", "f4", "f8", "c8", "c16"]
    names = [name for name in np.sctypeDict if len(name) > 1]
    ours = {t.name: t for t in dialects.numpy.types}
    prefixed = [order + code for order in ("", *"<>=|") for code in codes]
    for spelling in (*names, *prefixed, bool, int, float, complex, str, np.longlong):
        dtype = np.dtype(spelling)
        expected = ours.get(dtype.name) if dtype.isnative else None
        assert read_or_none(dialects.numpy, spelling) is expected, spelling
        assert read_or_none(dialects.numpy, dtype) is expected, spelling
    for other in (np.dtype("f4,f4"), np.dtype(("f4", 2)), np.floating, type("float32", (), {})):
        assert read_or_none(dialects.numpy, other) is None


def test_an_old_package_lacks_a_type(monkeypatch):
    monkeypatch.delattr(ml_dtypes, "int2")
    with pytest.raises(UnsupportedTypeError, match=r"ml_dtypes .* has no int2"):
        to_numpy(ti.int2)


def test_torch():
    torch = pytest.importorskip("torch")
    for t in dialects.torch.types:
        dtype = to_torch(t)
        assert str(dtype) == f"torch.{dialects.torch.spell(t)}"
        assert dtype.itemsize == storage_size(t, packed=True)
        if isinstance(t, Float):
            assert torch.finfo(dtype).max == t.max
    ours = {f"torch.{t.name}": t for t in ti.NUMBER_TYPES}
    ours |= {f"torch.int{bits}": ti.Int(bits) for bits in range(1, 8)}
    ours |= {f"torch.uint{bits}": ti.UInt(bits) for bits in range(1, 8)}
    ours["torch.float4_e2m1fn_x2"] = Vector(ti.float4_e2m1fn, 2)
    for name, dtype in vars(torch).items():
        if isinstance(dtype, torch.dtype):
            for spelling in (name, dtype, dtype, str(dtype)):
                assert read_or_none(dialects.torch, spelling) is ours.get(str(dtype))
    assert read_or_none(dialects.numpy, torch.float32) is None
    assert read_or_none(dialects.torch, np.dtype("float32")) is None


def test_onnx():
    onnx = pytest.importorskip("onnx")
    codes = set(onnx.TensorProto.DataType.values()) - {onnx.TensorProto.UNDEFINED}
    assert set(map(dialects.onnx.spell, dialects.onnx.types)) == codes
    assert dialects.onnx.read(onnx.TensorProto.STRING) is ti.String()
    for t in numbers(dialects.onnx):
        tensor = onnx.numpy_helper.from_array(np.ones(5, to_numpy(t)))
        assert tensor.data_type == dialects.onnx.spell(t)
        assert len(tensor.raw_data) == storage_size(Tensor(t, (5,)), packed=True)


def test_tflite():
    ours = {
        (t.name if isinstance(t, ti.Number) else str(t)).upper(): dialects.tflite.spell(t)
        for t in dialects.tflite.types
    }
    ours |= {"RESOURCE": 13, "VARIANT": 14}
    # The tflite package stops at the schema of TensorFlow 2.18.
    assert members(pytest.importorskip("tflite").TensorType).items() <= ours.items()
    assert members(pytest.importorskip("ai_edge_litert.schema_py_generated").TensorType) == ours


@pytest.mark.parametrize("t", numbers(dialects.tflite), ids=str)
def test_tflite_s_runtime_agrees_on_sizes(t):
    schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
    runtime = pytest.importorskip("ai_edge_litert.interpreter")
    flatbuffers = pytest.importorskip("flatbuffers")

    def load(size):
        tensor = schema.TensorT(shape=[8], type=dialects.tflite.spell(t), buffer=1)
        graph = schema.SubGraphT(tensors=[tensor], inputs=[], outputs=[0], operators=[])
        buffers = [schema.BufferT(), schema.BufferT(data=[0] * size)]
        model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[graph], buffers=buffers)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        runtime.Interpreter(model_content=bytes(builder.Output()))

    size = storage_size(Tensor(t, (8,)), packed=True)
    load(size)
    with pytest.raises(ValueError, match="bytes"):
        load(size - 1)


def test_safetensors():
    safetensors = pytest.importorskip("safetensors")

    def load(dtype, size):
        entry = {"dtype": dtype, "shape": [8], "data_offsets": [0, size]}
        header = json.dumps({"x": entry}).encode()
        safetensors.deserialize(len(header).to_bytes(8, "little") + header + bytes(size))

    for t in dialects.safetensors.types:
        size = storage_size(Tensor(t, (8,)), packed=True)
        load(dialects.safetensors.spell(t), size)
        with pytest.raises(safetensors.SafetensorError):
            load(dialects.safetensors.spell(t), size + 1)
    with pytest.raises(safetensors.SafetensorError) as caught:
        load("?", 0)
    listed = re.findall(r"`(\w+)`", str(caught.value))
    assert set(map(dialects.safetensors.spell, dialects.safetensors.types)) == set(listed)


def test_what_safetensors_writes_for_torch():
    torch, writer = pytest.importorskip("torch"), pytest.importorskip("safetensors.torch")
    for t in set(dialects.safetensors.types) & set(dialects.torch.types):
        data = writer.save({"x": torch.empty(2, dtype=to_torch(t))})
        header = json.loads(data[8:][: int.from_bytes(data[:8], "little")])
        assert header["x"]["dtype"] == dialects.safetensors.spell(t)


def test_mindspore():
    ms = pytest.importorskip("mindspore")
    typing = ms._c_expression.typing
    theirs = {t: getattr(ms, t.name) for t in ti.NUMBER_TYPES if hasattr(ms, t.name)}
    theirs[ti.int4] = ms.qint4x2
    assert set(theirs) == set(numbers(dialects.mindspore))
    for t, dtype in theirs.items():
        assert ms.dtype.type_size_in_bytes(dtype) == storage_size(t)
    theirs |= {ti.Int(): typing.Int(), ti.String(): typing.String(), ti.Tuple(): typing.Tuple()}
    for t, dtype in theirs.items():
        assert dialects.mindspore.spell(t) == typing.type_to_type_id(dtype)


def test_dlpack_s_header():
    header = Path(pytest.importorskip("torch").__file__).parent / "include/ATen/dlpack.h"
    found = re.findall(r"kDL(\w+) = (\d+)U", header.read_text("utf-8"))
    codes = {name.lower(): int(code) for name, code in found}
    for t in ti.NUMBER_TYPES:
        code = codes.get(t.name, codes[t.name.rstrip("0123456789")] if "_" not in t.name else None)
        assert dialects.dlpack.spell(t) == (code, t.bits, 1)
    for t, code in {ti.Int(24): codes["int"], ti.UInt(1): codes["uint"]}.items():
        for lanes, whole in {1: t, 4: Vector(t, 4)}.items():
            assert dialects.dlpack.spell(whole) == (code, t.bits, lanes)
            assert dialects.dlpack.read((code, t.bits, lanes)) is whole


@pytest.mark.parametrize(
    ("t", "systems"),
    [
        (ti.Int(1), "dlpack mlir numpy torch"),
        (ti.UInt(3), "c dlpack mlir torch"),
        (ti.Int(24), "c dlpack mlir"),
        (Float.of(8, 10), "mlir"),
        (Float.of(5, 3, signed=False, specials="fn"), "numpy"),
        (Float.of(6, 9), ""),
    ],
)
def test_only_the_systems_that_have_a_format_spell_it(t, systems):
    for name, dialect in dialects.DIALECTS.items():
        if name in systems.split():
            assert dialect.read(dialect.spell(t)) is t
        else:
            with pytest.raises(UnsupportedTypeError, match="has no type for"):
                dialect.spell(t)
