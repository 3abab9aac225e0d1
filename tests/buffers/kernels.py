"""The C module's kernels, with each instruction set forced, and the exact one to hold them to."""

import functools

import pytest

from tests.buffers.samples import TYPES, hard_codes, item_size, random_bytes, to_bytes
from typeir._formats.rounding import Rounding
from typeir.buffers._storage import encoding_of

native = pytest.importorskip("typeir.buffers._native")

each_set = pytest.mark.parametrize("instruction_set", native.instruction_sets())


def kernel_for(source, target, rounding=Rounding.NEAREST_EVEN, saturate=False, parts=(1, 1), **how):
    encodings = encoding_of(TYPES[source]), encoding_of(TYPES[target])
    return native.Kernel(*encodings, rounding, saturate, parts, **how)


def results_of(kernel, data, size):
    out = bytearray(size)
    assert kernel.try_convert(data, out, -1)
    return out


def exact_results(data, source, target, rounding, saturate, parts=(1, 1)):
    size = len(data) // item_size(source) // parts[0] * parts[1] * item_size(target)
    kernel = kernel_for(source, target, rounding, saturate, parts, tuned=False)
    assert kernel.instruction_set is None
    return results_of(kernel, data, size)


@functools.cache
def awkward_data(source, target):
    """The hard codes, and then random ones."""
    return to_bytes(hard_codes(source, target), source) + random_bytes(1024 * item_size(source))
