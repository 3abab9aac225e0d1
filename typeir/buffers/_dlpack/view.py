"""`TensorView` and `from_dlpack`."""

import importlib
from typing import Any

from typeir._support.errors import InvalidTypeError, UnsupportedTypeError, brief
from typeir._types.base import require_type
from typeir._types.numbers import Number, is_concrete
from typeir._types.tensors import Tensor, Vector
from typeir.buffers._backends import backend
from typeir.buffers._dlpack import protocol
from typeir.buffers._dlpack.block import Block, Geometry
from typeir.buffers._dlpack.protocol import ExchangeError
from typeir.buffers._memory import shared_bytes
from typeir.buffers._storage import storage_of
from typeir.dialects import dlpack, to_numpy


class TensorView:
    """A typed tensor over memory that another object owns, which any DLPack consumer can share.

    `buffer` is C-contiguous and exactly the size of `tensor_type`. Values are packed, as `pack`
    gives them, unless `padded` says that each has 1, 2, 4 or 8 bytes of its own, as in `convert`.
    Raises `ExchangeError` if the buffer does not fit the type.
    """

    __slots__ = ("__weakref__", "_block")

    def __init__(self, buffer: object, tensor_type: Tensor, *, padded: bool = False) -> None:
        storage = storage_of(_number_in(tensor_type), "tensor_type")
        geometry = Geometry.of(tensor_type, None, bool(padded))
        with shared_bytes(buffer, storage, "buffer", writes=False) as memory:
            if len(memory) != (needed := geometry.extent()[1]):
                other = Geometry.of(tensor_type, None, not geometry.padded).extent()[1]
                hint = f"; pass padded={not padded} if that is its layout" * (len(memory) == other)
                wanted = f"{brief(tensor_type)} needs exactly {brief(needed)}"
                raise ExchangeError(f"buffer has {len(memory)} bytes, but {wanted}{hint}")
            self._block = Block(geometry, memoryview(memory))

    @property
    def type(self) -> Tensor:
        """The type of the elements, and the shape."""
        return self._block.geometry.type

    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each dimension, in elements. It may be zero or negative."""
        return self._block.geometry.strides

    @property
    def padded(self) -> bool:
        """Whether the values have spare bits between them, as in `convert`."""
        return self._block.geometry.padded

    @property
    def data(self) -> memoryview:
        """The flat bytes, which keep their owner alive. Raises `BufferError` if not contiguous."""
        if not self._block.geometry.is_contiguous:
            raise ExchangeError(
                f"{brief(self.type)} with the strides {brief(self.strides)} is not contiguous; "
                "convert() makes a copy in C order"
            )
        return memoryview(self._block.memory)  # The caller may release it.

    def __repr__(self) -> str:
        return f"<TensorView of {self.type}, strides {self.strides}>"

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        """Return a NumPy array over the same memory. Only packed values have to be copied."""
        held = to_numpy(self._block.geometry.number)
        if self._block.geometry.is_packed and copy is False:
            raise ExchangeError("NumPy has no packed arrays, so these values must be copied")
        block = self._block.unpacked() if self._block.geometry.is_packed else self._block
        geometry, numpy = block.geometry, importlib.import_module("numpy")
        shape, size = geometry.shape_with_lanes, geometry.element_bits // 8
        strides = [size * step for step in geometry.strides] + [held.itemsize]
        memory = block.memory.toreadonly() if block.from_legacy_capsule else block.memory
        # By way of an array, which keeps the memory exported for as long as it lives.
        flat = numpy.frombuffer(memory, "uint8")
        values = numpy.ndarray(shape, held, flat, geometry.extent()[0], strides[: len(shape)])
        return numpy.array(values, dtype, copy=copy) if copy or dtype is not None else values

    def __dlpack_device__(self) -> tuple[int, int]:
        """Return DLPack's name for the CPU."""
        return protocol.CPU, 0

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
        data_type = _data_type(self._block.geometry)
        block = self._block.copied() if copy else self._block
        geometry = block.geometry
        is_versioned = _major(max_version) >= protocol.VERSION[0]
        # A versioned capsule without the flag grants writing. A legacy one says nothing either way.
        is_read_only = block.memory.readonly or (block.from_legacy_capsule and is_versioned)
        flags = protocol.READ_ONLY * is_read_only | protocol.IS_PADDED * geometry.padded
        if flags and not is_versioned:
            fact, remedy = ("padded", "pack") if geometry.padded else ("read-only", "copy")
            raise ExchangeError(
                f"this tensor is {fact}, which the legacy capsule that was asked for cannot say; "
                f"pass max_version={protocol.VERSION}, or {remedy} the buffer"
            )

        from typeir.buffers._native import export_dlpack

        return export_dlpack(
            block.memory,
            geometry.extent()[0],
            data_type,
            geometry.shape,
            geometry.strides,
            protocol.VERSION if is_versioned else (0, 0),
            flags | protocol.IS_COPIED * bool(copy),
        )


def from_dlpack(x: object) -> TensorView:
    """Return a view of a tensor in CPU memory, such as one of NumPy, PyTorch or JAX, with no copy.

    `x` has `__dlpack__`, or is a capsule that it returned. What cannot be shared raises
    `ExchangeError`.
    """
    if isinstance(x, TensorView):
        return x
    from typeir.buffers._dlpack.consumer import consume  # Late, as it needs ctypes.

    view = TensorView.__new__(TensorView)
    view._block = consume(x)
    return view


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


def _data_type(geometry: Geometry) -> tuple[int, int, int]:
    """Return DLPack's description of the elements, if it has one."""
    if geometry.padded and geometry.number.bits > 8:
        raise ExchangeError("DLPack pads only values of under 8 bits; pack the buffer")
    try:
        code, bits, _ = dlpack.spell(geometry.number)
    except UnsupportedTypeError as error:
        raise protocol.UnsupportedElementError(f"{error}; convert it, or pass .data") from None
    return code, bits, geometry.lanes


def _major(version: object) -> int:
    match version:
        case None:
            return 0
        case [int(major), _]:
            return major
    raise ExchangeError(f"max_version must be like {protocol.VERSION}, got {brief(version)}")
