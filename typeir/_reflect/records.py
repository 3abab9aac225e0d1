"""The types of NumPy's structured dtypes, and of ctypes' structures, pointers and arrays."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from typeir._reflect.walk import Walk
from typeir._support.errors import UnsupportedTypeError, brief
from typeir._types.base import Type
from typeir._types.meta_types import AnyType
from typeir._types.number_table import is_swapped, item_type, uint8
from typeir._types.objects import Function
from typeir._types.tensors import Tensor
from typeir.dialects import numpy
from typeir.kernel import Pointer, Struct
from typeir.kernel._classes import Layouts

# By ctypes' codes for `void*` and `char*`. A `char` is a byte, as it is in a buffer.
_POINTERS = {"P": Pointer(AnyType()), "z": Pointer(uint8)}


class _Use(NamedTuple):
    """One use of a class. The walk does not share these, as a circle is cut at only some uses."""

    cls: type


class RecordReader:
    """Gives the type of a NumPy dtype, or of the instances of a ctypes class, in a `Walk`."""

    def __init__(self) -> None:
        self._layouts = Layouts()

    def step(self, record: Any, walk: Walk) -> Type:
        if isinstance(record, _Use):
            return self._ctype(record.cls, walk)
        return self._ctype(record, walk) if isinstance(record, type) else self._dtype(record, walk)

    def _dtype(self, dtype: Any, walk: Walk) -> Type:
        if dtype.subdtype:
            return _array(walk(dtype.base), *dtype.shape)
        if dtype.names is None:
            return numpy.read(dtype)
        fields = dtype.fields
        members = {name: walk(fields[name][0]) for name in dtype.names}
        guess = Struct(members, packed=not dtype.isalignedstruct)
        return self._struct(dtype, guess, {n: fields[n][1] for n in dtype.names}, dtype.itemsize)

    def _ctype(self, cls: Any, walk: Walk) -> Type:
        import ctypes  # Slow to import, and already loaded by whoever made the class.

        def part(inner: type) -> Type:
            return walk(inner if issubclass(inner, ctypes.Structure) else _Use(inner))

        if issubclass(cls, ctypes._Pointer):
            # Types are finite, so the pointer that closes a circle is a `void*`.
            target = getattr(cls, "_type_", None)
            return Pointer(AnyType() if target is None or walk.is_open(target) else part(target))
        if issubclass(cls, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            return Pointer(Function())
        if issubclass(cls, ctypes.Union):
            raise _refusal(cls, "there are no unions")
        if issubclass(cls, ctypes.Structure) and cls is not ctypes.Structure:
            members = [f for base in cls.__mro__[::-1] for f in vars(base).get("_fields_", ())]
            if any(len(member) > 2 for member in members):
                raise _refusal(cls, "a Struct has no bit fields")
            fields = [(name, part(member)) for name, member in members]
            guess = Struct(fields, cls.__name__, getattr(cls, "_pack_", 0) == 1)
            offsets = {name: getattr(cls, name).offset for name, _ in members}
            return self._struct(cls, guess, offsets, ctypes.sizeof(cls))
        if not hasattr(cls, "_type_"):
            raise _refusal(cls, "it is abstract")
        if issubclass(cls, ctypes.Array):
            array: Any = cls
            return _array(part(array._type_), array._length_)
        return _POINTERS.get(cls._type_) or _number(cls, ctypes.sizeof(cls))

    def _struct(self, record: object, guess: Struct, offsets: Mapping[str, int], size: int) -> Type:
        """Return `guess`, or else the same with the other packing, if it has these offsets."""
        for packed in (guess.packed, not guess.packed):
            t = Struct(guess.fields, guess.name, packed)
            layout = self._layouts.of(t)
            if (layout.offsets, layout.size) == (offsets, size):
                return t
        raise _refusal(record, "its fields lie neither where C puts them nor packed")


def _array(element: Type, *shape: int) -> Tensor:
    """An array of arrays is one tensor."""
    if isinstance(element, Tensor):
        return Tensor(element.element, (*shape, *(element.shape or ())))
    return Tensor(element, shape)


def _number(cls: Any, size: int) -> Type:
    view = memoryview(cls.from_buffer_copy(bytes(size)))
    if is_swapped(view) or not (t := item_type(view.format, size)):
        raise _refusal(cls, "it is no number type in this machine's byte order")
    return t


def _refusal(record: object, cause: str) -> UnsupportedTypeError:
    return UnsupportedTypeError(f"{brief(record)} has no type: {cause}")
