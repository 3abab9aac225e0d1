"""The quantized elements: `Affine` codes, and the block formats, whose runs share a scale."""

import contextlib
import itertools
import math
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, Final, NamedTuple, SupportsIndex

import attrs

from typeir._sizes.dims import Dim
from typeir._sizes.shapes import Shape, brief_shape, never_equal, never_same_shape
from typeir._support.coercion import as_name, bounded_int, bounded_tuple, exact_int
from typeir._support.errors import InvalidTypeError, brief, one_of
from typeir._support.limits import MAX_RANK
from typeir._support.tables import Table
from typeir._types import number_table as n
from typeir._types.base import NoSizeError, Object, Role, Sizer, Type, field_values
from typeir._types.casting import has_value
from typeir._types.declaration import builtin_type, validate_type
from typeir._types.meta_types import TypeVar
from typeir._types.numbers import Float, Int, Number, UInt, is_concrete
from typeir._types.vocabulary import add_constant

_MAX_STORAGE_BITS: Final = 16
_KEYWORDS: Final = ("scale", "zero_point", "axis", "block", "range")
_OPTIONAL_TEXT: Final = (",{expressed}", *(f",{name}={{{name}:value}}" for name in _KEYWORDS))


def _scale(scale: object) -> Any:
    if scale is None:
        return None
    table = Table.of(scale, "d", "scale")
    if not table.is_plainly_normal:
        for number in itertools.filterfalse(math.isfinite, table.flat):
            raise InvalidTypeError(f"a scale must be finite, got {number}")
    return table if table.shape else table.flat[0]


def _zero_point(zero_point: object) -> Any:
    try:
        table = Table.of(zero_point, "i", "zero point")
    except InvalidTypeError:
        with contextlib.suppress(InvalidTypeError):  # In ONNX, those of floats are float zeros.
            if not any(Table.of(zero_point, "d", "zero point").flat):
                return 0
        raise
    return table if table.shape else table.flat[0]


def _axis(axis: SupportsIndex | None) -> int | None:
    return None if axis is None else bounded_int(axis, "an axis", -MAX_RANK, MAX_RANK - 1)


def _block(block: SupportsIndex | None) -> int | None:
    return None if block is None else bounded_int(block, "a block", 1)


def _range(ends: Iterable[SupportsIndex] | None) -> tuple[int, int] | None:
    if ends is None:
        return None
    wanted = "a range as two rising integers, such as (-127, 127)"
    match [exact_int(end) for end in bounded_tuple(ends, wanted, 2, f"expected {wanted}")]:
        case [int(low), int(high)] if low < high:
            return low, high
    raise InvalidTypeError(f"expected {wanted}, got {brief(ends)}")


@builtin_type
class Affine(Object):
    """A tensor's element whose `storage` code means the `expressed` `(code - zero_point) * scale`.

    There is one scale; or with `axis`, one for each slice; or with `block` too, one for each run
    of that many along the axis, in ONNX's shape. None means that they are known only at run time.
    `zero_point` is one, or one for each scale. Several read back as nested tuples do. `storage` is
    an integer or a float of up to 16 bits, or int32, and `range` narrows it.

    Raises `InvalidTypeError` for a scale that is not finite, a zero point outside the
    range, or fields that contradict each other.

    >>> from typeir import int8
    >>> print(Affine(int8, scale=[0.5, 0.25], axis=0, range=(-127, 127)))
    quant.Affine[Int8,scale=(0.5,0.25),axis=0,range=(-127,127)]
    """

    __module__ = "typeir.quant"
    _notation = tuple(
        f"Affine[{{storage}}{''.join(parts)}]"
        for parts in itertools.product(*(("", text) for text in _OPTIONAL_TEXT))
    )
    _roles: ClassVar = {
        "storage": Role.UNPROMOTED,
        "expressed": Role.UNPROMOTED,
        "scale": Role.OPEN,
    }
    _is_quantized = True

    storage: Type = attrs.field(validator=validate_type)
    expressed: Type = attrs.field(default=n.float32, validator=validate_type)
    scale: Any = attrs.field(default=None, converter=_scale, kw_only=True)
    zero_point: Any = attrs.field(default=0, converter=_zero_point, kw_only=True)
    axis: int | None = attrs.field(default=None, converter=_axis, kw_only=True)
    block: int | None = attrs.field(default=None, converter=_block, kw_only=True)
    range: tuple[int, int] | None = attrs.field(default=None, converter=_range, kw_only=True)

    def __attrs_post_init__(self) -> None:
        # Each meaning has one spelling, so that equal types are one object.
        for name in ("scale", "zero_point"):
            table = getattr(self, name)
            if self.axis is None and isinstance(table, Table) and len(table.flat) == 1:
                object.__setattr__(self, name, table.flat[0])
        _check_tables(self)
        points = self.zero_point
        if isinstance(points, Table) and points.data == points.data[:4] * len(points.flat):
            object.__setattr__(self, "zero_point", points.flat[0])
        _check_numbers(self)
        storage: Any = self.storage
        if self.range and is_concrete(self.storage) and self.range == (storage.min, storage.max):
            object.__setattr__(self, "range", None)

    def _key(self) -> Hashable:
        fields = (v.key if isinstance(v, Table) else v for v in field_values(self))
        return type(self), *fields, self.scale == 0 and str(self.scale)  # 0.0 is not -0.0.

    def _check_shape(self, shape: Shape) -> None:
        if self.axis is None:
            return
        if not -len(shape) <= self.axis < len(shape):
            raise InvalidTypeError(f"the shape {brief_shape(shape)} has no axis {self.axis}")
        wanted = scales_shape(self, shape)
        for noun, table in (("scales", self.scale), ("zero points", self.zero_point)):
            if isinstance(table, Table) and never_same_shape(table.shape, wanted):
                blocks = f"in blocks of {self.block} " if self.block else ""
                raise InvalidTypeError(
                    f"the shape {brief_shape(shape)} {blocks}along axis {self.axis} needs "
                    f"{_amount(wanted)} {noun}, got {_amount(table.shape)}"
                )

    def _bytes(self, count: int | Dim, sizer: Sizer) -> int | Dim:
        return sizer.bytes_of(self.storage, count)


def scales_shape(t: Affine, shape: tuple[Any, ...]) -> tuple[Any, ...]:
    if t.axis is None:
        return ()
    if t.block is None:
        return (shape[t.axis],)
    sizes = list(shape)
    if sizes[t.axis] is not None:
        sizes[t.axis] = (sizes[t.axis] + t.block - 1) // t.block
    return tuple(sizes)


def code_range(t: Affine) -> Any:
    """Return the lowest and the highest value of a code, or None if the storage is a variable."""
    storage: Any = t.storage
    return t.range or (None if isinstance(storage, TypeVar) else (storage.min, storage.max))


def _amount(shape: Shape) -> str:
    return brief_shape(shape).strip("()") if len(shape) == 1 else brief_shape(shape)


def _check_tables(t: Affine) -> None:
    if t.block is not None and t.axis is None:
        raise InvalidTypeError("a block needs the axis along which it runs")
    shapes = [] if t.scale is None else [getattr(t.scale, "shape", ())]
    if isinstance(t.zero_point, Table):
        shapes.append(t.zero_point.shape)
    if len(set(shapes)) > 1:
        scales, points = (_amount(shape or (1,)) for shape in shapes)
        wanted = f"one zero point, or one for each of the {scales} scales"
        raise InvalidTypeError(f"there must be {wanted}, got {points}")
    for shape in shapes:
        if t.axis is None:
            fits, rule = not shape, "several scales or zero points need an axis"
        elif t.block is None:
            fits, rule = len(shape) == 1, "an axis needs flat scales, one for each slice"
        else:
            fits = -len(shape) <= t.axis < len(shape)
            rule = f"the scales of blocks have the tensor's rank, and so an axis {t.axis}"
        if not fits:
            raise InvalidTypeError(f"{rule}, got a table of the shape {brief_shape(shape)}")


def _check_numbers(t: Affine) -> None:
    storage, expressed = t.storage, t.expressed
    if not (isinstance(expressed, TypeVar) or (isinstance(expressed, Float) and expressed.bits)):
        raise InvalidTypeError(
            f"the expressed type must be a float, such as float32, got {brief(expressed)}"
        )
    if isinstance(storage, TypeVar):
        return
    if not (
        isinstance(storage, Int | UInt | Float)
        and is_concrete(storage)
        and (storage.bits <= _MAX_STORAGE_BITS or storage is n.int32)
    ):
        raise InvalidTypeError(
            f"the storage must be an integer or a float of up to {_MAX_STORAGE_BITS} bits, "
            f"or int32, got {brief(storage)}"
        )
    for end in t.range or ():
        if not has_value(storage, end):
            raise InvalidTypeError(f"the range ends at {brief(end)}, which {brief(storage)} lacks")
    points = t.zero_point.flat if isinstance(t.zero_point, Table) else [t.zero_point]
    if isinstance(storage, Float):
        if any(points):
            raise InvalidTypeError(f"a float's zero point must be 0, got {brief(t.zero_point)}")
        return
    low, high = code_range(t)
    for point in (min(points), max(points)):
        if not low <= point <= high:
            raise InvalidTypeError(f"a zero point must be from {low} to {high}, got {point}")


class _Format(NamedTuple):
    element: Number
    block: int
    scale: Float


_FORMATS: dict[str, _Format] = {}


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
        tensor_scale = 4 if self.name == "nvfp4" else 0
        return count // self.block * size + tensor_scale


def _format(name: str, code: Number, block: int = 32, scale: Float = n.float8_e8m0fnu) -> Blocked:
    _FORMATS[name] = _Format(code, block, scale)
    t = Blocked(name)
    add_constant(t, [f"quant.{name}"])
    return t


mxfp8_e4m3: Final = _format("mxfp8_e4m3", n.float8_e4m3fn)
mxfp8_e5m2: Final = _format("mxfp8_e5m2", n.float8_e5m2)
mxfp6_e2m3: Final = _format("mxfp6_e2m3", n.float6_e2m3fn)
mxfp6_e3m2: Final = _format("mxfp6_e3m2", n.float6_e3m2fn)
mxfp4: Final = _format("mxfp4", n.float4_e2m1fn)
mxint8: Final = _format("mxint8", n.int8)
nvfp4: Final = _format("nvfp4", n.float4_e2m1fn, 16, n.float8_e4m3fn)
q8_0: Final = _format("q8_0", n.int8, scale=n.float16)
q4_0: Final = _format("q4_0", n.uint4, scale=n.float16)
