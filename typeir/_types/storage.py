"""`storage_size`, which adds up what each class says of its own size."""

from typing import Any

from typeir._sizes.dims import Dim
from typeir._support.errors import InvalidTypeError
from typeir._support.writer import brief
from typeir._types.base import NoSizeError, Type, require_type


def storage_size(t: Type, packed: bool = False) -> int | Dim:
    """Return the bytes of a number, vector, pointer, tensor, struct, tuple or list.

    A struct has C's padding, and a value narrower than a byte takes a whole one. With `packed`,
    neither is so, and a tensor is rounded up once. A symbolic shape gives a `Dim`. Raises
    `InvalidTypeError` where the size is not known, as for a struct that C, CUDA, OpenCL and Metal
    pad differently; their dialects have `layout(t)`.

    >>> from typeir import Tensor, float32
    >>> print(storage_size(Tensor(float32, ("N", 3))))
    12*N
    """
    return _Sizer(require_type(t, "the argument of storage_size"), packed).bytes_of(t, 1)


class _Sizer:
    def __init__(self, root: Type, packed: bool) -> None:
        self.packed = packed
        self.memo: dict[type, Any] = {}
        self._root = root
        self._known: dict[tuple[Type, int | Dim], int | Dim] = {}

    def bytes_of(self, t: Type, count: int | Dim) -> int | Dim:
        if (size := self._known.get(key := (t, count))) is None:
            try:
                size = self._known[key] = t._bytes(count, self)
            except NoSizeError as reason:
                culprit = "it" if t is self._root else brief(t)
                problem = f"the size of {brief(self._root)} is not known"
                raise InvalidTypeError(f"{problem}: {culprit} {reason}") from None
        return size
