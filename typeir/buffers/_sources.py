"""The bytes that a conversion reads, from a buffer or from a DLPack exporter."""

import contextlib
from typing import Any

from typeir._support.errors import ConversionError
from typeir._types.numbers import Number
from typeir.buffers._dlpack.protocol import needs_dlpack
from typeir.buffers._dlpack.view import TensorView, from_dlpack
from typeir.buffers._memory import element_and_shape, flat_bytes
from typeir.buffers._storage import Storage

# PyTorch may put off these operations, and then its memory does not hold its values.
_LAZY_OPERATIONS = ("resolve_conj", "resolve_neg")


def readable_bytes(source: object, storage: Storage, role: str) -> memoryview:
    """Return the elements of a buffer or a tensor of `storage` as flat bytes, in C order."""
    read = _exported_bytes if needs_dlpack(source) else flat_bytes
    return read(source, storage, role)


def described(source: object, role: str) -> tuple[Number, tuple[int, ...]]:
    """Return the type of a buffer's or a tensor's numbers, and their shape."""
    if not needs_dlpack(source):
        return element_and_shape(source, role)
    geometry = _resolved_view(source)._block.geometry
    return geometry.number, geometry.shape_with_lanes


def _resolved_view(exporter: Any) -> TensorView:
    """Return a view of memory that holds a tensor's values."""
    for name in _LAZY_OPERATIONS:
        with contextlib.suppress(AttributeError, ValueError):  # `from_dlpack` words a refusal.
            exporter = getattr(exporter, name)()
    return from_dlpack(exporter)


def _exported_bytes(exporter: Any, storage: Storage, role: str) -> memoryview:
    """Return the values of a tensor in C order, unpacked. They are copied only if need be."""
    block = _resolved_view(exporter)._block
    held = block.geometry.number
    if held.name not in storage.item_types:
        raise ConversionError(
            f"{role} holds {held.name}, not {storage.name}; name that type, or view it as uint8"
        )
    return memoryview(block.unpacked().memory)  # The caller releases it.
