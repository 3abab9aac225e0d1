"""The block formats, in which each short run of values has a scale of its own."""

from typing import Any, Final, NamedTuple

import attrs

from typeir._sizes.dims import Dim
from typeir._sizes.shapes import Shape, brief_shape, never_equal
from typeir._support.coercion import as_name
from typeir._support.errors import InvalidTypeError, one_of
from typeir._support.writer import brief
from typeir._types import number_table as numbers
from typeir._types.base import NoSizeError, Object, Sizer
from typeir._types.declaration import builtin_type
from typeir._types.numbers import Float, Number
from typeir._types.vocabulary import add_constant


class _Format(NamedTuple):
    element: Number
    block: int = 32
    scale: Float = numbers.float8_e8m0fnu


_FORMATS: Final = {
    "mxfp8_e4m3": _Format(numbers.float8_e4m3fn),
    "mxfp8_e5m2": _Format(numbers.float8_e5m2),
    "mxfp6_e2m3": _Format(numbers.float6_e2m3fn),
    "mxfp6_e3m2": _Format(numbers.float6_e3m2fn),
    "mxfp4": _Format(numbers.float4_e2m1fn),
    "mxint8": _Format(numbers.int8),
    "nvfp4": _Format(numbers.float4_e2m1fn, 16, numbers.float8_e4m3fn),
    "q8_0": _Format(numbers.int8, scale=numbers.float16),
    "q4_0": _Format(numbers.uint4, scale=numbers.float16),
}


def _format_name(name: str) -> str:
    if (known := as_name(name).strip().lower()) not in _FORMATS:
        raise InvalidTypeError(f"a block format is {one_of(_FORMATS)}, got {brief(name)}")
    return known


@builtin_type
class Blocked(Object):
    """A tensor's element in the block format of this `name`, such as `mxfp4` or `q8_0`.

    Each run of `block` values along the last axis shares a scale, which is stored with the data.
    Raises `InvalidTypeError` for an unknown name.

    >>> from typeir import Tensor, storage_size
    >>> storage_size(Tensor(mxfp4, (2, 64)), packed=True)
    68
    """

    __module__ = "typeir.quant"
    _notation = ("Blocked[{name:name}]",)
    _is_quantized = True

    name: str = attrs.field(converter=_format_name)

    @property
    def element(self) -> Number:
        """The type of a code. One of `mxint8` counts 64ths, and one of `q4_0` has 8 added."""
        return _FORMATS[self.name].element

    @property
    def block(self) -> int:
        """The number of values that share a scale."""
        return _FORMATS[self.name].block

    @property
    def scale(self) -> Float:
        """The type of a block's scale."""
        return _FORMATS[self.name].scale

    def _constant(self) -> str | None:
        return None if self._schema.user_defined else f"quant.{self.name}"

    def __reduce__(self) -> str | tuple[Any, ...]:
        return super().__reduce__() if self._schema.user_defined else self.name

    def _check_shape(self, shape: Shape) -> None:
        if not shape or (shape[-1] is not None and never_equal(shape[-1] % self.block, 0)):
            raise InvalidTypeError(
                f"{brief(self)} needs a last axis that is a multiple of {self.block}, "
                f"got the shape {brief_shape(shape)}"
            )

    def _bytes(self, count: int | Dim, sizer: Sizer) -> int | Dim:
        if isinstance(count, int) and count % self.block:
            raise NoSizeError(f"is stored in blocks of {self.block}; ask of a Tensor of it")
        size = sizer.bytes_of(self.element, self.block) + sizer.bytes_of(self.scale, 1)
        return count // self.block * size + 4 * (self.name == "nvfp4")  # Its tensor scale.


def _declared(name: str) -> Blocked:
    t = Blocked(name)
    add_constant(t, [f"quant.{name}"])
    return t


mxfp8_e4m3: Final = _declared("mxfp8_e4m3")
mxfp8_e5m2: Final = _declared("mxfp8_e5m2")
mxfp6_e2m3: Final = _declared("mxfp6_e2m3")
mxfp6_e3m2: Final = _declared("mxfp6_e3m2")
mxfp4: Final = _declared("mxfp4")
mxint8: Final = _declared("mxint8")
nvfp4: Final = _declared("nvfp4")
q8_0: Final = _declared("q8_0")
q4_0: Final = _declared("q4_0")
