"""Live NumPy, ml_dtypes and PyTorch: their results, their arrays, and their effect on the FPU."""

import itertools

import pytest

from tests.buffers.oracle import BITS, FLOATS, INTEGERS, SCALE, expected
from tests.buffers.samples import TYPES, hard_codes, to_bytes
from typeir import (
    ConversionError,
    bool_,
    complex64,
    complex128,
    dialects,
    float16,
    float32,
    float64,
    int32,
)
from typeir.buffers import convert, decode, encode, pack

np = pytest.importorskip("numpy")
ml_dtypes = pytest.importorskip("ml_dtypes")

NUMPY_NAMES = [name for name in TYPES if hasattr(np, name)]
FLOAT_PAIRS = list(itertools.permutations(["float64", "float32", "float16", "bfloat16"], 2))
ML_NAMES = [name for name in BITS if name not in NUMPY_NAMES]


def random_bits(dtype, count):
    return np.frombuffer(np.random.default_rng(0).bytes(count * np.dtype(dtype).itemsize), dtype)


def check_like_astype(source, target):
    from_type, to_type = TYPES[source.dtype.name], TYPES[np.dtype(target).name]
    with np.errstate(all="ignore"):
        source = source[source == source]  # Peers keep NaN payloads.
        theirs = source.astype(target)
    ours = convert(source.view("uint8"), from_type, to_type)
    np.testing.assert_array_equal(np.frombuffer(ours, "uint8"), theirs.view("uint8"), f"{target}")


@pytest.mark.parametrize("source", NUMPY_NAMES)
def test_numpy_agrees_wherever_it_defines_the_cast(source):
    ordinary = np.random.default_rng(0).uniform(0, 127, 1024).astype(source)
    for target in NUMPY_NAMES:
        if "complex" in source and target != "bool" and "complex" not in target:
            continue
        check_like_astype(ordinary, target)
        if source != "bool" and not (source in FLOATS and target in INTEGERS):
            check_like_astype(random_bits(source, 300), target)


def test_numpy_agrees_on_every_half_and_every_tie_between_two():
    halves = np.arange(0x7C01, dtype="uint16").view("float16")
    check_like_astype(halves, "float32")
    ties = (halves[:-1].astype("float32") + halves[1:]) / 2
    check_like_astype(
        np.concatenate([np.nextafter(ties, 0), -ties, np.nextafter(ties, np.inf)]), "float16"
    )


def listed_differences(values, target):
    """Where docs/buffers.md says that ml_dtypes or NumPy differs."""
    if target in INTEGERS:
        low, high = INTEGERS[target]
        return ~((low - 1 < values) & (values < high + 1))
    return np.isnan(values) & (target in FLOATS)


@pytest.mark.parametrize("target", BITS)
@pytest.mark.parametrize("source", ["float16", "bfloat16", "int16", "uint16"])
def test_ml_dtypes_agrees_on_every_value_of_16_bits(source, target):
    given = np.arange(2**16, dtype="uint16").view(source)
    with np.errstate(all="ignore"):
        values, theirs = given.astype("float64"), given.astype(target)
    ours = convert(given, TYPES[source], TYPES[target], out=np.empty_like(theirs))
    codes = f"u{ours.itemsize}"
    differs = ours.view(codes) != theirs.view(codes)
    if target in FLOATS and FLOATS[target].nan:  # NaN it is, whatever the payload.
        np.testing.assert_array_equal(ours != ours, theirs != theirs)
    if source in FLOATS:
        differs &= ~listed_differences(values, target)
    assert values[differs].tolist() == []


@pytest.mark.parametrize("name", ML_NAMES)
def test_an_ml_dtypes_array_as_source_and_as_out(name):
    values = np.array([[1, 1, 1], [0, 1, 1]] if name != SCALE else [[1, 2, 4], [8, 16, 32]])
    array, t = values.astype(name), TYPES[name]
    assert decode(array, t) == values.ravel().tolist()
    assert decode(array.T, t) == values.T.ravel().tolist()
    assert decode(array[0, 0], t) == [1]
    assert pack(array, t) == pack(array.tobytes(), t)
    for overflow in ("default", "error"):
        out = np.zeros((2, 3), name)
        assert convert(values.astype("int32"), int32, t, out=out, overflow=overflow) is out
        assert out.tobytes() == array.tobytes()


def test_an_ml_dtypes_array_is_taken_only_as_its_own_type():
    arrays, out = {name: np.ones(2, name) for name in ML_NAMES}, np.zeros(2, "float32")
    for name, array in arrays.items():
        convert(array, TYPES[name], float32, out=out)
    for held, claimed in itertools.permutations(ML_NAMES, 2):
        with pytest.raises(ConversionError, match=f"source holds {held}, not {claimed}"):
            convert(arrays[held], TYPES[claimed], float32, out=out)
        with pytest.raises(ConversionError, match=f"out holds {held}, not {claimed}"):
            convert(out, float32, TYPES[claimed], out=arrays[held])


@pytest.mark.parametrize("name", ["float32", "bfloat16"])
def test_a_swapped_array_is_refused(name):
    swapped = np.ones(2, name).view(np.dtype(name).newbyteorder())
    with pytest.raises(ConversionError, match="swap its bytes"):
        convert(swapped, TYPES[name], float64, out=np.zeros(2))


def test_a_read_only_array_is_no_out():
    out = np.zeros(1, "bfloat16")
    out.flags.writeable = False
    with pytest.raises(ConversionError, match="out is read-only"):
        convert(np.ones(1), float64, TYPES["bfloat16"], out=out)


@pytest.mark.parametrize(
    "source",
    [
        np.arange(12, dtype="int32").reshape(3, 4).T,
        np.arange(24, dtype="int32").reshape(2, 3, 4)[::-1, 1:, ::2],
        np.broadcast_to(np.int32(7), (2, 3)),
        np.zeros((2, 0, 3), "int32"),
        np.int32(5),
    ],
    ids=["transposed", "sliced", "broadcast", "empty", "scalar"],
)
def test_an_array_is_read_in_c_order(source):
    assert convert(source, int32, float64).tolist() == source.ravel().tolist()


@pytest.mark.parametrize(("from_type", "to_type"), [(bool_, float16), (float16, bool_)], ids=str)
def test_arrays_of_formats_that_array_lacks(from_type, to_type):
    out = np.ones((1, 2), to_type.name)
    assert convert(np.array([0, 1], from_type.name), from_type, to_type, out=out) is out
    assert out.tolist() == [[0, 1]]


def test_complex_arrays():
    out = convert(np.array([1 + 2j]), complex128, complex64, out=np.zeros(1, "complex64"))
    assert decode(out, complex64) == [1 + 2j]
    with pytest.raises(ConversionError, match="holds complex64, not float32"):
        decode(out, float32)


def test_a_fortran_ordered_out_is_refused():
    with pytest.raises(ConversionError, match="C-contiguous"):
        convert(bytes(16), int32, float32, out=np.zeros((2, 2), "float32", order="F"))


def test_encode_takes_numpy_scalars():
    values = [np.float32(0.1), np.uint64(2**64 - 1), np.complex64(2j), np.float16("-inf")]
    assert decode(encode(values, complex64), complex64) == np.array(values, "complex64").tolist()


def test_encode_takes_scalars_that_are_no_numbers_to_python():
    assert encode([np.True_, ml_dtypes.bfloat16(1.5), np.array(3)], float32).tolist() == [1, 1.5, 3]
    for values in (np.array(1.0), [np.timedelta64(5, "s")]):
        with pytest.raises(ConversionError, match=r"an iterable of numbers|not a number"):
            encode(values, float32)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 60, reason="a long double is a double here")
def test_encode_rounds_a_long_double_once():
    assert encode([np.longdouble(1 + 2**-24) + 2**-60], float32).tolist() == [1 + 2**-23]


@pytest.mark.parametrize(("source", "target"), FLOAT_PAIRS)
def test_flush_to_zero_changes_nothing(source, target):
    torch = pytest.importorskip("torch")
    codes = hard_codes(source, target)
    results = [to_bytes([expected(code, source, target).default], target) for code in codes]
    smallest = float("5e-324")
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush subnormals")
    try:
        ours = [convert(to_bytes([code], source), TYPES[source], TYPES[target]) for code in codes]
        still_flushing = smallest * 2 == 0
    finally:
        torch.set_flush_denormal(False)
    assert list(map(bytes, ours)) == results
    assert still_flushing


@pytest.mark.parametrize(
    "name",
    ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"],
)
def test_the_options_that_match_the_cast_of_onnx(name):
    helper, reference = pytest.importorskip("onnx.helper"), pytest.importorskip("onnx.reference")
    t, x = TYPES[name], np.array([0, 0.3, 1.1, 5, 465, 1e5, 3e38], "float32")
    cast = helper.make_node("Cast", ["x"], ["y"], to=dialects.onnx.spell(t))
    (theirs,) = reference.ReferenceEvaluator(cast).run(None, {"x": x})
    rounding = "toward_positive" if name == "float8_e8m0fnu" else None
    ours = convert(x, float32, t, rounding=rounding, overflow="saturate")
    assert ours.tobytes() == theirs.tobytes()


@pytest.mark.filterwarnings("ignore:invalid value")
def test_where_the_docs_say_that_peers_differ():
    if ml_dtypes.__version__.startswith("0.7."):
        assert np.array([9.0], "float32").astype(ml_dtypes.int4).tolist() == [0]
    torch = pytest.importorskip("torch")
    assert torch.tensor([-4.0, 0.0]).to(torch.float8_e8m0fnu).double().tolist() == [4, 2.0**-127]
