"""The bytes that a conversion reads, from a buffer or from a DLPack exporter."""

import contextlib
import math
from typing import Any

from typeir._support.errors import ConversionError
from typeir.buffers._backends import active_backend
from typeir.buffers._dlpack.protocol import needs_dlpack
from typeir.buffers._dlpack.view import from_dlpack
from typeir.buffers._memory import flat_bytes
from typeir.buffers._storage import Storage

# PyTorch may put off these operations, and then its memory does not hold its values.
_LAZY_OPERATIONS = ("resolve_conj", "resolve_neg")


def readable_bytes(source: object, storage: Storage, role: str) -> memoryview:
    """Return the elements of a buffer or a tensor of `storage` as flat bytes, in C order."""
    read = _exported_bytes if needs_dlpack(source) else flat_bytes
    return read(source, storage, role)


def _exported_bytes(exporter: Any, storage: Storage, role: str) -> memoryview:
    """Return the values of a tensor in C order, unpacked. They are copied only if need be."""
    for name in _LAZY_OPERATIONS:
        with contextlib.suppress(AttributeError, ValueError):  # `from_dlpack` words a refusal.
            exporter = getattr(exporter, name)()
    block = from_dlpack(exporter)._block
    geometry = block.geometry
    held = geometry.number
    if held.name not in storage.item_types:
        raise ConversionError(
            f"{role} holds {held.name}, not {storage.name}; name that type, or view it as uint8"
        )
    memory = (block if geometry.is_contiguous else block.copied()).memory
    if geometry.is_packed:
        values = memoryview(bytearray(math.prod(geometry.shape) * geometry.lanes * storage.size))
        active_backend().repack(memory, held.bits, values, 8 * storage.size)
        return values
    return memoryview(memory)  # The caller releases it.
