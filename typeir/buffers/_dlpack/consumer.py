"""Taking a tensor from its producer, and giving it back exactly once."""

import ctypes
import datetime
import sys
import weakref
from typing import Any

from typeir._support.caches import memoized
from typeir._support.errors import InvalidTypeError, UnsupportedTypeError, brief, printable
from typeir._support.limits import MAX_RANK
from typeir._types.tensors import Tensor
from typeir.buffers import _abi as abi
from typeir.buffers._dlpack import protocol
from typeir.buffers._dlpack.block import Block, Geometry
from typeir.buffers._dlpack.protocol import ExchangeError, is_exporter
from typeir.dialects import dlpack

# By a capsule's name: what it holds, and its name once that is taken.
_CAPSULES = {
    b"dltensor_versioned": (abi.DLManagedTensorVersioned, b"used_dltensor_versioned"),
    b"dltensor": (abi.DLManagedTensor, b"used_dltensor"),
}
abi.Py_IncRef(_CAPSULES)  # A capsule only points at its name, and may outlive this module.

# The capsules that are being taken, by id. Unlike a lock, a claim cannot hang a forked child.
_claims: dict[int, list[object]] = {}


class _Lease(str):
    """The right to use a producer's memory, which ends when this object does."""


@memoized(count=256)
def _memory_class(size: int) -> Any:
    """Return the class of that many bytes. It is kept, as classes are slow to make."""
    return ctypes.c_ubyte * size


def _opaque_holder(lease: _Lease) -> object:
    """Hold the lease as the name of a time zone, which the cycle collector does not look into.

    Seen in a dead cycle, the lease would end before that cycle's finalizers, which may yet read.
    Few other objects hide what they hold, and also go with their last reference without the GIL.
    """
    return datetime.timezone(datetime.timedelta(), lease)


def consume(producer: Any) -> Block:
    """Return the memory of an exporter or a capsule."""
    managed = _take(_export(producer) if is_exporter(producer) else producer)
    lease, address = _Lease(), ctypes.addressof(managed)
    deleter = abi.Deleter(managed.deleter) if managed.deleter else lambda address: None
    release = weakref.finalize(lease, deleter, address)
    release.atexit = False  # Other exit handlers may still be reading.
    try:
        return _block(managed, lease)
    except BaseException:
        release()  # Now, as the traceback holds the lease.
        raise


def _export(producer: Any) -> object:
    try:
        if hasattr(producer, "is_neg") and producer.is_neg():
            raise ExchangeError(
                "this tensor is negated lazily, so its memory has the wrong sign; "
                "call resolve_neg()"
            )
        if hasattr(producer, "__dlpack_device__"):
            _require_host(producer.__dlpack_device__()[0])
        try:
            return producer.__dlpack__(max_version=protocol.VERSION)
        except TypeError:  # It is from before DLPack had versions.
            return producer.__dlpack__()
    except ExchangeError:
        raise
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        cause = printable(str(error).partition("\n")[0])
        raise ExchangeError(
            f"this {printable(type(producer).__name__)} cannot be exported: {cause}"
        ) from error


def _take(capsule: object) -> Any:
    """Return what a capsule holds. Its deleter is then ours to call."""
    claim = [capsule]
    try:
        # Looking and renaming are two steps, and two threads must not both take it.
        is_ours = _claims.setdefault(id(capsule), claim) is claim
        for name, (structure, used_name) in _CAPSULES.items():
            if is_ours and abi.PyCapsule_IsValid(ctypes.py_object(capsule), name):
                managed = structure.from_address(abi.PyCapsule_GetPointer(capsule, name))
                abi.PyCapsule_SetName(capsule, used_name)
                return managed
    finally:
        if _claims.get(id(capsule)) is claim:
            del _claims[id(capsule)]
    raise ExchangeError(
        "expected an object with __dlpack__, or a DLPack capsule that has not been used, "
        f"got {brief(capsule)}"
    )


def _require_host(device_type: int) -> None:
    name = protocol.DEVICES.get(device_type) or f"type {brief(device_type)}"
    if not name.endswith(("CPU", "Host")):  # Pinned memory is the CPU's too.
        raise ExchangeError(f"this tensor is on a device ({name}); copy it to the CPU first")


def _block(managed: Any, lease: _Lease) -> Block:
    # Under another major version, nothing but the deleter is sure to be in its place.
    if getattr(managed, "major", protocol.VERSION[0]) != protocol.VERSION[0]:
        raise ExchangeError(
            f"this tensor is of DLPack {managed.major}.{managed.minor}, "
            f"and only major version {protocol.VERSION[0]} can be read"
        )
    tensor, flags = managed.dl_tensor, getattr(managed, "flags", 0)
    _require_host(tensor.device_type)
    try:
        geometry = _geometry(tensor, padded=bool(flags & protocol.IS_PADDED))
    except UnsupportedTypeError as error:
        raise protocol.UnsupportedElementError(str(error)) from None
    except InvalidTypeError as error:
        raise ExchangeError(f"this tensor is malformed: {error}") from None
    if geometry.padded and tensor.bits > 8:
        raise ExchangeError("this tensor is malformed: DLPack pads only values of under 8 bits")
    before, size = geometry.extent()
    # An empty tensor may have no address, and any will do.
    address = (tensor.data or 0) + tensor.byte_offset - before if size else id(lease)
    if size and not (tensor.data and 0 < address <= sys.maxsize * 2 - size and size <= sys.maxsize):
        raise ExchangeError(
            "this tensor is malformed: its data is null, or reaches past all memory"
        )
    owner = _memory_class(size or 1).from_address(address)
    owner.holder = _opaque_holder(lease)
    memory = memoryview(owner).cast("B")[:size]
    if flags & protocol.READ_ONLY:
        memory = memory.toreadonly()
    return Block(geometry, memory, from_legacy_capsule=isinstance(managed, abi.DLManagedTensor))


def _geometry(tensor: Any, padded: bool) -> Geometry:
    element, rank = dlpack.read((tensor.code, tensor.bits, tensor.lanes)), tensor.ndim
    if not 0 <= rank <= MAX_RANK:
        raise ExchangeError(f"the rank of a tensor must be 0 to {MAX_RANK}, got {rank}")
    if rank and not tensor.shape:
        raise ExchangeError("this tensor is malformed: its shape is null")
    strides = tuple(tensor.strides[:rank]) if tensor.strides else None
    return Geometry.of(Tensor(element, tuple(tensor.shape[:rank])), strides, padded)
