"""What ONNX's schemas say of an operator: its inputs, its attributes and its element types."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, Final

import onnx

from typeir import InferenceError, List, MapTensor, Tensor, Type, dialects
from typeir._support.caches import memoized
from typeir.kernel import Optional
from typeir.passes.onnx._errors import MalformedError
from typeir.passes.onnx._values import UNKNOWN, Value

_OLDEST_OPSET: Final = 7
_LAST_OPSET: Final = onnx.defs.onnx_opset_version() + 1
_EARLY: Final = ("LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu")
"""onnxruntime has these in every opset, and its optimizer writes the first."""
_KINDS: Final = {List: "seq(", Optional: "optional(", MapTensor: "map("}
_ELEMENT_ATTRIBUTES: Final = ("to", "dtype", "output_dtype", "output_datatype", "output_type")
_OPTIONAL: Final = onnx.defs.OpSchema.FormalParameterOption.Optional
_ATTRIBUTE: Final = onnx.AttributeProto
_READERS: Final[dict[int, Any]] = {
    _ATTRIBUTE.INT: lambda a: a.i,
    _ATTRIBUTE.INTS: lambda a: a.ints[:],
    _ATTRIBUTE.STRING: lambda a: a.s.decode(errors="replace"),
    _ATTRIBUTE.STRINGS: lambda a: [text.decode(errors="replace") for text in a.strings],
}


def read_attribute(proto: Any) -> Any:
    """Return the value of an attribute, with text as `str`."""
    return _READERS.get(proto.type, onnx.helper.get_attribute_value)(proto)


@functools.cache
def _spelling(element: Type) -> str:
    code = dialects.onnx.spell(element)
    return f"tensor({onnx.TensorProto.DataType.Name(code).lower()})"


class Schema:
    """One version of an operator, read once into plain Python."""

    def __init__(self, schema: onnx.defs.OpSchema) -> None:
        self._inputs = [
            (p.name, p.type_str, p.is_homogeneous, p.option != _OPTIONAL) for p in schema.inputs
        ]
        self._outputs = [p.type_str for p in schema.outputs]
        self.counts = range(schema.min_input, schema.max_input + 1)
        self.most_outputs = schema.max_output
        self._allowed = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
        self._key = schema.name, schema.domain
        attributes = schema.attributes
        self.kinds = {name: int(a.type) for name, a in attributes.items()}
        self._required = [name for name, a in attributes.items() if a.required]
        defaults = ((name, a.default_value) for name, a in attributes.items())
        self.defaults = {name: read_attribute(proto) for name, proto in defaults if proto.type}

    def attributes(self, protos: Iterable[Any]) -> dict[str, Any]:
        """Return a node's attributes, over the defaults."""
        values = self.defaults.copy()
        for proto in protos:
            name = proto.name
            if (kind := self.kinds.get(name, proto.type)) != proto.type:
                wanted, got = map(_ATTRIBUTE.AttributeType.Name, (kind, proto.type))
                raise MalformedError(f"the attribute {name!r} must be {wanted}, and is {got}")
            values[name] = read_attribute(proto)
        for name in self._required:
            if name not in values:
                raise MalformedError(f"the attribute {name!r} is missing")
        return values

    def bind(self, inputs: Sequence[Value | None], outputs: int) -> dict[str, Type]:
        """Check the inputs, and return the element type that each type variable stands for."""
        if len(inputs) not in self.counts or outputs > self.most_outputs:
            raise MalformedError(f"it cannot have {len(inputs)} inputs and {outputs} outputs")
        bound: dict[str, Type] = {}
        last = len(self._inputs) - 1
        for index, value in enumerate(inputs):
            name, variable, is_shared, is_required = self._inputs[index if index < last else last]
            if value is None:
                if is_required:
                    raise MalformedError(f"the input {name} is missing")
            elif type(value.type) is not Tensor:
                self._check(index, name, variable, _KINDS.get(type(value.type), ""), value)
            elif (element := value.element) is not UNKNOWN and bound.get(variable) is not element:
                self._check(index, name, variable, _spelling(element), value)
                if is_shared and (wanted := bound.setdefault(variable, element)) is not element:
                    raise InferenceError(f"the input {name} must hold {wanted}, not {element}")
        return bound

    def _check(self, index: int, name: str, variable: str, spelling: str, value: Value) -> None:
        allowed = self._allowed.get(variable, (variable,))
        if spelling not in allowed:
            # Runtimes often take in an old opset what only a later one allows.
            newest = onnx.defs.get_schema(*self._key).inputs if onnx.defs.has(*self._key) else []
            later = [text for p in newest[index : index + 1] for text in p.types]
            if not any(text.startswith(spelling) for text in (*allowed, *later)):
                raise InferenceError(f"the input {name} cannot be {value.type}")

    def element(self, index: int, bound: dict[str, Type], attributes: dict[str, Any]) -> Type:
        """Return the element type of an output: an input's, the only one, or an attribute's."""
        variable = self._outputs[min(index, len(self._outputs) - 1)]
        if variable in bound:
            return bound[variable]
        allowed = self._allowed.get(variable, (variable,))
        if len(allowed) == 1:
            return _element_of(allowed[0])
        code = next(filter(None, map(attributes.get, _ELEMENT_ATTRIBUTES)), None)
        return dialects.onnx.read(code) if code else UNKNOWN


@functools.cache
def _element_of(text: str) -> Type:
    return Value(dialects.from_onnx(text)).element


@memoized()
def check_opset(domain: str, name: str, opset: int | None) -> None:
    """Refuse an operator that an opset lacks, or has in a version that opset 7 replaced."""
    if opset is None:
        raise MalformedError(f"the model imports no opset for {domain or 'ai.onnx'}")
    if not (onnx.defs.has(name, opset, domain) or name in _EARLY):
        first = next((n for n in range(_LAST_OPSET) if onnx.defs.has(name, n, domain)), None)
        since = f", which came with opset {first}" if first else ""
        raise MalformedError(f"opset {opset} has no operator {name}{since}")
    is_old = not domain and opset < _OLDEST_OPSET and onnx.defs.has(name, _OLDEST_OPSET)
    if is_old and onnx.defs.get_schema(name, _OLDEST_OPSET).since_version > opset:
        raise MalformedError(f"opset {opset} is too old: the operator was different before 7")


@memoized()
def schema_of(domain: str, name: str, opset: int) -> Schema | None:
    """Return the schema for an opset. An operator that is newer than that is read as its newest."""
    if onnx.defs.has(name, opset, domain):
        return Schema(onnx.defs.get_schema(name, opset, domain))
    return Schema(onnx.defs.get_schema(name, domain)) if onnx.defs.has(name, domain) else None
