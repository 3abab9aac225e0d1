"""The C module itself: the loops of each instruction set, and its own guards."""

import array
import itertools
import threading
from pathlib import Path

import pytest

from tests.buffers.kernels import (
    awkward_data,
    each_set,
    exact_results,
    kernel_for,
    native,
    results_of,
)
from tests.buffers.oracle import BITS, FLOATS, MODES, expected
from tests.buffers.samples import (
    NAMED_PAIRS,
    TYPES,
    hard_codes,
    item_size,
    random_bytes,
    to_bytes,
    to_codes,
)
from typeir._formats.rounding import Rounding
from typeir.buffers._storage import encoding_of

FLOAT16, FLOAT32 = encoding_of(TYPES["float16"]), encoding_of(TYPES["float32"])
GUARD = b"\xaa" * 64
GROUP = 64  # The values that a loop takes at a time: a whole number of vectors of any set.
# Between them, they take every loop that is written by hand, and every kind of stage.
PAIRS = [
    *NAMED_PAIRS.values(),
    *[("float32", to) for to in ("bfloat16", "float8_e4m3fn", "float8_e8m0fnu", "int8", "bool")],
    *[(source, "float32") for source in ("bfloat16", "float8_e4m3fn", "int8", "int64")],
    ("bfloat16", "float4_e2m1fn"),
    ("float8_e5m2", "float64"),
    ("uint64", "float16"),
    ("float16", "bfloat16"),
    ("float64", "float16"),
    ("float64", "float6_e2m3fn"),
    ("float32", "uint64"),
    ("float64", "int32"),
    ("int4", "int8"),
]
each_pair = pytest.mark.parametrize(("source", "target"), PAIRS)


def default_kernel(source, target, instruction_set):
    rounding = Rounding.NEAREST_EVEN if target in FLOATS else Rounding.TOWARD_ZERO
    kernel = kernel_for(source, target, rounding, instruction_set=instruction_set)
    assert kernel.instruction_set == instruction_set
    return kernel


def hard_case(source, target):
    codes = hard_codes(source, target)
    results = [expected(code, source, target).default for code in codes]
    return to_bytes(codes, source), to_bytes(results, target)


def check_between_guards(kernel, data, result, offset):
    memory = bytearray(GUARD[:offset] + b"\x55" * len(result) + GUARD)
    source, out = memoryview(bytes(offset) + data)[offset:], memoryview(memory)[offset:]
    assert kernel.try_convert(source, out[: len(result)], -1)
    is_right = memory == GUARD[:offset] + result + GUARD  # pytest would diff megabytes.
    assert is_right, f"{len(data)} bytes at offset {offset}"


@pytest.mark.parametrize("source", BITS)
def test_the_exact_kernel_agrees_with_the_oracle(source):
    for target, mode in zip(BITS, itertools.cycle(MODES)):
        codes = hard_codes(source, target)
        ours = exact_results(to_bytes(codes, source), source, target, Rounding[mode.upper()], False)
        assert to_codes(ours, target) == [expected(c, source, target, mode).default for c in codes]


@each_set
@pytest.mark.parametrize("source", BITS)
def test_every_pair_in_every_mode_is_as_in_the_exact_kernel(source, instruction_set):
    for target, rounding, saturate in itertools.product(BITS, Rounding, (False, True)):
        data = awkward_data(source, target)
        exact = exact_results(data, source, target, rounding, saturate)
        kernel = kernel_for(source, target, rounding, saturate, instruction_set=instruction_set)
        is_right = results_of(kernel, data, len(exact)) == exact
        assert is_right, (target, rounding, saturate)


@each_set
@pytest.mark.parametrize("source", ["float16", "bfloat16", "int16", "uint16"])
def test_every_value_of_16_bits_is_as_in_the_exact_kernel(source, instruction_set):
    data = to_bytes(range(2**16), source)
    for target, rounding, saturate in itertools.product(BITS, Rounding, (False, True)):
        exact = exact_results(data, source, target, rounding, saturate)
        kernel = kernel_for(source, target, rounding, saturate, instruction_set=instruction_set)
        is_right = results_of(kernel, data, len(exact)) == exact
        assert is_right, (target, rounding, saturate)


@each_set
@each_pair
def test_every_length_at_every_alignment(source, target, instruction_set):
    kernel = default_kernel(source, target, instruction_set)
    data, result = (200 * part for part in hard_case(source, target))
    for count in [*range(3 * GROUP + 2), 511, 512, 513, 1100]:
        for offset in {0, 8, count % 64, count * 8 % 64}:
            # Starting elsewhere each time takes every value through every lane.
            pieces = [
                whole[count * size :][: count * size]
                for whole, size in ((data, item_size(source)), (result, item_size(target)))
            ]
            check_between_guards(kernel, *pieces, offset)


@each_set
@pytest.mark.parametrize("parts", [(1, 2), (2, 2), (2, 1)])
def test_complex_at_every_length(parts, instruction_set):
    target, size = ("bool", 1) if parts == (2, 1) else ("float16", 2)
    kernel = kernel_for(
        "float16", target, Rounding.TOWARD_ZERO, parts=parts, instruction_set=instruction_set
    )
    for count in [*range(2 * GROUP + 2), 1100]:
        codes = [index % 3 // 2 * index for index in range(count * parts[0])]
        results = {
            (1, 2): [part for code in codes for part in (code, 0)],
            (2, 2): codes,
            (2, 1): [any(codes[i : i + 2]) for i in range(0, len(codes), 2)],
        }[parts]
        check_between_guards(kernel, to_bytes(codes, "float16"), to_bytes(results, target), size)


@each_set
@each_pair
def test_a_source_large_enough_for_streaming_stores(source, target, instruction_set):
    data, result = hard_case(source, target)
    repeats = native.STREAMING_SOURCE // len(data) + 1
    kernel = default_kernel(source, target, instruction_set)
    check_between_guards(kernel, data * repeats, result * repeats, 8)


@each_set
def test_a_large_unaligned_out_is_not_streamed_to(instruction_set):
    data, result = hard_case("float64", "float32")
    repeats = native.STREAMING_SOURCE // len(data) + 1
    kernel = default_kernel("float64", "float32", instruction_set)
    check_between_guards(kernel, data * repeats, result * repeats, 1)


@each_set
@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("int64", "float32"),
        *itertools.product(["float32", "float64"], ["int32", "uint32", "int64", "uint64"]),
    ],
)
def test_values_that_fit_an_int32_with_a_rare_one_that_does_not(source, target, instruction_set):
    """Some loops have a short way for a group of small values, which hard cases never take."""
    values = [n / 4 for n in range(-300, 300)] + [2**24 + 1, 2**24 + 3, 2**31 - 128, 128 - 2**31]
    for rare in (2**31 - 1, 2**31, -(2**31), -1 - 2**31, 2**32, 2**40 + 1, -(2**62)):
        values += [rare, *range(2 * GROUP)]
    typecode = {"int64": "q", "float32": "f", "float64": "d"}[source]
    data = bytes(array.array(typecode, values if source in FLOATS else map(int, values)))
    results = [expected(code, source, target).default for code in to_codes(data, source)]
    kernel = default_kernel(source, target, instruction_set)
    for repeats in (1, native.STREAMING_SOURCE // len(data) + 1):
        check_between_guards(kernel, data * repeats, to_bytes(results, target) * repeats, 0)


@each_set
@pytest.mark.parametrize("source", BITS)
def test_the_range_check_finds_every_misfit(source, instruction_set):
    size = item_size(source)
    for target, rounding in zip(BITS, itertools.cycle(Rounding)):
        kernel = kernel_for(source, target, rounding, instruction_set=instruction_set)
        for code in hard_codes(source, target):
            value = code.to_bytes(size, "little")
            # Less than a group skips the vector loop.
            found = [kernel.find_out_of_range(value * n, b"\xf0" * 4 * n) for n in (1, GROUP)]
            assert found[0] == found[1], target


def test_the_sets_are_those_of_this_processor_and_the_first_is_the_default():
    cpuinfo = Path("/proc/cpuinfo")
    if not cpuinfo.exists():
        pytest.skip("this system does not list the processor's features")
    needs = {"avx512": {"avx512bw", "avx512dq", "avx512vl"}, "avx2": {"avx2", "f16c"}}
    flags = set(cpuinfo.read_text().split())
    sets = [*(name for name in needs if needs[name] <= flags), "portable"]
    assert native.instruction_sets() == sets
    assert kernel_for("float32", "float16").instruction_set == sets[0]
    with pytest.raises(ValueError, match="no instruction set neon"):
        kernel_for("float32", "float16", instruction_set="neon")


def test_other_threads_run_during_a_large_conversion(request):
    """The source cannot be resized while it is in use, which another thread must get to see."""
    source, out, seen = bytearray(2**22), bytearray(2**21), threading.Event()
    kernel = kernel_for("float32", "float16", tuned=False)

    def watch():
        while not seen.is_set():
            try:
                source.append(source.pop())
            except BufferError:
                seen.set()

    request.addfinalizer(seen.set)
    threading.Thread(target=watch).start()
    assert any(kernel.try_convert(source, out, 2**20 - 1) and seen.is_set() for _ in range(500))


@pytest.mark.parametrize(
    ("source", "out", "count"),
    [
        *[(bytes(a), bytearray(b), -1) for a, b in [(8, 2), (8, 6), (7, 2), (4, 3), (0, 2)]],
        *[(bytes(8), bytearray(4), count) for count in (3, -2, 2**62, 2**63, 2**80)],
        (bytes(8), bytearray(2), 2),
        (bytes(4), bytearray(4), 2),
        (bytes(4), bytes(2), 1),
        (bytes(8), memoryview(bytearray(8))[::2], 2),
        (memoryview(bytes(8))[::-1], bytearray(4), 2),
        (None, bytearray(2), 1),
        (bytes(4), None, 1),
    ],
)
def test_buffers_that_do_not_suit_are_declined(source, out, count):
    assert not kernel_for("float32", "float16").try_convert(source, out, count)


def test_overlap_is_exact():
    memory, kernel = memoryview(bytearray(8)), kernel_for("int8", "uint8")
    assert not kernel.try_convert(memory[:4], memory[3:7], 4)
    assert not kernel.try_convert(memory[3:7], memory[:4], 4)
    assert kernel.try_convert(memory[:4], memory[4:], 4)
    assert kernel.try_convert(memory[4:], memory[:4], 4)


@pytest.mark.parametrize(
    "change",
    [{"size": 0}, {"size": 3}, {"size": -4}, {"bits": 0}, {"bits": 33}, {"kind": 3}],
    ids=str,
)
def test_a_senseless_encoding_is_refused(change):
    for encodings in itertools.permutations([FLOAT32._replace(**change), FLOAT16]):
        with pytest.raises(ValueError, match="not valid"):
            native.Kernel(*encodings, Rounding.NEAREST_EVEN, False, (1, 1))


@pytest.mark.parametrize("parts", [(0, 1), (1, 0), (3, 3), (-1, 1), (2, 1)])
def test_senseless_parts_are_refused(parts):
    with pytest.raises(ValueError, match="not valid"):
        kernel_for("float32", "float16", parts=parts)


@each_set
def test_encodings_made_of_other_encodings_stay_inside_their_buffers(instruction_set):
    rows = [encoding_of(TYPES[name]) for name in BITS]
    choices = iter(random_bytes(150_000))

    def mongrel():
        base, other = (rows[next(choices) % len(rows)] for _ in range(2))
        fields = {base._fields[next(choices) % len(base)] for _ in range(2)}
        return base._replace(**{field: getattr(other, field) for field in fields})

    built = 0
    for _ in range(8000):
        source, target, rounding = mongrel(), mongrel(), next(choices) % len(Rounding)
        try:
            kernel = native.Kernel(
                source, target, rounding, False, (1, 1), instruction_set=instruction_set
            )
        except ValueError:
            continue
        built += 1
        memory = bytearray(GUARD + bytes(600 * target.size) + GUARD)
        data = random_bytes(600 * source.size)
        assert kernel.try_convert(data, memoryview(memory)[64:-64], -1)
        kernel.find_out_of_range(data)  # For the sanitizers to watch.
        assert memory[:64] == memory[-64:] == GUARD, (source, target)
    assert built > 500


@pytest.mark.parametrize(
    ("source_size", "from_bits", "out_size", "to_bits"),
    [
        (8, 8, 3, 4),
        (8, 8, 5, 4),
        (3, 4, 8, 8),
        (8, 8, 8, 8),
        (4, 4, 2, 2),
        (8, 8, 0, 0),
        (8, 8, 9, 9),
        (3, 16, 2, 12),
        (4, 32, 2, 12),
        (2, 12, 4, 16),
        (9, 72, 9, 65),
        (8, 64, 0, -1),
    ],
)
def test_repack_checks_widths_and_lengths(source_size, from_bits, out_size, to_bits):
    with pytest.raises(ValueError, match="not valid"):
        native.repack(bytes(source_size), from_bits, bytearray(out_size), to_bits)


@pytest.mark.parametrize("start", [-1, 9, -(2**56)])
def test_an_export_starts_inside_its_memory(start):
    memory = bytearray(8)
    with pytest.raises(ValueError, match="outside the memory"):
        native.export_dlpack(memory, start, (1, 8, 1), (1,), (1,), (1, 0), 0)
    memory.clear()  # It would fail if the memory were still held.


@each_set
@pytest.mark.parametrize("real", ["float32", "float64"])
@pytest.mark.parametrize("last", [1, float("nan")])
@pytest.mark.parametrize("count", [0, 1, GROUP, 8 * GROUP + 3])
def test_compare_stops_at_the_shorter_buffer(count, last, real, instruction_set):
    ours, theirs = (kernel_for(t, real, instruction_set=instruction_set) for t in ("float32", real))
    values = bytes(array.array("f", [3, -2, 0, last] * count))
    results = bytes(array.array("fd"[real == "float64"], [0, -1, -0.0, last] * count))
    extremes = [3, 3] if count else [0, 0]
    totals = (2 * count, 3 * count, count, *extremes, 10 * count, (13 + (last == 1)) * count)
    assert ours.compare(values + b"end", theirs, results + bytes(99)) == totals
    assert ours.compare(values + b"longer tail", theirs, results) == totals


@each_set
@pytest.mark.parametrize(("value", "result"), [(2.0**127, -(2.0**127)), (2.0**30, 1), (2**-149, 0)])
def test_compare_finds_an_error_whose_size_or_square_no_float32_holds(
    value, result, instruction_set
):
    kernel = kernel_for("float32", "float32", instruction_set=instruction_set)
    found = kernel.compare(array.array("f", [value]), kernel, array.array("f", [result]))
    error = value - result
    assert found == (1, 1, result == 0, error, value, error * error, value * value)


def test_compare_refuses_kernels_that_lead_elsewhere():
    single, double, short = (kernel_for("int8", t) for t in ("float32", "float64", "int16"))
    paired = kernel_for("int8", "float32", parts=(1, 2))
    for ours, theirs in [(single, double), (short, short), (single, paired), (single, None)]:
        with pytest.raises(ValueError, match="both kernels must lead to float32"):
            ours.compare(b"1", theirs, b"1")


@each_set
@pytest.mark.parametrize(
    ("target", "fitting", "misfit"),
    [
        ("float16", 65520 - 2**-8, 65520),
        ("float16", 2**-8 - 65520, -65520),
        ("int8", 127.5 - 2**-17, 127.5),
        ("uint8", -0.5, -0.5 - 2**-24),
        ("float8_e8m0fnu", 1, 0),
    ],
)
def test_one_value_just_out_of_range_among_small_ones(target, fitting, misfit, instruction_set):
    kernel = kernel_for("float32", target, instruction_set=instruction_set)
    values = array.array("f", [0.25] * 2 * GROUP)
    values[GROUP + 5] = fitting
    assert kernel.find_out_of_range(values) is None
    values[GROUP + 5] = misfit
    assert kernel.find_out_of_range(values) == GROUP + 5
