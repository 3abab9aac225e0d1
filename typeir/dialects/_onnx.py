"""ONNX's whole types: tensors with their shapes, sequences, optionals and maps."""

import functools
import importlib
import re
from collections.abc import Collection
from typing import Any, Final

from typeir._sizes.dims import Dim, Dimension, as_dimension, plain_name
from typeir._sizes.shapes import Shape
from typeir._support.errors import InvalidTypeError, TypeIRError, UnsupportedTypeError, brief
from typeir._support.limits import MAX_DEPTH, TOO_DEEP
from typeir._types import number_table as n
from typeir._types.base import Type, require_type
from typeir._types.meta_types import NoneType, Unknown
from typeir._types.numbers import Number
from typeir._types.objects import List
from typeir._types.tensors import COOTensor, MapTensor, Tensor
from typeir.dialects._dialect import Dialect
from typeir.dialects._model_formats import onnx
from typeir.kernel import Opaque, Optional

# The words in a type such as `tensor(float8e4m3fn)`, as operators' schemas write it.
_WORDS: Final = Dialect(
    "onnx",
    {t: t.name.replace("_", "") if isinstance(t, Number) else "string" for t in onnx.types},
    {
        "float": n.float32,
        "double": n.float64,
        "float4e2m1": n.float4_e2m1fn,
        "float6e2m3": n.float6_e2m3fn,
        "float6e3m2": n.float6_e3m2fn,
        "float8e8m0": n.float8_e8m0fnu,
    },
)
_UNNAMED: Final = ("", "?", "*", "-1", "none", "null")
"""What exporters write for an axis without a name. Two such axes need not be equal."""
_CALL: Final = re.compile(r"(\w+)\s*\((.*)\)", re.DOTALL)


def from_onnx(proto: Any, names: Collection[str] = ()) -> Type:
    """Return the type of a `TypeProto`, a `ValueInfoProto`, a `TensorProto` or a schema's text.

    A sequence is a `List`, an optional a `kernel.Optional`, a map a `MapTensor`, and a type that
    is not set `Unknown()`. A `dim_param` is one name, unless it is a formula over `names`.
    Raises `UnsupportedTypeError` for what is no type of ONNX. Imports no package.

    >>> print(from_onnx("seq(tensor(float))"))
    Dynamic List[element: Tensor[Float32]]
    """
    if isinstance(names, str) or not isinstance(names, Collection):
        raise InvalidTypeError(f"names must be a collection such as ['N'], got {brief(names)}")
    match type(proto).__name__:
        case "TensorProto":
            return Tensor(_element(proto.data_type), tuple(proto.dims))
        case "SparseTensorProto":  # A sparse initializer is a dense tensor to the graph.
            return Tensor(_element(proto.values.data_type), tuple(proto.dims))
        case "ValueInfoProto":
            return _read(proto.type, names, 0)
        case "TypeProto":
            return _read(proto, names, 0)
    if isinstance(proto, str):
        return _read_text(proto, 0)
    raise UnsupportedTypeError(
        "from_onnx takes a TypeProto, a ValueInfoProto, a TensorProto or text such as "
        f"'tensor(float)', got {brief(proto)}"
    )


def _element(code: int) -> Type:
    return onnx.read(code) if code else Unknown()


def _sparse(element: Type) -> Type:
    return COOTensor([Tensor(n.int64), Tensor(element, [None])])


def _read(proto: Any, names: Collection[str], depth: int) -> Type:
    if depth > MAX_DEPTH:
        raise InvalidTypeError(TOO_DEEP)
    match proto.WhichOneof("value"):
        case "tensor_type":
            tensor = proto.tensor_type
            shape = tuple([_read_size(dim, names) for dim in tensor.shape.dim[:]])
            return Tensor(_element(tensor.elem_type), shape if tensor.HasField("shape") else None)
        case "sequence_type":
            return List(repeated=_read(proto.sequence_type.elem_type, names, depth + 1))
        case "optional_type":
            return Optional(_read(proto.optional_type.elem_type, names, depth + 1))
        case "map_type":
            value = _read(proto.map_type.value_type, names, depth + 1)
            return MapTensor(_element(proto.map_type.key_type), value)
        case "sparse_tensor_type":
            return _sparse(_element(proto.sparse_tensor_type.elem_type))
        case "opaque_type":
            return Opaque(proto.opaque_type.domain, proto.opaque_type.name)
    return Unknown()


def _read_size(dim: Any, names: Collection[str]) -> Dimension | str:
    if dim.HasField("dim_value"):
        size: int = dim.dim_value
        return size if size >= 0 else None  # Some exporters write -1.
    text: str = dim.dim_param
    if text.strip().lower() in _UNNAMED:
        return None
    if names and text not in names:
        try:
            formula = as_dimension(Dim.parse(text))
        except TypeIRError:
            return text
        if isinstance(formula, Dim) and all(name in names for name in formula.symbols):
            return formula
    return text


def _read_text(text: str, depth: int) -> Type:
    if depth > MAX_DEPTH:
        raise InvalidTypeError(TOO_DEEP)
    call = _CALL.fullmatch(text.strip())
    if call is None:  # As in `map(int64, float)`.
        return Tensor(_WORDS.read(text), ())
    inside = call[2]
    first, _, rest = inside.partition(",")
    match call[1].lower():
        case "tensor":
            return Tensor(_WORDS.read(inside))
        case "seq":
            return List(repeated=_read_text(inside, depth + 1))
        case "optional":
            return Optional(_read_text(inside, depth + 1))
        case "map":
            return MapTensor(_WORDS.read(first), _read_text(rest, depth + 1))
        case "sparse_tensor":
            return _sparse(_WORDS.read(inside))
    raise UnsupportedTypeError(f"cannot read {brief(text)} as a type of onnx")


def to_onnx(t: Type) -> Any:
    """Return the `onnx.TypeProto` of `t`, which leaves unset what is not known. Imports ONNX.

    A symbolic size is a `dim_param`: a name as it is, and a formula as it prints. A `List` keeps
    what its elements share. Raises `UnsupportedTypeError` if ONNX has no such type.
    """
    proto = importlib.import_module("onnx").TypeProto()
    _write(require_type(t, "the argument of to_onnx"), proto)
    return proto


def _code(element: Type | None) -> int:
    return 0 if element is None or isinstance(element, Unknown) else onnx.spell(element)


def _write(t: Type | None, proto: Any) -> None:
    match t:
        case Tensor():
            proto.tensor_type.elem_type = _code(t.element)
            if t.shape is not None:
                _write_shape(t.shape, proto.tensor_type.shape)
        case List():
            proto.sequence_type.SetInParent()
            _write(common_type(*members(t), is_strict=True), proto.sequence_type.elem_type)
        case Optional() | NoneType():
            proto.optional_type.SetInParent()
            _write(getattr(t, "element", None), proto.optional_type.elem_type)
        case MapTensor():
            proto.map_type.key_type = _code(t.key)
            _write(t.value, proto.map_type.value_type)
        case COOTensor(elements=(_, Tensor() as values, *_)):
            proto.sparse_tensor_type.elem_type = _code(values.element)
        case Opaque():
            proto.opaque_type.domain, proto.opaque_type.name = t.dialect, t.text
        case None | Unknown():
            pass
        case _:
            advice = f"; a scalar is Tensor({t!r}, ())" if t in onnx.types else ""
            raise UnsupportedTypeError(f"onnx has no type for {brief(t)}{advice}")


def _write_shape(shape: Shape, proto: Any) -> None:
    proto.SetInParent()  # A scalar has a shape, with no dimensions.
    for size in shape:
        if size is None:
            proto.dim.add()
        elif isinstance(size, int):
            proto.dim.add(dim_value=size)
        else:
            proto.dim.add(dim_param=plain_name(size) or str(size))


def members(t: Type) -> tuple[Type, ...]:
    """Return the types that the elements of a sequence may have."""
    if not isinstance(t, List):
        return (Unknown(),)
    return t.elements or (t.repeated or Unknown(),)


def common_type(*types: Any, is_strict: bool = False) -> Type:
    """Return a type of ONNX that holds the values of one type or more.

    Where they differ in more than their sizes it is unknown, or if `is_strict` they are refused.
    """
    common: Type = functools.reduce(functools.partial(_common, is_strict), types)
    return common


def _common(is_strict: bool, a: Any, b: Any) -> Any:
    if a is b:
        return a
    common = functools.partial(common_type, is_strict=is_strict)
    if isinstance(a, Optional) or isinstance(b, Optional):
        return Optional(common(*(t.element if isinstance(t, Optional) else t for t in (a, b))))
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        element = common(a.element, b.element)
        if a.shape is None or b.shape is None or a.rank != b.rank:
            return Tensor(element)
        pairs = zip(a.shape, b.shape, strict=True)
        return Tensor(element, [x if x == y else None for x, y in pairs])
    if isinstance(a, List) and isinstance(b, List):
        if a.elements and b.elements and len(a.elements) == len(b.elements):
            return List(map(common, a.elements, b.elements))
        return List(repeated=common(*members(a), *members(b)))
    if isinstance(a, MapTensor) and isinstance(b, MapTensor) and a.key and a.key is b.key:
        return MapTensor(a.key, common(a.value, b.value))
    if is_strict and {a, b}.isdisjoint((None, Unknown())):
        raise UnsupportedTypeError(f"onnx has no sequence of both {brief(a)} and {brief(b)}")
    return Unknown()
