"""Where the parts of a type lie in memory, by C's rules for structs and arrays."""

from collections.abc import Callable, Mapping
from typing import TypeAlias, cast

import attrs

from typeir._support.errors import InvalidTypeError
from typeir._support.limits import MAX_INTEGER_BITS, TOO_MANY_BITS
from typeir._support.writer import brief
from typeir._types.base import Type
from typeir._types.numbers import Complex, Number
from typeir._types.storage import storage_size
from typeir._types.tensors import Tensor, Vector
from typeir.kernel import Index, Pointer, Struct


@attrs.frozen
class MemoryLayout:
    """What `layout(t)` gives in the dialects `c`, `cuda`, `opencl` and `metal`, all in bytes.

    `size` includes padding, as `sizeof` does. `offsets` has each field of a struct by name, in
    order, and is empty for any other type.

    >>> from typeir import dialects, parse
    >>> dialects.c.layout(parse("Struct[(tag: i8, value: f64)]"))
    MemoryLayout(size=16, alignment=8, offsets={'tag': 0, 'value': 8})
    """

    size: int
    alignment: int
    offsets: Mapping[str, int] = attrs.field(factory=dict, hash=False)


NumberLayout: TypeAlias = Callable[[Number | Vector], MemoryLayout]


def natural_layout(t: Type) -> MemoryLayout:
    """Lay out a number or a pointer as C does on a 64-bit machine."""
    size = cast(int, storage_size(t))  # Only a shape can make it a Dim.
    return MemoryLayout(size, size // 2 if isinstance(t, Complex) else size)


class Layouts:
    """Lays out types for one system, and each distinct part only once.

    `of_number` takes its numbers and vectors. `empty_size` is that of a struct without fields.
    """

    def __init__(self, of_number: NumberLayout = natural_layout, empty_size: int = 0) -> None:
        self._of_number = of_number
        self._empty_size = empty_size
        self._known: dict[Type, MemoryLayout] = {}

    def of(self, t: Type, root: Type | None = None) -> MemoryLayout:
        """Return the layout of `t`. An error names `root`, of which it is a part."""
        if (layout := self._known.get(t)) is None:
            layout = self._known[t] = self._lay_out(t, root or t)
            if layout.size.bit_length() > MAX_INTEGER_BITS:
                raise _no_layout(t, root or t, f"is too large: {TOO_MANY_BITS}")
        return layout

    def _lay_out(self, t: Type, root: Type) -> MemoryLayout:
        match t:
            case Struct():
                return self._struct(t, root)
            case Pointer() | Index():
                return natural_layout(t)
            case Number(bits=int()) | Vector(Number(bits=int()), int()):
                return self._of_number(t)
            case Tensor(Type() as element, size=int(count)):
                each = self.of(element, root)
                return MemoryLayout(count * each.size, each.alignment)
            case Number() | Vector() | Tensor():
                raise _no_layout(t, root, "has no fixed size")
        raise _no_layout(t, root, "is not a number, vector, pointer, struct or tensor")

    def _struct(self, t: Struct, root: Type) -> MemoryLayout:
        offsets, end, strictest = {}, 0, 1
        for name, member in t.fields:
            layout = self.of(member, root)
            alignment = 1 if t.packed else layout.alignment
            offsets[name] = offset = _round_up(end, alignment)
            end, strictest = offset + layout.size, max(strictest, alignment)
        size = _round_up(end, strictest) if t.fields else self._empty_size
        return MemoryLayout(size, strictest, offsets)


def _round_up(offset: int, alignment: int) -> int:
    return offset + -offset % alignment


def _no_layout(part: Type, root: Type, cause: str) -> InvalidTypeError:
    culprit = "it" if part is root else brief(part)
    return InvalidTypeError(f"{brief(root)} has no layout: {culprit} {cause}")
