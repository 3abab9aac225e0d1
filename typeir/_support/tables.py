"""`Table`: many numbers in one field of a type, kept as compactly as an array."""

import array
import itertools
import math
import struct
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Self

from typeir._support import limits
from typeir._support.coercion import bounded_tuple
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.symbolic import is_symbolic

_NOUNS = {"d": "a number", "i": "an integer of at most 32 bits"}
_SHOWN = 3
# Those of the float64s whose magnitude is from 2**-111 to 2**113.
_MODERATE_TOP_BYTES = bytes(top | sign for top in range(0x39, 0x47) for sign in (0, 0x80))


class Table(Sequence[Any]):
    """An array of float64 or int32 that never changes. It reads and compares as nested tuples."""

    def __init__(self, typecode: str, shape: tuple[int, ...], data: bytes) -> None:
        _check_size(shape)
        self.typecode, self.shape, self.data = typecode, shape, data
        self.key = shape, data  # Tells tables apart, far more quickly than their numbers do.
        top_bytes = data[7 * (sys.byteorder == "little") :: 8]
        self.is_plainly_normal = not top_bytes.translate(None, _MODERATE_TOP_BYTES)
        """Whether a glance at float64s shows that all are normal float32s. False says nothing."""

    @classmethod
    def of(cls, value: Any, typecode: str, role: str) -> Self:
        """Read a number, nested sequences or any library's array. `role` names it in errors."""
        if isinstance(value, cls) and value.typecode == typecode:
            return value
        if type(value) is float and typecode == "d":
            return cls(typecode, (), struct.pack("d", value))
        is_numpy = type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)
        # For these kinds, `astype` does what Python would.
        if is_numpy and typecode == "d" and value.size and value.dtype.kind in "fiu":
            _check_size(value.shape)
            return cls(typecode, value.shape, value.astype(typecode).tobytes())
        shape, items = _flattened(value, role)
        try:
            if not any(isinstance(item, bool) for item in _one_of_each_class(items)):
                return cls(typecode, shape, array.array(typecode, items).tobytes())
        except (TypeError, OverflowError):
            pass
        raise InvalidTypeError(f"each {role} must be {_NOUNS[typecode]}, got {brief(value)}")

    @property
    def flat(self) -> "memoryview[Any]":
        """The numbers, in C order."""
        return memoryview(self.data).cast(self.typecode)  # type: ignore[call-overload,no-any-return]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self[row] for row in range(len(self))[index])
        if len(self.shape) == 1:
            return self.flat[index]
        size = len(self.data) // len(self)
        start = range(len(self))[index] * size
        return Table(self.typecode, self.shape[1:], self.data[start : start + size])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.flat) if len(self.shape) == 1 else super().__iter__()

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Table):
            return self.key == other.key
        return tuple(self) == other if isinstance(other, tuple) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        return sys.modules["numpy"].array(self.flat, dtype, copy=copy).reshape(self.shape)

    def __repr__(self) -> str:
        return repr(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        view: Any = memoryview(self.data)
        return tuple, (view.cast(self.typecode, self.shape).tolist(),)  # It names nothing private.


@brief.register
def _brief_table(table: Table) -> str:
    if math.prod(table.shape) <= _SHOWN + 1:
        return repr(table).replace(" ", "").replace(",)", ")")
    first = ",".join(f"{number:g}" for number in table.flat[:_SHOWN])
    return f"({first},... {'x'.join(map(str, table.shape))} in all)"


def _flattened(value: object, role: str) -> tuple[tuple[int, ...], list[Any]]:
    """Return the shape of nested sequences, and their items in C order."""
    shape: list[int] = []
    items = [_plain(value, role)]
    while hasattr(type(items[0]), "__iter__") and not isinstance(items[0], str):
        if len(shape) == limits.MAX_RANK:
            raise InvalidTypeError(limits.TOO_MANY_DIMENSIONS)
        bounds = f"a sequence for {role}", limits.MAX_ELEMENTS, limits.TOO_MANY_ELEMENTS
        rows = [row if type(row) in (list, tuple) else bounded_tuple(row, *bounds) for row in items]
        if set(map(len, rows)) != {len(rows[0])} or not rows[0]:
            raise InvalidTypeError(f"the rows of {role} must have one length, which is not 0")
        shape.append(len(rows[0]))
        _check_size(shape)
        items = list(itertools.chain.from_iterable(rows))
        if any(type(item) not in (int, float, list, tuple) for item in _one_of_each_class(items)):
            items = [_plain(item, role) for item in items]
    return tuple(shape), items


def _check_size(shape: Sequence[int]) -> None:
    if math.prod(shape) > limits.MAX_SCALES:
        raise InvalidTypeError(limits.TOO_MANY_SCALES)


def _one_of_each_class(items: list[Any]) -> list[Any]:
    return list(dict(zip(map(type, items), items, strict=True)).values())


def _plain(value: Any, role: str) -> Any:
    if is_symbolic(value):
        raise InvalidTypeError(f"a {role} must be known, got {brief(value)}")
    return value.tolist() if hasattr(type(value), "tolist") else value
