"""How many bytes a value of a type takes."""

from collections import Counter

from typeir._formats.encodings import bytes_for
from typeir._sizes.dims import Dim, sum_dims
from typeir._support.errors import InvalidTypeError
from typeir._support.writer import brief
from typeir._types.base import Type, require_type
from typeir._types.containers import List, Tuple
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor, Vector


def storage_size(t: Type, packed: bool = False) -> int | Dim:
    """Return the bytes of a number, vector, tensor, tuple or list, without padding.

    A value narrower than a byte takes a whole one, unless `packed`; then a tensor is rounded up
    once. A symbolic shape gives a `Dim`. Raises `InvalidTypeError` where the size is not known.

    A system may lay a vector out otherwise. The fp4 vectors of PyTorch and CUDA need `packed`,
    CUDA's fp6 vectors must not have it, and OpenCL and Metal pad three lanes to four.
    """
    return _Sizer(require_type(t, "the argument of storage_size"), packed).bytes_of(t)


class _Sizer:
    def __init__(self, root: Type, packed: bool) -> None:
        self.root = root
        self.packed = packed
        self.known: dict[Type, int | Dim] = {}

    def bytes_of(self, t: Type) -> int | Dim:
        if t not in self.known:
            self.known[t] = self.measure(t)
        return self.known[t]

    def measure(self, t: Type) -> int | Dim:
        match t:
            case Number() | Vector():
                return self.bytes_of_many(t, 1)
            case Tensor(element=Type() as element):
                count = t.size
                if count is None:
                    raise self.unknown(t, "has an unknown rank or dimension")
                return self.bytes_of_many(element, count)
            case Tuple(elements=tuple() as elements) | List(elements=tuple() as elements):
                return sum_dims(self.bytes_of(e) * n for e, n in Counter(elements).items())
            case Tuple() | List():
                raise self.unknown(t, "has no fixed length")
            case Tensor():
                raise self.unknown(t, "has no element type")
            case _:
                raise self.unknown(t, "is not a number, vector, tensor, tuple or list")

    def bytes_of_many(self, t: Type, count: int | Dim) -> int | Dim:
        if isinstance(t, Vector):
            if t.element is None or t.lanes is None:
                raise self.unknown(t, "has no number of lanes")
            return self.bytes_of_many(t.element, count * t.lanes)
        if not isinstance(t, Number):
            return count * self.bytes_of(t)
        if t.bits is None:
            raise self.unknown(t, "has no width; use a concrete number type, such as float32")
        bits: int = t.bits
        if self.packed:
            return (count * bits + 7) // 8
        return count * ((bits + 7) // 8 if t._schema.user_defined else bytes_for(bits))

    def unknown(self, t: Type, reason: str) -> InvalidTypeError:
        culprit = "it" if t is self.root else brief(t)
        return InvalidTypeError(f"the size of {brief(self.root)} is not known: {culprit} {reason}")
