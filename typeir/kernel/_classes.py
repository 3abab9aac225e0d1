"""The classes that a kernel language adds, and where their parts lie in memory."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Final

import attrs

from typeir._sizes.dims import Dim, sum_dims
from typeir._support.coercion import as_flag, as_name, optional_name
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.limits import MAX_INTEGER_BITS, TOO_MANY_BITS
from typeir._types.base import NoSizeError, Object, Role, Sizer, Type, storage_size
from typeir._types.declaration import builtin_type, validate_type
from typeir._types.number_table import float4_e2m1fn, int64
from typeir._types.numbers import Complex, Number
from typeir._types.objects import Entries, checked_entries
from typeir._types.tensors import Tensor, Vector

_POINTER_BITS: Final = 64


@builtin_type
class Pointer(Object):
    """The address of an `element`, in the address `space` of that name, or in any if it is None.

    Rules never promote the element. Raises `InvalidTypeError` if it is no type.
    """

    _notation = ("Pointer[{element}]", "Pointer[{element},{space:name}]")
    _roles: ClassVar = {"element": Role.UNPROMOTED, "space": Role.OPEN}

    element: Type = attrs.field(validator=validate_type)
    space: str | None = attrs.field(default=None, converter=optional_name)

    def _bytes(self, count: int | Dim, sizer: Sizer) -> int | Dim:
        return count * (_POINTER_BITS // 8)


@builtin_type
class Index(Number):
    """An integer as wide as the target's pointers. It is sized, and promotes, as `int64`."""

    bits: ClassVar[int] = _POINTER_BITS
    min: ClassVar[int] = int64.min
    max: ClassVar[int] = int64.max

    def _operand(self) -> Type:
        return int64


def _fields(fields: Mapping[str, Type] | Iterable[tuple[str, Type]]) -> Entries:
    return checked_entries(fields, "Struct", "field")


def _packed(packed: bool) -> bool:
    return as_flag(packed, "packed")


@builtin_type
class Struct(Object):
    """A record of named `fields`, given in order as a mapping or as pairs.

    An array member is a `Tensor` of fixed shape. Structs that differ in `name` are unrelated. A
    `packed` one has no padding. Raises `InvalidTypeError` if two fields have one name.

    >>> from typeir import float32
    >>> print(Struct({"x": float32, "y": float32}, name="Point"))
    kernel.Struct[(x: Float32, y: Float32),name=Point]
    """

    _notation = (
        "Struct[({fields:members})]",
        "Struct[({fields:members}),name={name:name}]",
        "Struct[({fields:members}),packed={packed:value}]",
        "Struct[({fields:members}),name={name:name},packed={packed:value}]",
    )
    # A struct is memory, so a field of another type makes it another struct.
    _roles: ClassVar = {"fields": Role.UNPROMOTED}

    fields: Entries = attrs.field(converter=_fields)
    name: str | None = attrs.field(default=None, converter=optional_name)
    packed: bool = attrs.field(default=False, converter=_packed)

    def _bytes(self, count: int | Dim, sizer: Sizer) -> int | Dim:
        if sizer.packed:
            return count * sum_dims(sizer.bytes_of(t, 1) for _, t in self.fields)
        # OpenCL has C's rules, and Metal differs from those only where CUDA does.
        systems = sizer.memo.setdefault(Struct, [Layouts(), Layouts(empty_size=1, is_cuda=True)])
        size, other = (layouts.of(self).size for layouts in systems)
        if size != other:
            raise NoSizeError(
                f"takes {brief(size)} bytes in some systems and {brief(other)} in others; use "
                "layout of dialects.c, cuda, opencl or metal, or pass packed=True for no padding"
            )
        total: int | Dim = count * size
        return total


@builtin_type
class Opaque(Object):
    """A type of another system that typeir only carries: the `text` that its `dialect` writes.

    Raises `InvalidTypeError` unless both are strings.
    """

    _notation = ("Opaque[{dialect:name},{text:name}]",)

    dialect: str = attrs.field(converter=as_name)
    text: str = attrs.field(converter=as_name)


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


@attrs.define
class Layouts:
    """Lays out types for one system, by default C on a 64-bit machine. Each part is done once."""

    empty_size: int = 0
    """The bytes of a struct without fields: none in GNU C, and one in C++."""
    is_cuda: bool = False
    spell: Callable[[Type], object] | None = None
    """Refuses the numbers that the system lacks. Without it, even a size may be a `Dim`."""
    _known: dict[Type, MemoryLayout] = attrs.Factory(dict)

    def of(self, t: Type, root: Type | None = None) -> MemoryLayout:
        """Return the layout of `t`. An error names `root`, of which it is a part."""
        if (layout := self._known.get(t)) is None:
            layout = self._known[t] = self._lay_out(t, root or t)
            if isinstance(layout.size, int) and layout.size.bit_length() > MAX_INTEGER_BITS:
                raise _no_layout(t, root or t, f"is too large: {TOO_MANY_BITS}")
        return layout

    def _lay_out(self, t: Type, root: Type) -> MemoryLayout:
        match t:
            case Struct():
                return self._struct(t, root)
            case Pointer() | Number(bits=int()) | Vector(Number(bits=int()), int()):
                if self.spell and not isinstance(t, Pointer | Index):
                    self.spell(t)
                return self._vector(t) if isinstance(t, Vector) else self._scalar(t)
            case Tensor(Type() as element) if isinstance(t.size, int if self.spell else int | Dim):
                each = self.of(element, root)
                count: Any = t.size
                return MemoryLayout(count * each.size, each.alignment)
            case Number() | Vector() | Tensor():
                raise _no_layout(t, root, "has no fixed size")
        raise _no_layout(t, root, "is not a number, vector, pointer, struct or tensor")

    def _scalar(self, t: Type) -> MemoryLayout:
        size: Any = storage_size(t)
        is_aligned_as_a_part = isinstance(t, Complex) and not self.is_cuda
        return MemoryLayout(size, size // 2 if is_aligned_as_a_part else size)

    def _vector(self, t: Any) -> MemoryLayout:
        lane, room = self._scalar(t.element).size, 1 << (t.lanes - 1).bit_length()
        if not self.is_cuda:
            return MemoryLayout(room * lane, room * lane)
        size = (t.lanes + 1) // 2 if t.element is float4_e2m1fn else t.lanes * lane
        return MemoryLayout(size, min(size, 16) if t.lanes == room else lane)

    def _struct(self, t: Struct, root: Type) -> MemoryLayout:
        offsets, end, strictest = {}, 0, 1
        for name, member in t.fields:
            layout = self.of(member, root)
            alignment = 1 if t.packed else layout.alignment
            offsets[name] = offset = _round_up(end, alignment)
            end, strictest = offset + layout.size, max(strictest, alignment)
        size = _round_up(end, strictest) if t.fields else self.empty_size
        return MemoryLayout(size, strictest, offsets)


def _round_up(offset: int, alignment: int) -> int:
    return (offset + alignment - 1) // alignment * alignment


def _no_layout(part: Type, root: Type, cause: str) -> InvalidTypeError:
    culprit = "it" if part is root else brief(part)
    return InvalidTypeError(f"{brief(root)} has no layout: {culprit} {cause}")
