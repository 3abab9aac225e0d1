"""The number types of a buffer's items, which the buffer protocol gives as `struct` formats."""

import sys

from typeir._types.number_table import NUMBER_TYPES
from typeir._types.numbers import Bool, Complex, Float, Int, Number, UInt

# The width is left to the item's size, as a C integer's depends on the platform.
_CLASSES: dict[str, type[Number]] = {
    "?": Bool,
    **dict.fromkeys("bhilqn", Int),
    **dict.fromkeys("BHILQNc", UInt),
    **dict.fromkeys("efd", Float),
    **dict.fromkeys(["Ze", "Zf", "Zd", "F", "D"], Complex),
}
_NUMBERS: dict[object, Number] = {(type(t), t.bits): t for t in reversed(NUMBER_TYPES)}
_FOREIGN_ORDER = (">", "!") if sys.byteorder == "little" else ("<",)


def item_type(item_format: str, item_size: int) -> Number | None:
    """Return the type of the items, whatever their byte order, or None if they are no numbers."""
    return _NUMBERS.get((_CLASSES.get(item_format.lstrip("@=<>!")), 8 * item_size))


def is_swapped(view: memoryview) -> bool:
    """Whether the items are not in this machine's byte order."""
    return view.itemsize > 1 and view.format.startswith(_FOREIGN_ORDER)
