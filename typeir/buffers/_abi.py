"""All that needs ctypes: the addresses of buffers, and DLPack's structures and capsules."""

import ctypes
import datetime
import weakref
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_char, c_char_p, c_int, c_ssize_t, c_void_p, py_object
from typing import Any

from typeir._support.caches import memoized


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


# By a capsule's name: what it holds, and its name once that is taken.
_CAPSULES = {
    b"dltensor_versioned": (DLManagedTensorVersioned, b"used_dltensor_versioned"),
    b"dltensor": (DLManagedTensor, b"used_dltensor"),
}
Py_IncRef(_CAPSULES)  # A capsule only points at its name, and may outlive this module.

# The capsules that are being taken, by id. Unlike a lock, a claim cannot hang a forked child.
_claims: dict[int, list[object]] = {}


class _Lease(str):
    """The right to use a producer's memory, which ends when this object does."""


@memoized(count=256)
def _memory_class(size: int) -> Any:
    """Return the class of that many bytes. It is kept, as classes are slow to make."""
    return ctypes.c_ubyte * size


def take(capsule: object) -> Any:
    """Return what a capsule holds, whose deleter is then ours to call; None if it is not fresh."""
    claim = [capsule]
    try:
        # Looking and renaming are two steps, and two threads must not both take it.
        is_ours = _claims.setdefault(id(capsule), claim) is claim
        for name, (structure, used_name) in _CAPSULES.items():
            if is_ours and PyCapsule_IsValid(py_object(capsule), name):
                managed = structure.from_address(PyCapsule_GetPointer(capsule, name))
                PyCapsule_SetName(capsule, used_name)
                return managed
    finally:
        if _claims.get(id(capsule)) is claim:
            del _claims[id(capsule)]
    return None


def lease_of(managed: Any) -> tuple[_Lease, Callable[[], object]]:
    """Return the lease at whose end a tensor's deleter runs, and a way to end it early."""
    lease = _Lease()
    deleter = Deleter(managed.deleter) if managed.deleter else lambda address: None
    release = weakref.finalize(lease, deleter, ctypes.addressof(managed))
    release.atexit = False  # Other exit handlers may still be reading.
    return lease, release


def leased_memory(lease: _Lease, address: int, size: int) -> memoryview:
    """Return bytes that hold a lease as the name of a time zone, where the collector does not look.

    Seen in a dead cycle, the lease would end before that cycle's finalizers, which may yet read.
    Few other objects hide what they hold, and also go with their last reference without the GIL.
    """
    # An empty tensor may have no address, and any will do.
    owner = _memory_class(size or 1).from_address(address if size else id(lease))
    owner.holder = datetime.timezone(datetime.timedelta(), lease)
    return memoryview(owner).cast("B")[:size]
