"""The operators of `ai.onnx.ml`, which converters of classical models write."""

import functools
from typing import Any, Final

import typeir as ti
from typeir import MapTensor, Tensor, Type, dialects, shapes
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._operators import declaration
from typeir.passes.onnx._operators.sequences import repeated
from typeir.passes.onnx._values import UNKNOWN, Output, Shape, Size, Value

rule: Final = functools.partial(declaration.rule, domain="ai.onnx.ml", is_partial=True)
_KINDS: Final = {"strings": ti.String(), "int64s": ti.int64, "ints": ti.int64, "floats": ti.float32}


def _list(call: Node, stem: str) -> tuple[Type, int]:
    """Return the type and the length of an attribute that has a name for each type."""
    for suffix, element in _KINDS.items():
        if listed := call.get(f"{stem}_{suffix}"):
            return element, len(listed)
    return UNKNOWN, 0


def _rows(x: Value) -> Size | None:
    return None if x.dims is None else x.dims[0] if x.rank > 1 else 1


@rule("ArrayFeatureExtractor")
def _extract(call: Node, x: Value, indices: Value) -> Output:
    # Of a vector, the specification gives a vector, and onnxruntime a row, as here.
    return Output((*(x.shape[:-1] or [1]), shapes.count(indices.dims)))


@rule("CategoryMapper LabelEncoder")
def _encode_labels(call: Node, x: Value) -> Output:
    if call.name == "CategoryMapper" or call.opset < 2:
        others: dict[Type, Type] = {ti.int64: ti.String(), ti.String(): ti.int64}
        return Output(x.dims, element=others.get(x.element))
    if "values_tensor" in call.attributes:
        return Output(x.dims, element=dialects.onnx.read(call["values_tensor"].data_type))
    return Output(x.dims, element=_list(call, "values")[0])


@rule("OneHotEncoder")
def _one_hot(call: Node, x: Value) -> Shape:
    return *x.shape, _list(call, "cats")[1]


@rule("FeatureVectorizer")
def _vectorize(call: Node, *inputs: Value) -> Output:
    return Output((_rows(inputs[0]), sum(call["inputdimensions"])))


@rule("DictVectorizer")
def _vectorize_map(call: Node, x: Value) -> Output:
    words = call.get("string_vocabulary") or call["int64_vocabulary"]
    return Output((1, len(words)), element=Value(getattr(x.type, "value", UNKNOWN)).element)


@rule("CastMap")
def _cast_map(call: Node, x: Value) -> Output:
    elements = {"TO_FLOAT": ti.float32, "TO_INT64": ti.int64, "TO_STRING": ti.String()}
    width = None if call["map_form"] == "DENSE" else call["max_map"]
    return Output((1, width), element=elements.get(call["cast_to"]))


@rule("LinearRegressor SVMRegressor TreeEnsemble TreeEnsembleRegressor")
def _regress(call: Node, x: Value) -> Output:
    return Output((_rows(x), call.get("targets") or call.get("n_targets", 1)))


@rule("LinearClassifier SVMClassifier TreeEnsembleClassifier")
def _classify(call: Node, x: Value) -> list[Any]:
    (element, classes), rows = _list(call, "classlabels"), call.size(_rows(x))
    scores_classes = classes > 1 and (call.name != "SVMClassifier" or call.get("prob_a"))
    return [Output((rows,), element=element), (rows, classes if scores_classes else None)]


@rule("ZipMap")
def _zip_map(call: Node, x: Value) -> Value:
    return repeated(MapTensor(_list(call, "classlabels")[0], Tensor(ti.float32, ())), _rows(x))
