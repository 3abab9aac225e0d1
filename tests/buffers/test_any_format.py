"""Any integer width and float format, on each backend and instruction set, against the oracle."""

import functools
import gc
import importlib.util
import math
import weakref
from fractions import Fraction

import pytest
from hypothesis import example, given, settings

from tests.buffers.formats import built_in, codes_to_convert, floating, formats, integer, pairs
from tests.buffers.oracle import MODES, bits_of, expected, is_float, value_of
from tests.buffers.samples import edge_codes, item_size, to_bytes, to_codes
from typeir import ConversionError, Float, Int, Tensor, float32
from typeir._formats.rounding import Rounding
from typeir.buffers import TensorView, _reference, convert, decode, encode, pack
from typeir.buffers._storage import encoding_of

KERNELS = {"python": _reference.Kernel}
if importlib.util.find_spec("typeir.buffers._native"):
    from typeir.buffers import _native

    KERNELS["exact"] = functools.partial(_native.Kernel, tuned=False)
    for name in _native.instruction_sets():
        KERNELS[name] = functools.partial(_native.Kernel, instruction_set=name)

FLOAT32 = built_in("float32")
GROUP = 64  # The values that a vector loop takes at a time.
# Each is a parameter away from what some fast path serves.
NEAR_MISSES = [
    floating(8, 7, 126),
    floating(8, 7, 127, specials="p3109"),
    floating(8, 7, 127, signed=False),
    floating(5, 10, 15, specials="p3109"),
    floating(5, 10, 15, signed=False),
    floating(8, 23, 127, specials="p3109"),
    floating(8, 23, 128),
    floating(1, 6, 0, specials="fn"),
    floating(4, 3, 130, specials="fn"),
    floating(3, 2, 4, specials="fnuz"),
    floating(7, 0, 63, specials="fnuz"),
    floating(8, 0, 1074, signed=False, specials="fn"),
    integer(12, True),
    integer(24, True),
    integer(33, False),
]


def check_kernels(source, target, modes=MODES, kernels=KERNELS):
    encodings = encoding_of(source.type), encoding_of(target.type)
    codes = codes_to_convert(source.facts, target.facts)
    repeats = 3 * GROUP // len(codes) + 1
    data = memoryview(to_bytes(codes, source.facts) * repeats)
    for mode in modes:
        results = [expected(code, source.facts, target.facts, mode) for code in codes]
        for name, make_kernel in kernels.items():
            for saturate in (False, True):
                kernel = make_kernel(*encodings, Rounding[mode.upper()], saturate, (1, 1))
                out = bytearray(len(codes) * repeats * item_size(target.facts))
                assert kernel.try_convert(data, memoryview(out), len(codes) * repeats)
                found = zip(
                    codes * repeats, to_codes(out, target.facts), results * repeats, strict=True
                )
                wrong = [(hex(c), hex(ours), r) for c, ours, r in found if ours != r[saturate]]
                assert not wrong[:3], (source, target, name, mode, saturate)
            if mode == modes[0]:
                check_range(kernel, source, dict(zip(codes, results, strict=True)))


def check_range(kernel, source, results):
    """Each code that is out of range is found, after those that are not."""
    fitting = [code for code, result in results.items() if not result.out_of_range]
    start = to_bytes(fitting, source.facts)
    assert kernel.find_out_of_range(memoryview(start)) is None
    for code in edge_codes(source.facts):
        if results[code].out_of_range:
            data = start + to_bytes([code, *fitting[:1] * GROUP], source.facts)
            assert kernel.find_out_of_range(memoryview(data)) == len(fitting), hex(code)


@settings(max_examples=60)
@given(pairs)
@example((built_in("float16"), floating(5, 3, 15, signed=False)))
def test_every_kernel_in_every_mode(pair):
    check_kernels(*pair)


@pytest.mark.parametrize("other", NEAR_MISSES, ids=repr)
def test_a_format_that_resembles_a_built_in(other):
    for name in ("float32", "float64", "int32"):
        check_kernels(built_in(name), other, MODES[:3:2])
        check_kernels(other, built_in(name), MODES[:3:2])


@pytest.mark.large
@pytest.mark.parametrize("target", NEAR_MISSES[7:12], ids=repr)
def test_the_python_backend_on_a_buffer_long_enough_for_a_table(target):
    check_with_table(FLOAT32, target, "nearest_even")


def check_with_table(source, target, mode):
    codes = codes_to_convert(source.facts, target.facts)
    results = [expected(code, source.facts, target.facts, mode).default for code in codes]
    repeats = 2**16 // len(codes) + 1
    encodings = encoding_of(source.type), encoding_of(target.type)
    kernel = _reference.Kernel(*encodings, Rounding[mode.upper()], False, (1, 1))
    data = memoryview(to_bytes(codes, source.facts) * repeats)
    out = bytearray(len(codes) * repeats * item_size(target.facts))
    assert kernel.try_convert(data, memoryview(out), len(codes) * repeats)
    is_right = out == to_bytes(results, target.facts) * repeats
    assert is_right, (source, target, mode)


@settings(max_examples=40)
@given(pairs)
def test_convert(pair):
    source, target = pair
    codes = codes_to_convert(source.facts, target.facts)
    results = [expected(code, source.facts, target.facts) for code in codes]
    run = functools.partial(convert, to_bytes(codes, source.facts), source.type, target.type)
    assert run().itemsize == item_size(target.facts)
    assert to_codes(run(), target.facts) == [result.default for result in results]
    assert to_codes(run(overflow="saturate"), target.facts) == [r.saturate for r in results]
    if misfits := [index for index, result in enumerate(results) if result.out_of_range]:
        with pytest.raises(ConversionError, match=f"element {misfits[0]} is"):
            run(overflow="error")


@given(formats)
def test_decode_is_exact_and_encode_undoes_it(t):
    codes = [code for code in edge_codes(t.facts) if value_of(code, t.facts).size != "nan"]
    values = decode(to_bytes(codes, t.facts), t.type)
    sizes = ["inf" if math.isinf(value) else abs(Fraction(value)) for value in values]
    signs = [math.copysign(1, value) < 0 for value in values]
    assert list(zip(signs, sizes, strict=True)) == [value_of(code, t.facts) for code in codes]
    assert {type(value) for value in values} == {float if is_float(t.facts) else int}
    assert to_codes(encode(values, t.type, overflow="error"), t.facts) == codes
    # Values of mixed classes are rounded one by one.
    assert to_codes(encode([*values, Fraction(1)], t.type), t.facts)[:-1] == codes
    assert max(codes) < 2 ** bits_of(t.facts)


def test_a_dropped_type_is_freed():
    def use(t):
        codes = convert(bytes(4), float32, t)
        decode(TensorView(pack(codes, t), Tensor(t, (1,))), t)
        return weakref.ref(t)

    references = [use(Float.of(6, 5, bias=-77)), use(Int(61))]
    gc.collect()
    assert [reference() for reference in references] == [None, None]
