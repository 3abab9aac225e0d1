"""`storage_size`, which adds up what each class says of its own size."""

from typeir._sizes.dims import Dim
from typeir._types.base import Sizer, Type, require_type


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
    return Sizer(require_type(t, "the argument of storage_size"), packed).bytes_of(t, 1)
