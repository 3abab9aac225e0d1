"""The classes of numbers. `number_table` declares the built-in ones."""

from collections.abc import Callable
from typing import Any, ClassVar, Final, SupportsIndex, TypeAlias, TypeGuard

import attrs

from typeir._formats.float_format import (
    NAMED_FORMATS,
    FloatFormat,
    bytes_for,
    checked_format,
    read_variant,
    variant_of,
)
from typeir._sizes.dims import Dim
from typeir._support.caches import memoized
from typeir._support.coercion import as_flag, as_name, exact_int
from typeir._support.errors import InvalidTypeError, brief, one_of
from typeir._types.base import NoSizeError, Object, Sizer, field_values, require_type
from typeir._types.declaration import builtin_type
from typeir._types.ids import TypeId

# None for a generic or weak number. Any in its place spares users a check on `float32.bits`.
Bits: TypeAlias = int | Any


@attrs.frozen
class Row:
    """The facts about one concrete or weak number type."""

    name: str
    text: str
    short_name: str
    type_id: TypeId
    format: FloatFormat | None = None


Identity: TypeAlias = tuple[type["Number"], int | None, str | None, bool]
"""A number's class, width, variant, and whether it is weak."""

ROWS: dict[Identity, Row] = {}
"""The rows of the built-in types. Any other type's row is derived from its fields."""

BUILT_IN_FLOATS: dict[FloatFormat, "Float"] = {}

MAX_WIDTH: Final = 64


def _width(bits: SupportsIndex | None) -> Bits:
    width = exact_int(bits)
    if width is None and bits is not None:
        raise InvalidTypeError(f"a width must be an integer, such as 32, got {brief(bits)}")
    return width


def _variant(variant: str | None) -> str | None:
    return None if variant is None else as_name(variant).strip().lower()


def _flag(weak: bool) -> bool:
    return as_flag(weak, "weak")


@builtin_type
class Number(Object):
    """Some number: the generic above all number types, and their base class."""

    _is_atomic = True

    @property
    def bits(self) -> Bits:
        """The width of one value; None for a generic or weak number."""
        return None

    @property
    def weak(self) -> bool:
        """Whether this is the type of a Python literal."""
        return False

    @property
    def name(self) -> str:
        """The name in NumPy's style: `float32`, `weak_int`, or `float` for a generic.

        A format for which no system has a name is described: `float[e6m5,fn]`.
        """
        row = row_of(self)
        return row.name if row else type(self).__name__.lower()

    @property
    def type_id(self) -> TypeId:
        """The id of a built-in number type, or else of its class."""
        row = row_of(self)
        return row.type_id if row else self._id

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self._schema.user_defined or self._constant():
            return super().__reduce__()
        return type(self), tuple(value for value in field_values(self) if value)

    def _constant(self) -> str | None:
        if not is_built_in(self):
            return None
        return "bool_" if isinstance(self, Bool) else self.name

    def _bytes(self, count: int | Dim, sizer: Sizer) -> int | Dim:
        bits: int | None = self.bits
        if bits is None:
            raise NoSizeError("has no width; use a concrete number type, such as float32")
        if sizer.packed:
            return (count * bits + 7) // 8
        return count * ((bits + 7) // 8 if self._schema.user_defined else bytes_for(bits))

    def _check(self) -> None:
        row_of(self)  # It refuses fields that name no number.


@builtin_type
class Bool(Number):
    """True or false, stored in a byte. `min` and `max` are the lowest and the highest value."""

    bits: ClassVar[int] = 8
    min: ClassVar[int] = False
    max: ClassVar[int] = True


@builtin_type
class Int(Number):
    """A signed integer of 1 to 64 `bits`, in two's complement.

    With `weak` and no width, it is `weak_int`, the type of a Python literal. Raises
    `InvalidTypeError` for any other width.
    """

    bits: Bits = attrs.field(default=None, converter=_width)
    weak: bool = attrs.field(default=False, converter=_flag, kw_only=True)

    @property
    def min(self) -> int:
        """The lowest value. Raises `InvalidTypeError` if there is no width."""
        return -self.max - 1

    @property
    def max(self) -> int:
        """The highest value. Raises `InvalidTypeError` if there is no width."""
        return (1 << (_known_width(self) - 1)) - 1


@builtin_type
class UInt(Number):
    """An unsigned integer of 1 to 64 `bits`. Raises `InvalidTypeError` for any other width."""

    bits: Bits = attrs.field(default=None, converter=_width)

    @property
    def min(self) -> int:
        """The lowest value."""
        return 0

    @property
    def max(self) -> int:
        """The highest value. Raises `InvalidTypeError` if there is no width."""
        return (1 << _known_width(self)) - 1


@builtin_type
class Float(Number):
    """A binary float. `Float.of` gives any format, and `Float(bits, variant)` rebuilds it.

    With `weak` and no width, it is `weak_float`, the type of a Python literal. Raises
    `InvalidTypeError` if `bits` and `variant` name no format.
    """

    bits: Bits = attrs.field(default=None, converter=_width)
    variant: str | None = attrs.field(default=None, converter=_variant)
    weak: bool = attrs.field(default=False, converter=_flag, kw_only=True)

    @staticmethod
    def of(
        exponent_bits: SupportsIndex,
        mantissa_bits: SupportsIndex,
        *,
        bias: SupportsIndex | None = None,
        signed: bool = True,
        specials: str = "ieee",
    ) -> "Float":
        """Return the float of these parameters: `Float.of(5, 10)` is `float16`.

        The default `bias` is `2**(exponent_bits - 1) - 1`. `specials` says which patterns are not
        finite: `ieee` (the top exponent holds the infinities and NaNs), `fn` (the largest
        magnitude is NaN), `fnuz` (the pattern of -0 is NaN), `p3109` (as `fnuz`, and the largest
        magnitudes are the infinities) or `finite` (none). With no mantissa there is no zero.

        Raises `InvalidTypeError` if the format makes no sense, or has a value that float64 lacks.

        >>> Float.of(4, 3, specials="fn"), Float.of(8, 10).eps == 2**-10
        (float8_e4m3fn, True)
        """
        return float_of(checked_format(exponent_bits, mantissa_bits, bias, signed, specials))

    @property
    def format(self) -> FloatFormat:
        """The layout of the bits. Raises `InvalidTypeError` for a generic or weak float."""
        row = row_of(self)
        if row is None or row.format is None:
            raise InvalidTypeError(f"{brief(self)} has no format; use a type such as float32")
        return row.format

    @property
    def min(self) -> float:
        """The lowest finite value. Raises as `format` does."""
        return self.format.min

    @property
    def max(self) -> float:
        """The highest finite value. Raises as `format` does."""
        return self.format.max

    @property
    def eps(self) -> float:
        """The gap between 1 and the next value. Raises as `format` does."""
        return self.format.eps

    @property
    def smallest_normal(self) -> float:
        """The smallest positive value with full precision. Raises as `format` does."""
        return self.format.smallest_normal

    @property
    def smallest_subnormal(self) -> float:
        """The smallest positive value. Raises as `format` does."""
        return self.format.smallest_subnormal


@builtin_type
class BFloat(Float):
    """A brain float: the range of float32, with fewer digits.

    It takes the arguments of `Float`, and raises `InvalidTypeError` unless `bits` is 16 or None.
    """


@builtin_type
class Complex(Number):
    """A pair of floats that take 32, 64 or 128 `bits` together.

    With `weak` and no width, it is `weak_complex`, the type of a Python literal. Raises
    `InvalidTypeError` for any other width.
    """

    bits: Bits = attrs.field(default=None, converter=_width)
    weak: bool = attrs.field(default=False, converter=_flag, kw_only=True)

    @property
    def component(self) -> Float:
        """The type of the real part, and of the imaginary part."""
        return Float(weak=self.weak) if self.bits is None else Float(self.bits // 2)


@builtin_type
class GLUInt(Number):
    """The handle of an OpenGL texture. It has no arithmetic, and no width."""


def _identity(t: Number) -> Identity:
    return type(t), t.bits, getattr(t, "variant", None), t.weak


def _known_width(t: Number) -> int:
    if t.bits is None:
        raise InvalidTypeError(f"{brief(t)} has no range; use a type with a width, such as int32")
    return t.bits


def real_part(t: Number) -> Number:
    """Return the type of a complex number's parts, or a real type itself."""
    return t.component if isinstance(t, Complex) else t


def float_of(layout: FloatFormat) -> Float:
    """Return the one type that has a format."""
    return BUILT_IN_FLOATS.get(layout) or Float(layout.bits, variant_of(layout))


def row_of(t: Number) -> Row | None:
    """Return the facts about a concrete or weak number."""
    if t._schema.user_defined:
        return None
    identity = _identity(t)
    return ROWS.get(identity) or _derived_row(*identity)


@memoized(count=128)
def _derived_row(cls: type[Number], bits: Bits, variant: str | None, weak: bool) -> Row | None:
    """Return the row of a number that is not built in, or raise if there is no such number."""
    if not cls._schema.fields or (bits, variant, weak) == (None, None, False):
        return None
    if weak:
        problem = "the weak types are weak_int, weak_float and weak_complex, with no width"
    elif cls in (Int, UInt):
        if 1 <= bits <= MAX_WIDTH:
            name = f"{cls.__name__.lower()}{bits}"
            short_name = name if name == "int1" else f"{name[0]}{bits}"  # MLIR's i1 is a bool.
            return Row(name, f"{cls.__name__}[{bits}]", short_name, cls._id)
        problem = f"the width must be from 1 to {MAX_WIDTH}, got {brief(bits)}"
    elif cls is Float and variant and (layout := read_variant(variant)):
        if layout not in BUILT_IN_FLOATS and (layout.bits, variant_of(layout)) == (bits, variant):
            text = f"Float[{variant}]"
            name = next((n for n, known in NAMED_FORMATS.items() if known == layout), text.lower())
            return Row(name, text, name, cls._id, layout)
        problem = f"the format {brief(variant)} is written {float_of(layout)!r}"
    else:
        widths = sorted({b for c, b, _, _ in ROWS if c is cls and b})
        problem = f"the width must be {one_of(widths)}, got {brief(bits)}"
        if bits in widths:
            variants = one_of(repr(v) for c, b, v, _ in ROWS if (c, b) == (cls, bits))
            problem = f"the variant of {bits} bits must be {variants}, got {brief(variant)}"
        problem += "" if cls is Complex else "; for any other format, use Float.of"
    raise InvalidTypeError(f"no such {cls.__name__}: {problem}")


def is_built_in(t: Number) -> bool:
    """Whether `t` is one of `NUMBER_TYPES` or a weak type. Only those may be cached for ever."""
    return not t._schema.user_defined and _identity(t) in ROWS


def is_concrete(t: object) -> TypeGuard[Number]:
    """Whether `t` is a number whose values are known: no generic, weak type or user's class."""
    return isinstance(t, Number) and row_of(t) is not None and not t.weak


def require_concrete(
    value: object, role: str, error: Callable[[str], Exception] = InvalidTypeError
) -> Number:
    """Return `value` if it is a concrete number. `role` says what it is for, in the error."""
    if is_concrete(value):
        return value
    t = require_type(value, role, error)
    raise error(f"{role} must be a concrete number type, such as float32, got {brief(t)}")
