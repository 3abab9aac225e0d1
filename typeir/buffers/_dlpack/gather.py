"""Copying strided elements into C order, with the loop that Python has for its own buffers."""

import ctypes
import math
import sys

from typeir.buffers._dlpack import abi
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
        buf=_address(memory) + start,
        len=size,
        itemsize=item_size,
        ndim=len(shape),
        format=b"B",  # It must be set, but only the size of an item matters.
        shape=sizes(*shape),
        strides=sizes(*(stride * item_size for stride in strides)),
    )
    abi.PyBuffer_ToContiguous(_address(out), source, size, b"C")
    return out


def _address(memory: memoryview) -> int:
    buffer = abi.Py_buffer()
    abi.PyObject_GetBuffer(memory, buffer, 0)
    address: int = buffer.buf
    abi.PyBuffer_Release(buffer)
    return address
