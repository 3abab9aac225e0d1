"""`from_annotation`: the type that a Python annotation stands for."""

import contextlib
import types
import typing
from collections.abc import Callable, Iterable
from typing import Any

from typeir._reflect.values import CTYPES, is_a, is_record, loaded, read_dtype, read_record, type_of
from typeir._reflect.walk import Walk
from typeir._sizes.dims import Dim, DimensionLike
from typeir._support.errors import ParseError, UnsupportedTypeError, brief
from typeir._types.base import Type
from typeir._types.meta_types import SCALARS, AnyType, Never, NoneType, TypeType, TypeVar
from typeir._types.numbers import Complex, Float, Int, Number, UInt
from typeir._types.objects import Dictionary, Function, List, Slice, String, Tuple
from typeir._types.tensors import Tensor

# Annotations without arguments, each with the class of its type.
_BARE: tuple[tuple[object, type[Type]], ...] = (
    (Any, AnyType),
    (object, AnyType),
    (typing.Never, Never),
    (typing.NoReturn, Never),
    (typing.LiteralString, String),
    (tuple, Tuple),
    (list, List),
    (dict, Dictionary),
    (slice, Slice),
    (Callable, Function),
    (type, TypeType),
)
_ABSTRACT_SCALARS: dict[str, type[Type]] = {
    "generic": AnyType,
    **dict.fromkeys(["number", "integer", "inexact"], Number),
    "signedinteger": Int,
    "unsignedinteger": UInt,
    "floating": Float,
    "complexfloating": Complex,
}
_ALIASES = ("typing.TypeAliasType", "typing_extensions.TypeAliasType")
# By name, as typing_extensions has its own.
_QUALIFIERS = ("Final", "ReadOnly", "Required")


def from_annotation(annotation: object) -> Type:
    """Return the type that a Python annotation stands for, such as `tuple[int, float]`.

    `int`, `float` and `complex` are weak, as in `type_of`. A type of typeir stands for itself,
    also in `Annotated[np.ndarray, Tensor(float32)]`. `X | None` is a `kernel.Optional`. Raises
    `UnsupportedTypeError` for any other union, and for whatever else has no type.
    """
    return Walk(_step, {})(annotation)


def _step(annotation: Any, walk: Walk) -> Type:
    if isinstance(annotation, Type):
        return annotation
    if annotation is None:
        return NoneType()
    if isinstance(annotation, str | typing.ForwardRef):
        raise _refusal(annotation, "it is text; typing.get_type_hints evaluates it")
    if isinstance(annotation, typing.TypeVar):
        bounds = [annotation.__bound__] if annotation.__bound__ else annotation.__constraints__
        return TypeVar(annotation.__name__, walk.each(bounds) or None)
    if isinstance(annotation, typing.NewType):
        return walk(annotation.__supertype__)
    if is_a(annotation, *_ALIASES):
        return walk(annotation.__value__)
    if hasattr(annotation, "__args__") and (origin := typing.get_origin(annotation)):
        return _subscripted(annotation, origin, walk)
    return _plain(typing.get_origin(annotation) or annotation, walk)


def _plain(annotation: Any, walk: Walk) -> Type:
    """Translate a class, or a special form without arguments."""
    for bare, cls in _BARE:
        if annotation is bare:
            return cls()
    if is_record(annotation):
        return read_record(annotation)
    if isinstance(annotation, type):
        if annotation in SCALARS:
            return SCALARS[annotation]
        if issubclass(annotation, Type) and frozenset() in annotation._schema.forms:
            return annotation()  # Its generic, which has no fields.
        if issubclass(annotation, loaded("numpy.ndarray", "torch.Tensor", "jax.Array")):
            return Tensor()
        if issubclass(annotation, loaded("jaxtyping.AbstractArray")):
            return _jaxtyping_type(annotation)
        if issubclass(annotation, loaded("numpy.generic")):
            abstract = _ABSTRACT_SCALARS.get(annotation.__name__)
            return abstract() if abstract else read_dtype(annotation)
        if issubclass(annotation, loaded(*CTYPES, "ctypes._SimpleCData")):
            return read_record(annotation)
        if issubclass(annotation, dict) and hasattr(annotation, "__optional_keys__"):
            if annotation.__optional_keys__:
                raise _refusal(annotation, "a Dictionary has no optional keys")
            return Dictionary({key: walk(hint) for key, hint in _hints(annotation).items()})
        if issubclass(annotation, tuple) and hasattr(annotation, "_fields"):
            hints = _hints(annotation)
            return Tuple([walk(hints.get(field, Any)) for field in annotation._fields])
    raise _refusal(annotation, "give its type in Annotated, as in Annotated[MyArray, Tensor()]")


def _subscripted(annotation: Any, origin: object, walk: Walk) -> Type:
    arguments = typing.get_args(annotation)
    if is_a(origin, *_ALIASES):
        return walk(_expanded(annotation, origin))
    if origin is typing.Annotated:
        return walk(next((x for x in arguments[:0:-1] if isinstance(x, Type)), arguments[0]))
    if getattr(origin, "_name", None) in _QUALIFIERS:
        return walk(arguments[0])
    if getattr(origin, "_name", None) == "NotRequired":
        raise _refusal(annotation, "a Dictionary has no optional keys")
    if origin in loaded(*(f"numpy.{name}" for name in _ABSTRACT_SCALARS)):
        return walk(origin)
    if origin is typing.Literal:
        return _single(annotation, map(type_of, arguments))
    if origin in (typing.Union, types.UnionType):
        return _single(annotation, walk.each(arguments))
    if origin is tuple and not getattr(annotation, "__unpacked__", False):
        if len(arguments) == 2 and arguments[1] is ...:
            return Tuple(repeated=walk(arguments[0]))
        return Tuple(walk.each(arguments))
    if origin is list and len(arguments) == 1:
        return List(repeated=walk(arguments[0]))
    if origin is dict and len(arguments) == 2:
        if walk(arguments[0]) is not String():
            raise _refusal(annotation, "the keys of a Dictionary are strings")
        return Dictionary()
    if origin is Callable:
        parameters, result = arguments
        is_listed = isinstance(parameters, list)
        return Function(walk.each(parameters), walk(result)) if is_listed else Function()
    if origin is type:
        return TypeType()
    if origin in loaded("numpy.ndarray"):
        return _ndarray(arguments, walk)
    raise _refusal(annotation, "of generic classes, only tuple, list, dict and Callable have types")


def _expanded(annotation: Any, alias: Any) -> object:
    """Return what a generic alias of Python 3.12 stands for, given its arguments."""
    given = dict(zip(alias.__type_params__, annotation.__args__, strict=False))
    is_variadic = not all(isinstance(variable, typing.TypeVar) for variable in given)
    if is_variadic or len(given) < len(annotation.__args__):
        raise _refusal(annotation, "an alias must have one plain type variable for each argument")
    value = alias.__value__
    if isinstance(value, typing.TypeVar):
        return given.get(value, value)
    variables = getattr(value, "__parameters__", ())
    return value[tuple(given.get(v, v) for v in variables)] if variables else value


def _ndarray(arguments: tuple[Any, ...], walk: Walk) -> Tensor:
    """Translate the arguments of `numpy.ndarray[shape, dtype[scalar]]`."""
    scalar = next(iter(typing.get_args(arguments[-1])), Any) if len(arguments) == 2 else Any
    if scalar in (int, float, complex):  # These name dtypes here, and an array is never weak.
        scalar = loaded("numpy.dtype")[0](scalar).type
    element = AnyType() if isinstance(scalar, typing.TypeVar) else walk(scalar)
    sizes = typing.get_args(arguments[0])
    if typing.get_origin(arguments[0]) is tuple and not any(map(_is_variadic, sizes)):
        return Tensor(element, map(_size, sizes))
    return Tensor() if element is AnyType() else Tensor(element)


def _is_variadic(size: object) -> bool:
    is_unpacked = typing.get_origin(size) is typing.Unpack or getattr(size, "__unpacked__", False)
    return size is ... or bool(is_unpacked)


def _size(annotation: object) -> Any:
    values = typing.get_args(annotation) if typing.get_origin(annotation) is typing.Literal else ()
    return values[0] if len(values) == 1 else None


def _jaxtyping_type(annotation: Any) -> Tensor:
    """Return the type that holds every array which one like `Float32[Array, "b d"]` accepts."""
    element = _jaxtyping_element(getattr(annotation, "dtypes", None))
    if getattr(annotation, "index_variadic", 0) is None:
        return Tensor(element, map(_jaxtyping_size, annotation.dims))
    return Tensor() if element is AnyType() else Tensor(element)


def _jaxtyping_element(names: object) -> Type:
    # `Shaped` lists no names, and a user's own class may list patterns.
    if not (isinstance(names, tuple) and all(isinstance(name, str) for name in names)):
        return AnyType()
    try:
        choices = set(map(read_dtype, names))
    except UnsupportedTypeError:
        return AnyType()
    if len(choices) == 1:
        return choices.pop()
    kinds = (Int, UInt, Float, Complex)
    return next((k for k in kinds if all(isinstance(t, k) for t in choices)), Number)()


def _jaxtyping_size(axis: Any) -> DimensionLike:
    fields = getattr(axis, "__dict__", {})  # In older versions, "_" is a bare `object()`.
    # "#n" may also be 1, and "?n" may differ between the leaves of a tree.
    if fields.get("broadcastable") or fields.get("treepath"):
        return 1 if fields.get("size") == 1 else None
    if "elem" in fields and "^" not in axis.elem:  # This is Python, where ^ is no power.
        with contextlib.suppress(ParseError):
            return Dim.parse(axis.elem)
    size: DimensionLike = fields.get("name") or fields.get("size")
    return size


def _single(annotation: object, choices: Iterable[Type]) -> Type:
    distinct = set(choices)
    if len(distinct) > 1 and NoneType() in distinct:
        return _single(annotation, distinct - {NoneType()}) | None
    if len(distinct) != 1:
        raise _refusal(annotation, "there are no unions; join its members with inference.join")
    return distinct.pop()


def _hints(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls, include_extras=True)
    except (AttributeError, NameError, SyntaxError, TypeError) as error:
        raise _refusal(cls, str(error)) from None


def _refusal(annotation: object, cause: str) -> UnsupportedTypeError:
    return UnsupportedTypeError(f"the annotation {brief(annotation)} has no type: {cause}")
