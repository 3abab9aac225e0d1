"""The Python backend's ways for long buffers, which short tests never reach."""

import itertools

import pytest

from tests.buffers.oracle import BITS, FLOATS, MODES, expected
from tests.buffers.samples import TYPES, hard_codes, item_size, to_bytes
from typeir._core.encodings import encoding_of
from typeir._core.rounding import Rounding
from typeir.buffers._reference import Kernel
from typeir.buffers._reference.scalar import Cast
from typeir.buffers._reference.tables import _demand, look_up

TABLE_LENGTH = 2**16
BYTE_FLOATS = [name for name in FLOATS if BITS[name] <= 8]
# A table takes long to build, so the targets share out the sources, the modes and the policies.
CASES = [
    *zip(itertools.cycle(["float32", "float64", "int64"]), BYTE_FLOATS, itertools.cycle(MODES)),
    ("float16", "bfloat16", "toward_negative"),
    ("bfloat16", "float64", "nearest_even"),
    ("int16", "float8_e5m2", "nearest_away"),
]


@pytest.mark.parametrize(("source", "target", "mode"), CASES)
def test_a_buffer_long_enough_for_a_table(source, target, mode):
    saturate = len(target) % 2 == 0
    encodings = encoding_of(TYPES[source]), encoding_of(TYPES[target])
    kernel = Kernel(*encodings, Rounding[mode.upper()], saturate, (1, 1))
    codes = hard_codes(source, target)
    results = [expected(code, source, target, mode)[saturate] for code in codes]
    repeats = TABLE_LENGTH // len(codes) + 1
    out = bytearray(len(codes) * repeats * item_size(target))
    data = memoryview(to_bytes(codes, source) * repeats)
    assert kernel.try_convert(data, memoryview(out), len(codes) * repeats)
    is_right = out == to_bytes(results, target) * repeats
    assert is_right


def test_many_short_buffers_earn_a_table():
    cast = Cast(
        encoding_of(TYPES["int4"]), encoding_of(TYPES["uint64"]), Rounding.TOWARD_ZERO, True
    )
    _demand.cache_clear()
    assert [look_up(cast, 100) is not None for _ in range(4)] == [False, False, True, True]
