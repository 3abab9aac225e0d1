"""The C module itself: each instruction set's loops, and its own guards."""

import itertools

import pytest

from tests.buffers.oracle import expected
from tests.buffers.samples import NAMED_PAIRS, TYPES, hard_codes, item_size, to_bytes
from typeir._core.encodings import encoding_of
from typeir._core.rounding import Rounding

native = pytest.importorskip("typeir.buffers._native")

FLOAT16, FLOAT32 = encoding_of(TYPES["float16"]), encoding_of(TYPES["float32"])
GUARD = b"\xaa" * 64
each_pair = pytest.mark.parametrize(("source", "target"), NAMED_PAIRS.values())
each_set = pytest.mark.parametrize("instruction_set", ["avx2", "portable"])


def kernel_for(source, target, instruction_set):
    encodings = encoding_of(TYPES[source]), encoding_of(TYPES[target])
    kernel = native.Kernel(
        *encodings, Rounding.NEAREST_EVEN, False, instruction_set=instruction_set
    )
    if kernel.instruction_set is None and instruction_set == "avx2":
        pytest.skip("this processor lacks AVX2 or F16C")
    assert kernel.instruction_set == instruction_set
    return kernel


def hard_case(source, target):
    codes = hard_codes(source, target)
    results = [expected(code, source, target).default for code in codes]
    return to_bytes(codes, source), to_bytes(results, target)


def check_between_guards(kernel, data, result, offset):
    memory = bytearray(GUARD[:offset] + b"\x55" * len(result) + GUARD)
    kernel.convert(
        memoryview(bytes(offset) + data)[offset:], memoryview(memory)[offset:][: len(result)]
    )
    is_right = memory == GUARD[:offset] + result + GUARD  # pytest would diff megabytes.
    assert is_right, f"{len(data)} bytes at offset {offset}"


@each_set
@each_pair
def test_every_length_at_every_alignment(source, target, instruction_set):
    kernel = kernel_for(source, target, instruction_set)
    data, result = (100 * part for part in hard_case(source, target))
    for count, offset in itertools.product([*range(100), 300], range(33)):
        # Starting elsewhere each time takes every value through every lane.
        pieces = [
            whole[offset * size :][: count * size]
            for whole, size in ((data, item_size(source)), (result, item_size(target)))
        ]
        check_between_guards(kernel, *pieces, offset)


@each_pair
@pytest.mark.parametrize("offset", [8, 1])
def test_a_buffer_large_enough_for_streaming_stores(source, target, offset):
    data, result = hard_case(source, target)
    repeats = 13 * 2**20 // len(data)
    kernel = kernel_for(source, target, "avx2")
    check_between_guards(kernel, data * repeats, result * repeats, offset)


@each_set
def test_every_half_widens_as_in_the_exact_kernel(instruction_set):
    data = to_bytes(range(2**16), "float16")
    exact = bytearray(2 * len(data))
    native.Kernel(FLOAT16, FLOAT32, Rounding.TOWARD_ZERO, False).convert(data, exact)
    check_between_guards(kernel_for("float16", "float32", instruction_set), data, exact, 0)


@each_pair
def test_the_fastest_loop_is_the_default(source, target):
    rounding = Rounding.TOWARD_ZERO if "int" in target else Rounding.NEAREST_EVEN
    arguments = encoding_of(TYPES[source]), encoding_of(TYPES[target]), rounding, False
    avx2 = native.Kernel(*arguments, instruction_set="avx2").instruction_set
    assert native.Kernel(*arguments).instruction_set == (avx2 or "portable")


@pytest.mark.parametrize(("source_size", "out_size"), [(8, 2), (8, 6), (7, 2), (4, 3), (0, 2)])
def test_buffers_of_different_lengths_are_refused(source_size, out_size):
    with pytest.raises(ValueError, match="same number of whole elements"):
        kernel_for("float32", "float16", "portable").convert(
            bytes(source_size), bytearray(out_size)
        )


@pytest.mark.parametrize("out", [bytes(2), memoryview(bytearray(4))[::2], None])
def test_out_must_be_writable_and_contiguous(out):
    with pytest.raises(TypeError):
        kernel_for("float32", "float16", "portable").convert(bytes(4), out)


@pytest.mark.parametrize(
    "change",
    [
        {"size": 0},
        {"size": 3},
        {"size": -4},
        {"bits": 0},
        {"bits": 33},
        {"kind": 3},
        {"mantissa_bits": 64},
    ],
    ids=str,
)
def test_a_senseless_encoding_is_refused(change):
    for encodings in itertools.permutations([FLOAT32._replace(**change), FLOAT16]):
        with pytest.raises(ValueError, match="not valid"):
            native.Kernel(*encodings, Rounding.NEAREST_EVEN, False)


def test_a_false_name_does_not_select_a_loop_of_other_sizes():
    impostor = FLOAT16._replace(name="float32")
    assert native.Kernel(FLOAT16, impostor, Rounding.NEAREST_EVEN, False).instruction_set is None


def test_overlap_is_exact():
    memory = memoryview(bytearray(8))
    assert native.may_overlap(memory[:5], memory[4:])
    assert native.may_overlap(memory[4:], memory[:5])
    assert not native.may_overlap(memory[:4], memory[4:])
    assert not native.may_overlap(memory[4:], memory[:4])
