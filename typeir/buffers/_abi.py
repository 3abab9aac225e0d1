"""DLPack's structures and Python's C functions, through ctypes, for work without the C module."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_char, c_char_p, c_int, c_ssize_t, c_void_p, py_object
from typing import Any


def _structure(name: str, **fields: Any) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


def _function(name: str, result: Any, *parameters: Any) -> Any:
    # A prototype of our own: those on `ctypes.pythonapi` are shared with every other library.
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


DLTensor = _structure(
    "DLTensor",
    data=c_void_p,
    device_type=ctypes.c_int32,
    device_id=ctypes.c_int32,
    ndim=ctypes.c_int32,
    code=ctypes.c_uint8,
    bits=ctypes.c_uint8,
    lanes=ctypes.c_uint16,
    shape=POINTER(ctypes.c_int64),
    strides=POINTER(ctypes.c_int64),
    byte_offset=ctypes.c_uint64,
)
DLManagedTensor = _structure(
    "DLManagedTensor", dl_tensor=DLTensor, manager_ctx=c_void_p, deleter=c_void_p
)
DLManagedTensorVersioned = _structure(
    "DLManagedTensorVersioned",
    major=ctypes.c_uint32,
    minor=ctypes.c_uint32,
    manager_ctx=c_void_p,
    deleter=c_void_p,
    flags=ctypes.c_uint64,
    dl_tensor=DLTensor,
)
Deleter = ctypes.PYFUNCTYPE(None, c_void_p)

Py_buffer = _structure(
    "Py_buffer",
    buf=c_void_p,
    obj=c_void_p,
    len=c_ssize_t,
    itemsize=c_ssize_t,
    readonly=c_int,
    ndim=c_int,
    format=c_char_p,
    shape=POINTER(c_ssize_t),
    strides=POINTER(c_ssize_t),
    suboffsets=c_void_p,
    internal=c_void_p,
)

Py_IncRef = _function("Py_IncRef", None, py_object)
PyCapsule_IsValid = _function("PyCapsule_IsValid", c_int, py_object, c_char_p)
PyCapsule_GetPointer = _function("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
PyCapsule_SetName = _function("PyCapsule_SetName", c_int, py_object, c_char_p)
PyObject_GetBuffer = _function("PyObject_GetBuffer", c_int, py_object, POINTER(Py_buffer), c_int)
PyBuffer_Release = _function("PyBuffer_Release", None, POINTER(Py_buffer))
PyBuffer_ToContiguous = _function(
    "PyBuffer_ToContiguous", c_int, c_void_p, POINTER(Py_buffer), c_ssize_t, c_char
)


def address_of(memory: memoryview) -> int:
    """Return where a contiguous buffer starts."""
    buffer = Py_buffer()
    PyObject_GetBuffer(memory, buffer, 0)
    address: int = buffer.buf or 0
    PyBuffer_Release(buffer)
    return address


def gather(
    first: memoryview, size: int, shape: Sequence[int], strides: Sequence[int], out: memoryview
) -> None:
    """Fill `out` in C order with strided items of `size` bytes, by Python's loop for buffers."""
    sizes = c_ssize_t * len(shape)
    source = Py_buffer(buf=address_of(first), len=len(out), itemsize=size, ndim=len(shape))
    source.format = b"B"  # It must be set, but only the size of an item matters.
    source.shape, source.strides = sizes(*shape), sizes(*(step * size for step in strides))
    PyBuffer_ToContiguous(address_of(out), source, len(out), b"C")
