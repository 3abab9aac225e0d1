"""Copying strided elements into C order, with the loop that Python has for its own buffers."""

import ctypes
import math
import sys

from typeir.buffers import _abi as abi
from typeir.buffers._dlpack.protocol import ExchangeError


def gather(
    memory: memoryview, start: int, item_size: int, shape: tuple[int, ...], strides: tuple[int, ...]
) -> memoryview:
    """Return the items of a tensor that is not empty. The first is `start` bytes into `memory`."""
    size = math.prod(shape) * item_size
    if size > sys.maxsize:
        raise ExchangeError("this broadcast tensor has more bytes than one copy can hold")
    out = memoryview(bytearray(size))
    sizes = ctypes.c_ssize_t * len(shape)
    source = abi.Py_buffer(
        buf=abi.address_of(memory) + start,
        len=size,
        itemsize=item_size,
        ndim=len(shape),
        format=b"B",  # It must be set, but only the size of an item matters.
        shape=sizes(*shape),
        strides=sizes(*(stride * item_size for stride in strides)),
    )
    abi.PyBuffer_ToContiguous(abi.address_of(out), source, size, b"C")
    return out
