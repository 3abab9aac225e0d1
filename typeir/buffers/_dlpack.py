"""Sharing tensors with other libraries, through DLPack: `TensorView` and `from_dlpack`."""

import importlib
import math
import sys
from typing import Any, Final, cast

import attrs

from typeir._formats.float_format import bytes_for
from typeir._support.errors import (
    ConversionError,
    InvalidTypeError,
    UnsupportedTypeError,
    brief,
    printable,
)
from typeir._support.limits import MAX_DIMENSION, MAX_RANK
from typeir._types.base import require_type
from typeir._types.numbers import Number, is_concrete
from typeir._types.tensors import Tensor, Vector
from typeir.buffers._backends import active_backend, backend
from typeir.buffers._memory import is_exporter, shared_bytes
from typeir.buffers._storage import storage_of
from typeir.dialects import dlpack, to_numpy

# These are from dlpack.h, and the devices as of its version 1.4.
_VERSION: Final = (1, 3)
_READ_ONLY, _IS_COPIED, _IS_PADDED = 1, 2, 4
_CPU: Final = 1
_DEVICES: Final = {
    _CPU: "CPU", 2: "CUDA", 3: "CUDAHost", 4: "OpenCL", 7: "Vulkan", 8: "Metal", 9: "VPI",
    10: "ROCM", 11: "ROCMHost", 12: "ExtDev", 13: "CUDAManaged", 14: "OneAPI", 15: "WebGPU",
    16: "Hexagon", 17: "MAIA", 18: "Trn", 19: "TPU", 20: "TPUHost", 21: "Ascend",
}  # fmt: skip


class ExchangeError(ConversionError, BufferError):
    """A tensor's memory cannot be shared as asked. The protocol calls for a `BufferError`."""


class UnsupportedElementError(ExchangeError, UnsupportedTypeError):
    """A tensor has elements that typeir has no type for, or DLPack no code."""


@attrs.frozen
class Geometry:
    """The shape, the strides and the type of the elements, which together place each one."""

    type: Tensor
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    number: Number  # The element, or each of its lanes.
    lanes: int
    element_bits: int  # The room that one element takes.
    padded: bool  # Whether values have spare bits between them, as in `convert`.
    is_packed: bool  # Whether they must be unpacked for `convert`.

    @classmethod
    def of(cls, t: Tensor, strides: tuple[int, ...] | None, padded: bool) -> "Geometry":
        """Describe a tensor, which is in C order if it has no strides."""
        number, lanes, shape = t.element, 1, cast(tuple[int, ...], t.shape)
        if isinstance(number, Vector):
            lanes = dlpack.spell(number)[2]
            number = number.element
        assert isinstance(number, Number)
        if strides is None:
            # An empty tensor's other dimensions can multiply to more than a stride can hold.
            steps = (math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
            strides = tuple(step if 0 < step <= MAX_DIMENSION else 1 for step in steps)
        stored = 8 * bytes_for(number.bits)
        bits, has_spare_bits = (stored if padded else number.bits) * lanes, number.bits < stored
        padded, is_packed = has_spare_bits and padded, has_spare_bits and not padded
        return cls(t, shape, strides, number, lanes, bits, padded, is_packed)

    @property
    def shape_with_lanes(self) -> tuple[int, ...]:
        """The shape, with one more axis if the elements are vectors."""
        return (*self.shape, self.lanes) if isinstance(self.type.element, Vector) else self.shape

    @property
    def is_contiguous(self) -> bool:
        """Whether the elements are in C order, without gaps. A stride never taken can be any."""
        expected = 1
        for size, stride in zip(reversed(self.shape), reversed(self.strides), strict=True):
            if size != 1 and stride != expected:
                return 0 in self.shape
            expected *= size
        return True

    def extent(self) -> tuple[int, int]:
        """Return how many bytes lie before the first element, and how many there are in all."""
        if 0 in self.shape:
            return 0, 0
        reaches = [(size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)]
        lowest = sum(reach for reach in reaches if reach < 0)
        highest = sum(reach for reach in reaches if reach > 0)
        before = (-lowest * self.element_bits + 7) // 8
        return before, before + ((highest + 1) * self.element_bits + 7) // 8


class TensorView:
    """A typed tensor over memory that another object owns, which any DLPack consumer can share.

    `buffer` is C-contiguous and exactly the size of `tensor_type`. Values are packed, as `pack`
    gives them, unless `padded` says that each has 1, 2, 4 or 8 bytes of its own, as in `convert`.
    Raises `ExchangeError` if it does not fit, and `InvalidTypeError` if the type has no fixed size.
    """

    __slots__ = ("__weakref__", "_from_legacy_capsule", "_geometry", "_memory")

    def __init__(self, buffer: object, tensor_type: Tensor, *, padded: bool = False) -> None:
        storage = storage_of(_number_in(tensor_type), "tensor_type")
        geometry = Geometry.of(tensor_type, None, bool(padded))
        with shared_bytes(buffer, storage, "buffer", writes=False) as memory:
            if len(memory) != (needed := geometry.extent()[1]):
                other = Geometry.of(tensor_type, None, not geometry.padded).extent()[1]
                hint = f"; pass padded={not padded} if that is its layout" * (len(memory) == other)
                wanted = f"{brief(tensor_type)} needs exactly {brief(needed)}"
                raise ExchangeError(f"buffer has {len(memory)} bytes, but {wanted}{hint}")
            # The bytes, from the lowest to the highest, which keep their owner alive.
            self._geometry, self._memory = geometry, memoryview(memory)
        self._from_legacy_capsule = False  # If so, its producer could not say who may write.

    @property
    def type(self) -> Tensor:
        """The type of the elements, and the shape."""
        return self._geometry.type

    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each dimension, in elements. It may be zero or negative."""
        return self._geometry.strides

    @property
    def padded(self) -> bool:
        """Whether the values have spare bits between them, as in `convert`."""
        return self._geometry.padded

    @property
    def data(self) -> memoryview:
        """The flat bytes, which keep their owner alive. Raises `BufferError` if not contiguous."""
        if not self._geometry.is_contiguous:
            raise ExchangeError(
                f"{brief(self.type)} with the strides {brief(self.strides)} is not contiguous; "
                "convert() makes a copy in C order"
            )
        return memoryview(self._memory)  # The caller may release it.

    def __repr__(self) -> str:
        return f"<TensorView of {self.type}, strides {self.strides}>"

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        """Return a NumPy array over the same memory. Only packed values have to be copied."""
        held = to_numpy(self._geometry.number)
        if self._geometry.is_packed and copy is False:
            raise ExchangeError("NumPy has no packed arrays, so these values must be copied")
        view = self._unpacked() if self._geometry.is_packed else self
        geometry, numpy = view._geometry, importlib.import_module("numpy")
        shape, size = geometry.shape_with_lanes, geometry.element_bits // 8
        strides = [size * step for step in geometry.strides] + [held.itemsize]
        memory = view._memory.toreadonly() if view._from_legacy_capsule else view._memory
        # By way of an array, which keeps the memory exported for as long as it lives.
        flat = numpy.frombuffer(memory, "uint8")
        values = numpy.ndarray(shape, held, flat, geometry.extent()[0], strides[: len(shape)])
        return numpy.array(values, dtype, copy=copy) if copy or dtype is not None else values

    def __dlpack_device__(self) -> tuple[int, int]:
        """Return DLPack's name for the CPU."""
        return _CPU, 0

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Return a capsule for a consumer, as the array API specifies. This needs the C module."""
        if backend() != "native":
            raise ExchangeError(
                "exporting through DLPack needs the C module, and the backend is python; "
                "pass .data, or install typeir with a C compiler and unset TYPEIR_BACKEND"
            )
        if stream is not None or dl_device not in (None, self.__dlpack_device__()):
            got = brief((stream, dl_device))
            raise ExchangeError(f"on the CPU, stream is None and dl_device is (1, 0), got {got}")
        if self.padded and isinstance(self.type.element, Vector):
            raise ExchangeError(
                "PyTorch would read these padded vectors as packed; pack the buffer"
            )
        if self.padded and self._geometry.number.bits > 8:
            raise ExchangeError("DLPack pads only values of under 8 bits; pack the buffer")
        try:
            code, bits, _ = dlpack.spell(self._geometry.number)
        except UnsupportedTypeError as error:
            raise UnsupportedElementError(f"{error}; convert it, or pass .data") from None
        view = self._copied() if copy else self
        geometry = view._geometry
        is_versioned = _major(max_version) >= _VERSION[0]
        # A versioned capsule without the flag grants writing. A legacy one says nothing either way.
        is_read_only = view._memory.readonly or (view._from_legacy_capsule and is_versioned)
        flags = _READ_ONLY * is_read_only | _IS_PADDED * geometry.padded
        if flags and not is_versioned:
            fact, remedy = ("padded", "pack") if geometry.padded else ("read-only", "copy")
            raise ExchangeError(
                f"this tensor is {fact}, which the legacy capsule that was asked for cannot say; "
                f"pass max_version={_VERSION}, or {remedy} the buffer"
            )

        from typeir.buffers._native import export_dlpack

        layout = geometry.extent()[0], (code, bits, geometry.lanes), geometry.shape, view.strides
        version = _VERSION if is_versioned else (0, 0)
        return export_dlpack(view._memory, *layout, version, flags | _IS_COPIED * bool(copy))

    def _unpacked(self) -> "TensorView":
        """Return the values in C order, as `convert` stores them. It copies only if need be."""
        view = self if self._geometry.is_contiguous else self._copied()
        if not self._geometry.is_packed:
            return view
        values = memoryview(bytearray(Geometry.of(self.type, None, True).extent()[1]))
        bits = self._geometry.number.bits
        active_backend().repack(view._memory, bits, values, 8 * bytes_for(bits))
        return TensorView(values, self.type, padded=True)

    def _copied(self) -> "TensorView":
        """Return a writable copy in C order."""
        old = self._geometry
        if old.is_contiguous:
            return TensorView(bytearray(self._memory), old.type, padded=old.padded)
        item_size, odd_bits = divmod(old.element_bits, 8)
        if odd_bits:
            raise ExchangeError(
                "a tensor that is both packed and strided cannot be read; make it contiguous first"
            )
        if (size := item_size * math.prod(old.shape)) > sys.maxsize:
            raise ExchangeError("this broadcast tensor has more bytes than one copy can hold")
        from typeir.buffers._abi import gather  # Late, as it needs ctypes.

        out = memoryview(bytearray(size))
        gather(self._memory[old.extent()[0] :], item_size, old.shape, old.strides, out)
        return TensorView(out, old.type, padded=old.padded)


def _number_in(tensor_type: Tensor) -> Number:
    """Return the type of the values in a tensor, whose type must leave nothing open."""
    t = require_type(tensor_type, "tensor_type")
    if isinstance(t, Tensor) and t.shape is not None and all(type(n) is int for n in t.shape):
        number = t.element.element if isinstance(t.element, Vector) else t.element
        if is_concrete(number):
            return number
    raise InvalidTypeError(
        "tensor_type must have a concrete element and a shape of integers, "
        f"such as Tensor(float32, (2, 3)), got {brief(t)}"
    )


def _major(version: object) -> int:
    match version:
        case None:
            return 0
        case [int(major), _]:
            return major
    raise ExchangeError(f"max_version must be like {_VERSION}, got {brief(version)}")


def from_dlpack(x: object) -> TensorView:
    """Return a view of a tensor in CPU memory, such as one of NumPy, PyTorch or JAX, with no copy.

    `x` has `__dlpack__`, or is a capsule that it returned. What cannot be shared raises
    `ExchangeError`.
    """
    if isinstance(x, TensorView):
        return x
    from typeir.buffers import _abi as abi  # Late, as it needs ctypes.

    capsule = _export(x) if is_exporter(x) else x
    if (managed := abi.take(capsule)) is None:
        raise ExchangeError(
            "expected an object with __dlpack__, or a DLPack capsule that has not been used, "
            f"got {brief(capsule)}"
        )
    lease, release = abi.lease_of(managed)
    view = TensorView.__new__(TensorView)
    try:
        view._geometry = _geometry_of(managed)
        memory = abi.leased_memory(lease, *_span(managed.dl_tensor, view._geometry))
    except BaseException:
        release()  # Now, as the traceback holds the lease.
        raise
    view._memory = memory.toreadonly() if getattr(managed, "flags", 0) & _READ_ONLY else memory
    view._from_legacy_capsule = isinstance(managed, abi.DLManagedTensor)
    return view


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
            return producer.__dlpack__(max_version=_VERSION)
        except TypeError:  # It is from before DLPack had versions.
            return producer.__dlpack__()
    except ExchangeError:
        raise
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        cause = printable(str(error).partition("\n")[0])
        raise ExchangeError(
            f"this {printable(type(producer).__name__)} cannot be exported: {cause}"
        ) from error


def _require_host(device_type: int) -> None:
    name = _DEVICES.get(device_type) or f"type {brief(device_type)}"
    if not name.endswith(("CPU", "Host")):  # Pinned memory is the CPU's too.
        raise ExchangeError(f"this tensor is on a device ({name}); copy it to the CPU first")


def _geometry_of(managed: Any) -> Geometry:
    # Under another major version, nothing but the deleter is sure to be in its place.
    if getattr(managed, "major", _VERSION[0]) != _VERSION[0]:
        raise ExchangeError(
            f"this tensor is of DLPack {managed.major}.{managed.minor}, "
            f"and only major version {_VERSION[0]} can be read"
        )
    tensor, padded = managed.dl_tensor, bool(getattr(managed, "flags", 0) & _IS_PADDED)
    _require_host(tensor.device_type)
    try:
        element, rank = dlpack.read((tensor.code, tensor.bits, tensor.lanes)), tensor.ndim
        if not 0 <= rank <= MAX_RANK:
            raise ExchangeError(f"the rank of a tensor must be 0 to {MAX_RANK}, got {rank}")
        if rank and not tensor.shape:
            raise InvalidTypeError("its shape is null")
        strides = tuple(tensor.strides[:rank]) if tensor.strides else None
        geometry = Geometry.of(Tensor(element, tuple(tensor.shape[:rank])), strides, padded)
        if geometry.padded and tensor.bits > 8:
            raise InvalidTypeError("DLPack pads only values of under 8 bits")
    except UnsupportedTypeError as error:
        raise UnsupportedElementError(str(error)) from None
    except InvalidTypeError as error:
        raise ExchangeError(f"this tensor is malformed: {error}") from None
    return geometry


def _span(tensor: Any, geometry: Geometry) -> tuple[int, int]:
    """Return the address of a tensor's lowest byte, and how many bytes it has."""
    before, size = geometry.extent()
    address = (tensor.data or 0) + tensor.byte_offset - before
    if size and not (tensor.data and 0 < address <= sys.maxsize * 2 - size and size <= sys.maxsize):
        raise ExchangeError(
            "this tensor is malformed: its data is null, or reaches past all memory"
        )
    return address, size
