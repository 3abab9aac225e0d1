"""From a caller's buffer to flat bytes, with every check on its layout and element format.

Use each view in a `with` block. Otherwise a traceback would keep the caller's buffer exported,
and an `mmap` could not be closed while the error passes.
"""

import functools
import sys
from typing import Any

from typeir._core.errors import ConversionError, one_of
from typeir._core.text import brief
from typeir.buffers._dlpack.protocol import needs_dlpack
from typeir.buffers._storage import STRUCT_CODES, Storage

_FOREIGN_ORDER = (">", "!") if sys.byteorder == "little" else ("<",)
_PLAIN_BYTES = "uint8"
# The type that an item format names. The width of a C integer is left to the item's size.
_ITEM_TYPES = (
    {code: name for name, code in STRUCT_CODES.items()}
    | dict.fromkeys("ln", "int{bits}")
    | dict.fromkeys("LNc", "uint{bits}")
    | dict.fromkeys(["Ze", "Zf", "Zd", "F", "D"], "complex{bits}")
)


def readable_bytes(buffer: object, storage: Storage, role: str) -> memoryview:
    """Return the bytes of a buffer of `storage`, in C order. A strided one is copied."""
    if needs_dlpack(buffer):
        from typeir.buffers._dlpack.source import exported_bytes  # Late, as it imports this module.

        return exported_bytes(buffer, storage, role)
    with _checked_view(buffer, storage, role) as view:
        if view.c_contiguous and view.nbytes:
            return view.cast("B")
        return memoryview(view.tobytes())


def writable_bytes(buffer: object, storage: Storage, role: str) -> memoryview:
    """Return the bytes of a buffer that is to receive elements of `storage`."""
    with _checked_view(buffer, storage, role) as view:
        if view.readonly:
            raise ConversionError(
                f"{role} is read-only; pass a writable buffer, such as a bytearray or an array"
            )
        return _in_place(view, role)


def shared_bytes(buffer: object, storage: Storage, role: str) -> memoryview:
    """Return the bytes of a buffer of `storage` themselves, and never a copy."""
    with _checked_view(buffer, storage, role) as view:
        return _in_place(view, role)


def _in_place(view: memoryview, role: str) -> memoryview:
    if not view.nbytes:
        return memoryview(bytearray())
    if not view.c_contiguous:
        raise ConversionError(f"{role} is strided; pass a C-contiguous buffer")
    return view.cast("B")


def count_elements(size_in_bytes: int, storage: Storage, role: str) -> int:
    """Return how many elements fill that many bytes, and refuse a partial one."""
    count, extra = divmod(size_in_bytes, storage.size)
    if extra:
        raise ConversionError(
            f"{role} ends in a partial element: {storage.name} needs a multiple of "
            f"{storage.size} bytes, not {size_in_bytes}"
        )
    return count


def _checked_view(buffer: Any, storage: Storage, role: str) -> memoryview:
    try:
        view = memoryview(buffer)
    except TypeError:
        raise ConversionError(
            f"{role} must be a buffer, such as bytes, an array or a NumPy array, "
            f"got {brief(buffer)}"
        ) from None
    except (BufferError, ValueError) as error:
        raise ConversionError(
            f"{role} does not offer its memory ({error}); pass a view of its bytes"
        ) from None
    if fault := _format_fault(view.format, view.itemsize, storage):
        view.release()
        raise ConversionError(f"{role} {fault}")
    return view


@functools.lru_cache(maxsize=256)
def _format_fault(item_format: str, item_size: int, storage: Storage) -> str | None:
    """Say why items of this format cannot be taken as `storage`, if they cannot."""
    held = _ITEM_TYPES.get(item_format.lstrip("@=<>!"), "").format(bits=8 * item_size)
    accepted = dict.fromkeys([storage.name, storage.encoding.name, _ITEM_TYPES[storage.typecode]])
    if held not in accepted and held != _PLAIN_BYTES:
        # Only these can be the item type of a buffer.
        names = [name for name in accepted if name in STRUCT_CODES or storage.parts == 2]
        return (
            f"holds {held or f'items of format {brief(item_format)}'}, not {storage.name}; "
            f"pass a buffer of {one_of([*names, 'plain bytes'])}"
        )
    if item_size > 1 and item_format.startswith(_FOREIGN_ORDER):
        return f"is not {sys.byteorder}-endian, as this machine is; swap its bytes first"
    return None
