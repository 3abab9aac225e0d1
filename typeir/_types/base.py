"""The root of the hierarchy: what every type can do, driven by its fields."""

import enum
import functools
import operator
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, NoReturn, Self, TypeVar

import attrs

from typeir._sizes.dims import Dim
from typeir._support.errors import InvalidTypeError, brief, one_of
from typeir._support.limits import MAX_DEPTH, TOO_DEEP
from typeir._types.ids import TypeId
from typeir._types.metaclass import Interned, Schema

_NESTED = tuple, frozenset

# Not a WeakKeyDictionary, whose callback is Python and so could swallow Ctrl-C.
_SORT_KEYS: dict[weakref.ref["Type"], str] = {}


class Role(enum.Enum):
    """How the values of a field are ordered. A class names them in `_roles`."""

    COVARIANT = "types as they are; tuples item by item; any other value only with itself"
    CONTRAVARIANT = "as covariant, with types reversed"
    SHAPE = "as covariant, with None above every dimension"
    SEQUENCE = "as covariant, with the class's `repeated` field above every length"
    OPEN = "as covariant, with None above every value, even in a class that has no generic"
    UNPROMOTED = "as covariant, but rules never promote the numbers in it"


class NoSizeError(Exception):
    """Says why a type's size is not known, as the rest of a sentence about that type."""


@attrs.define
class Sizer:
    """One call of `storage_size`, which a class asks for the sizes of its parts."""

    root: "Type"
    packed: bool
    memo: dict[object, Any] = attrs.Factory(dict)

    def bytes_of(self, t: "Type", count: int | Dim) -> int | Dim:
        """Return the bytes of `count` values of a type, side by side."""
        if (size := self.memo.get(key := (t, count))) is None:
            try:
                size = self.memo[key] = t._bytes(count, self)
            except NoSizeError as reason:
                culprit = "it" if t is self.root else brief(t)
                problem = f"the size of {brief(self.root)} is not known"
                raise InvalidTypeError(f"{problem}: {culprit} {reason}") from None
        return size


class Type(metaclass=Interned):
    """The abstract base of all types. Types are frozen, and equal types are one object."""

    __slots__ = ("__weakref__", "_depth")

    __attrs_attrs__: ClassVar[Any]
    _id: ClassVar[TypeId] = TypeId.TYPE
    _notation: ClassVar[tuple[str, ...]]
    _roles: ClassVar[Mapping[str, Role]] = {}
    """The fields that are not plainly covariant."""
    _is_atomic: ClassVar[bool] = False
    """Whether the fields only name a type, so that no instance but the generic is above another."""
    _is_quantized: ClassVar[bool] = False
    """Whether a value is a code with a scale. A tensor then calls `_check_shape`."""
    _schema: ClassVar[Schema]
    _depth: int

    @property
    def type_id(self) -> TypeId:
        """The id of this number type, or else of this type's class."""
        return self._id

    @property
    def children(self) -> tuple["Type", ...]:
        """The types directly inside this one, in the order of its fields."""
        return tuple(leaf for leaf in leaves(field_values(self)) if isinstance(leaf, Type))

    def map_children(self, function: Callable[["Type"], "Type"]) -> Self:
        """Return this type with `function(child)` in the place of each child."""

        def replace(leaf: object) -> object:
            if not isinstance(leaf, Type):
                return leaf
            return require_type(function(leaf), "the result of map_children's function")

        return map_fields(self, replace)

    # These three need the subclasses, so their imports are late.
    def __str__(self) -> str:
        from typeir._text.printing import to_text

        return to_text(self)

    def __repr__(self) -> str:
        from typeir._text.printing import to_source

        return to_source(self)

    def __or__(self, other: None) -> "Type":
        """`t | None` is `kernel.Optional(t)`."""
        if other is not None:
            return NotImplemented
        from typeir._types.meta_types import Optional

        return Optional(self)

    __ror__ = __or__

    def __reduce__(self) -> str | tuple[Any, ...]:
        if constant := self._constant():
            return constant.rpartition(".")[2]
        positional, keywords = constructor_arguments(self, field_values(self))
        return functools.partial(type(self), **keywords) if keywords else type(self), positional

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _refuse_undeclared(self) -> NoReturn:
        name = type(self).__name__
        if type(self) in (Type, Object):
            raise InvalidTypeError(f"{name} is an abstract base; the type above all is AnyType()")
        raise InvalidTypeError(f"the class {name} must be decorated with @define_type")

    def _constant(self) -> str | None:
        """Return the name under which `typeir` exports this type, such as `quant.mxfp4`, if any."""
        return None

    def _check_shape(self, shape: tuple[int | Dim | None, ...]) -> None:
        """Refuse to be the element of a tensor of this shape."""

    def _supertype(self) -> "Type | None":
        """Return a type of another class that is directly above this one, which holds no types."""
        return None

    def _operand(self) -> "Type":
        """Return the type as which this one is promoted."""
        return self._supertype() or self

    def _bytes(self, count: int | Dim, sizer: Sizer) -> int | Dim:
        """Return the bytes of `count` values of this type, or raise `NoSizeError`."""
        raise NoSizeError("is not a number, vector, tensor, tuple, list, pointer or struct")

    def _admit(self) -> "Type | None":
        """Make the checks that only a type not seen before needs, or return its normal form."""
        self._check()
        if self._schema.user_defined and any(field.converter for field in self._schema.fields):
            self._check_converters()
        # The tuples in a user's fields can nest freely, so they count as levels.
        depth = _depth_of(field_values(self), self._schema.user_defined)
        if depth > MAX_DEPTH:
            raise InvalidTypeError(f"cannot build this {type(self).__name__}: {TOO_DEEP}")
        object.__setattr__(self, "_depth", depth)
        return None

    def _check_converters(self) -> None:
        """Refuse a type that pickle, `parse` and `evolve` would rebuild as another."""
        positional, keywords = constructor_arguments(self, field_values(self))
        problem = f"the converters of {type(self).__name__} must leave their own results unchanged"
        try:
            rebuilt = self._schema.construct(*positional, **keywords)
        except Exception as error:
            raise InvalidTypeError(problem) from error
        if self._schema.key(rebuilt) != self._schema.key(self):
            raise InvalidTypeError(problem)

    def _check(self) -> None:
        """Refuse a set of fields for which the class has no notation."""
        schema = self._schema
        given = frozenset([f.name for f in schema.fields if getattr(self, f.name) is not f.default])
        if given not in schema.forms and not schema.user_defined:
            *accepted, got = (
                f"({', '.join(field.name for field in schema.fields if field.name in names)})"
                for names in (*schema.forms, given)
            )
            raise InvalidTypeError(f"{type(self).__name__} takes {one_of(accepted)}, got {got}")


class Object(Type):
    """The abstract base of the types of run-time values, and of your own types."""

    __slots__ = ()

    _id = TypeId.OBJECT


T = TypeVar("T", bound=Type)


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


def require_type(
    value: object, role: str, error: Callable[[str], Exception] = InvalidTypeError
) -> Type:
    """Return `value` if it is a type. `role` says what it is for, in the error."""
    if isinstance(value, Type):
        return value
    if isinstance(value, Interned):
        got = f"the class {value.__name__}; call it, as in {value.__name__}()"
    elif isinstance(value, str):
        got = f"the string {brief(value)}; parse() reads a type from text"
    else:
        got = brief(value)
    raise error(f"{role} must be a type, such as float32, got {got}")


def field_values(t: Type) -> list[Any]:
    return [getattr(t, field.name) for field in t._schema.fields]


def constructor_arguments(
    t: Type | type[Type], values: Iterable[object]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Split values for the fields of `t` into positional and keyword-only arguments."""
    pairs = list(zip(t._schema.fields, values, strict=True))
    positional = tuple(value for field, value in pairs if not field.kw_only)
    return positional, {str(field.alias): value for field, value in pairs if field.kw_only}


def leaves(values: Iterable[object]) -> Iterator[object]:
    """Yield what field values hold, looking through tuples and frozensets."""
    for value in values:
        if isinstance(value, tuple):
            yield from leaves(value)
        elif isinstance(value, frozenset):
            yield from leaves(ordered(value))
        else:
            yield value


def ordered(items: frozenset[Any]) -> list[Any]:
    """Return the items of a set in the order of their text, which is the same in every process."""
    return sorted(items, key=_sort_key)


def _sort_key(value: object) -> str:
    if isinstance(value, tuple | frozenset):
        keys = list(map(_sort_key, value))
        return ",".join(keys if isinstance(value, tuple) else sorted(keys))
    if not isinstance(value, Type):
        return brief(value)
    # Cached, since printing a type sorts the sets inside it: the time would double at each level.
    text = _SORT_KEYS.get(weakref.ref(value))
    if text is None:
        text = _SORT_KEYS[weakref.ref(value, _SORT_KEYS.pop)] = brief(value)
    return text


def _depth_of(values: Iterable[object], count_tuples: bool) -> int:
    depth = 0
    for value in values:
        if isinstance(value, Type):
            if value._depth >= depth:  # Calling max() doubles the time for a long list.
                depth = value._depth + 1
        elif isinstance(value, (tuple, frozenset)):
            depth = max(depth, _depth_of(value, count_tuples) + count_tuples)
    return depth


def map_fields(t: T, function: Callable[[Any], object]) -> T:
    """Return `t` with `function` applied to each of its `leaves`."""
    values = tuple(field_values(t))
    mapped = map_leaves(values, function)
    return t if mapped is values else from_fields(type(t), mapped)


def from_fields(cls: type[T], values: Iterable[object]) -> T:
    """Return the type of this class that has a value for each field."""
    if build := cls._schema.build:
        return build(*values)  # type: ignore[no-any-return]
    positional, keywords = constructor_arguments(cls, values)
    return cls(*positional, **keywords)


def map_leaves(value: object, function: Callable[[Any], object]) -> Any:
    """Return the value of one field with `function` applied to each of its `leaves`."""
    if not isinstance(value, _NESTED):
        return function(value)
    mapped = [map_leaves(x, function) if isinstance(x, _NESTED) else function(x) for x in value]
    return value if all(map(operator.is_, mapped, value)) else refill(value, mapped)


def refill(collection: Any, items: Iterable[object]) -> object:
    """Return a tuple or frozenset of the same class, with these items."""
    # A named tuple is built from an iterable by _make.
    return getattr(collection, "_make", type(collection))(items)
