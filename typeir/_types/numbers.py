"""The classes of numbers. `number_table` says which widths and formats exist."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, SupportsIndex, TypeAlias

import attrs

from typeir._formats.float_format import FloatFormat
from typeir._support.coercion import exact_int, optional_name
from typeir._support.errors import InvalidTypeError, one_of
from typeir._support.writer import brief
from typeir._types.base import Object, require_type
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


def _width(bits: SupportsIndex | None) -> Bits:
    width = exact_int(bits)
    if width is None and bits is not None:
        raise InvalidTypeError(f"a width must be an integer, such as 32, got {brief(bits)}")
    return width


def _variant(variant: str | None) -> str | None:
    name = optional_name(variant)
    return None if name is None else name.strip().lower()


def _flag(weak: bool) -> bool:
    if not isinstance(weak, bool):
        raise InvalidTypeError(f"weak must be True or False, got {brief(weak)}")
    return weak


@builtin_type
class Number(Object):
    """Some number."""

    _id = TypeId.NUMBER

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
        """The name in NumPy's style: `float32`, `weak_int`, or `float` for a generic."""
        row = row_of(self)
        return row.name if row else type(self).__name__.lower()

    @property
    def type_id(self) -> TypeId:
        """The id of this number type."""
        row = row_of(self)
        return row.type_id if row else self._id

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self._schema.user_defined:
            return super().__reduce__()
        return constant_name(self) or (type(self), ())

    def _check(self) -> None:
        cls, bits, variant, weak = identity = _identity(self)
        is_generic = bits is None and variant is None and not weak
        if self._schema.user_defined or is_generic or identity in ROWS:
            return
        siblings = [(b, v) for c, b, v, _ in ROWS if c is cls and b is not None]
        if weak:
            problem = "the weak types are weak_int, weak_float and weak_complex, with no width"
        elif not any(b == bits for b, _ in siblings):
            widths = one_of(sorted({b for b, _ in siblings}))
            problem = f"the width must be {widths}, got {brief(bits)}"
        elif variants := [repr(v) for b, v in siblings if b == bits and v]:
            problem = f"the variant of {bits} bits must be {one_of(variants)}, got {brief(variant)}"
        else:
            problem = f"there are no variants of {bits} bits, got {brief(variant)}"
        raise InvalidTypeError(f"no such {cls.__name__}: {problem}")


@builtin_type
class Bool(Number):
    """True or false, stored in a byte."""

    _id = TypeId.BOOL

    @property
    def bits(self) -> int:
        """The width of one value."""
        return 8

    @property
    def min(self) -> int:
        """The lowest value."""
        return False

    @property
    def max(self) -> int:
        """The highest value."""
        return True


@builtin_type
class Int(Number):
    """A signed integer, in two's complement."""

    _id = TypeId.INT

    bits: Bits = attrs.field(default=None, converter=_width)
    weak: bool = attrs.field(default=False, converter=_flag, kw_only=True)

    @property
    def min(self) -> int:
        """The lowest value."""
        return -self.max - 1

    @property
    def max(self) -> int:
        """The highest value."""
        return (1 << (_known_width(self) - 1)) - 1


@builtin_type
class UInt(Number):
    """An unsigned integer."""

    _id = TypeId.UINT

    bits: Bits = attrs.field(default=None, converter=_width)

    @property
    def min(self) -> int:
        """The lowest value."""
        return 0

    @property
    def max(self) -> int:
        """The highest value."""
        return (1 << _known_width(self)) - 1


@builtin_type
class Float(Number):
    """A binary float. Below 16 bits it needs a variant: `Float(8, variant="e4m3fn")`."""

    _id = TypeId.FLOAT

    bits: Bits = attrs.field(default=None, converter=_width)
    variant: str | None = attrs.field(default=None, converter=_variant)
    weak: bool = attrs.field(default=False, converter=_flag, kw_only=True)

    @property
    def format(self) -> FloatFormat:
        """The layout of the bits."""
        row = row_of(self)
        if row is None or row.format is None:
            raise InvalidTypeError(f"{brief(self)} has no format; use a type such as float32")
        return row.format

    @property
    def min(self) -> float:
        """The lowest finite value."""
        return self.format.min

    @property
    def max(self) -> float:
        """The highest finite value."""
        return self.format.max

    @property
    def eps(self) -> float:
        """The gap between 1 and the next value."""
        return self.format.eps

    @property
    def smallest_normal(self) -> float:
        """The smallest positive value with full precision."""
        return self.format.smallest_normal

    @property
    def smallest_subnormal(self) -> float:
        """The smallest positive value."""
        return self.format.smallest_subnormal


@builtin_type
class BFloat(Float):
    """A brain float: the range of float32, with fewer digits."""

    _id = TypeId.BFLOAT


@builtin_type
class Complex(Number):
    """A pair of floats. The width is that of both together."""

    _id = TypeId.COMPLEX

    bits: Bits = attrs.field(default=None, converter=_width)
    weak: bool = attrs.field(default=False, converter=_flag, kw_only=True)

    @property
    def component(self) -> Float:
        """The type of the real part, and of the imaginary part."""
        return Float(weak=self.weak) if self.bits is None else Float(self.bits // 2)


@builtin_type
class GLUInt(Number):
    """The handle of an OpenGL texture. It has no arithmetic, and no width."""

    _id = TypeId.GL_UINT


def _identity(t: Number) -> Identity:
    return type(t), t.bits, getattr(t, "variant", None), t.weak


def _known_width(t: Number) -> int:
    if t.bits is None:
        raise InvalidTypeError(f"{brief(t)} has no range; use a type with a width, such as int32")
    return t.bits


def real_part(t: Number) -> Number:
    """Return the type of a complex number's parts, or a real type itself."""
    return t.component if isinstance(t, Complex) else t


def row_of(t: Number) -> Row | None:
    """Return the table's row for a concrete or weak number."""
    return None if t._schema.user_defined else ROWS.get(_identity(t))


def constant_name(t: Number) -> str | None:
    """Return the name under which `typeir` exports a number, if it does."""
    row = row_of(t)
    return None if row is None else "bool_" if isinstance(t, Bool) else row.name


def require_concrete(
    value: object, role: str, error: Callable[[str], Exception] = InvalidTypeError
) -> Number:
    """Return `value` if it is one of `NUMBER_TYPES`. `role` says what it is for, in the error."""
    t = require_type(value, role, error)
    if isinstance(t, Number) and row_of(t) and not t.weak:
        return t
    raise error(f"{role} must be a concrete number type, such as float32, got {brief(t)}")
