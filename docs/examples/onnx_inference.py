"""Infer the element type and shape of every value in an ONNX graph, without ONNX's own inference.

The pass is a table of signatures, a few rules for operators that have attributes, and a loop.
"""

import argparse
import contextlib
import functools
import json
import operator
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import onnx
from google.protobuf.message import DecodeError

import typeir as ti
from typeir import Dim, InferenceError, Tensor, Type, TypeIRError, Unknown, dialects
from typeir.inference import Signature

Size = int | Dim | None
MAX_ITEMS = 64  # No shape is longer.

signature = functools.lru_cache(maxsize=1024)(Signature.parse)

SIGNATURES = {
    name: signature(text)
    for names, text in {
        "Erf Exp Identity LRN Neg Relu Sigmoid Softmax Sqrt Tanh": (
            "(Tensor[T,(*S)]) -> Tensor[T,(*S)]"
        ),
        "Add Div Mul Sub": "(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]",
        "Equal Greater Less": "(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[Bool,(*B)]",
        "Pow": "(Tensor[T,(*B)], Tensor[U,(*B)]) -> Tensor[T,(*B)]",
        "Where": "(Tensor[Bool,(*B)], Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]",
        "BatchNormalization": (
            "(Tensor[T,(N,C,*S)], Tensor[U,(C)], Tensor[U,(C)], Tensor[V,(C)], Tensor[V,(C)])"
            " -> Tensor[T,(N,C,*S)]"
        ),
    }.items()
    for name in names.split()
}
FOLDS = {"Add": operator.add, "Sub": operator.sub, "Mul": operator.mul}


class NotKnownError(Exception):
    """A rule needs a rank or a constant that is known only when the model runs."""


class Value(NamedTuple):
    """A type, and the items of a small integer tensor, such as a shape, where they are known."""

    type: Type
    known_items: tuple[Size, ...] | None = None

    @property
    def element(self) -> Type:
        """The type of the items."""
        return getattr(self.type, "element", None) or Unknown()

    @property
    def shape(self) -> tuple[Size, ...]:
        """The dimensions."""
        if not isinstance(self.type, Tensor) or self.type.shape is None:
            raise NotKnownError
        return self.type.shape

    @property
    def items(self) -> tuple[Size, ...]:
        """The items, some of which may be unknown."""
        if self.known_items is not None:
            return self.known_items
        count = self.shape[0] if self.shape else 1
        if not isinstance(count, int) or count > MAX_ITEMS:
            raise NotKnownError
        return (None,) * count

    def shaped(self, shape: Iterable[Size], items: Iterable[Size] | None = None) -> "Value":
        """Return a value of the same element type."""
        t = Tensor(self.element, shape)
        return Value(t, tuple(items) if items is not None and t.rank in (0, 1) else None)


class Node:
    """What a rule sees of one operator."""

    def __init__(self, proto: onnx.NodeProto, opset: int, warn: Callable[[str], None]) -> None:
        self.op, self.opset, self.warn = proto.op_type, opset, warn
        self.attributes = {a.name: onnx.helper.get_attribute_value(a) for a in proto.attribute}

    def get(self, name: str, default: Any = ...) -> Any:
        """Return an attribute, which is required unless there is a default."""
        if default is ... and name not in self.attributes:
            raise InferenceError(f"the attribute {name} is missing")
        return self.attributes.get(name, default)

    def integers(self, name: str, given: Value | None, default: Any = ...) -> Any:
        """Return constants that are an attribute in early opsets, and an input in later ones."""
        if given is not None and not all(isinstance(item, int) for item in given.items):
            raise NotKnownError
        return self.get(name, default) if given is None else given.items


RULES: dict[str, Callable[..., Value | list[Value]]] = {}


def rule(*names: str) -> Callable[[Callable[..., Any]], None]:
    """Register a function from a node and its inputs to its outputs."""
    return lambda function: RULES.update(dict.fromkeys(names, function))


def axis_of(axis: int, rank: int) -> int:
    """Return an axis, counted from the start."""
    if not -rank <= axis < rank:
        raise InferenceError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def constant(tensor: onnx.TensorProto) -> Value:
    """Return the value of an initializer, and read its data only if it could be a shape."""
    t = Tensor(dialects.onnx.read(tensor.data_type), tensor.dims)
    is_small = t.rank in (0, 1) and t.size <= MAX_ITEMS and not tensor.external_data
    if is_small and t.element in (ti.int32, ti.int64):
        return Value(t, tuple(onnx.numpy_helper.to_array(tensor).ravel().tolist()))
    return Value(t)


def folded(op: str, a: Size, b: Size) -> Size:
    """Work out one item. A symbolic one is kept only if it cannot be negative, and so is a size."""
    if isinstance(a, int) and isinstance(b, int):
        return FOLDS[op](a, b)
    is_size = all(isinstance(x, Dim) or (x is not None and x >= 0) for x in (a, b))
    return FOLDS[op](a, b) if is_size and op != "Sub" else None


@rule(*SIGNATURES)
def _by_signature(node: Node, *inputs: Value) -> Value:
    t = SIGNATURES[node.op].infer(*(x.type for x in inputs))
    if node.op in FOLDS and all(x.known_items for x in inputs):
        a, b = (x.items * (t.size // len(x.items)) for x in inputs)
        return Value(t, tuple(folded(node.op, *pair) for pair in zip(a, b, strict=True)))
    return Value(t, inputs[0].known_items if node.op == "Identity" else None)


@rule("Sum")
def _sum(node: Node, *inputs: Value) -> Value:
    return Value(functools.reduce(SIGNATURES["Add"].infer, (x.type for x in inputs)))


@rule("Dropout")
def _dropout(node: Node, x: Value, *options: Value) -> list[Value]:
    mask = "Bool" if node.opset >= 10 else "T"
    both = signature(f"(Tensor[T,(*S)]) -> Tuple[Tensor[T,(*S)], Tensor[{mask},(*S)]]")
    return [Value(t) for t in both.infer(x.type).elements]


@rule("MatMul")
def _matmul(node: Node, a: Value, b: Value) -> Value:
    m, n = ("" if len(x.shape) == 1 else f",{name}" for x, name in ((a, "M"), (b, "N")))
    text = f"(Tensor[T,(*B{m},K)], Tensor[T,(*B,K{n})]) -> Tensor[T,(*B{m}{n})]"
    return Value(signature(text).infer(a.type, b.type))


@rule("Gemm")
def _gemm(node: Node, a: Value, b: Value, bias: Value | None = None) -> Value:
    left, right = (
        "K,M" if node.get("transA", 0) else "M,K",
        "N,K" if node.get("transB", 0) else "K,N",
    )
    text = f"(Tensor[T,({left})], Tensor[T,({right})]) -> Tensor[T,(M,N)]"
    product = signature(text).infer(a.type, b.type)
    if bias is not None:  # It must broadcast to the product, and cannot widen it.
        signature("(Tensor[T,(M,N)], Tensor[T,(M,N)]) -> None").infer(
            product, SIGNATURES["Add"].infer(product, bias.type)
        )
    return Value(product)


def windows(node: Node, sizes: Sequence[Size], kernel: Sequence[Size]) -> list[Size]:
    """Return how many places a sliding window takes along each spatial axis."""
    rank, mode = len(sizes), node.get("auto_pad", b"NOTSET")
    strides, dilations = node.get("strides", [1] * rank), node.get("dilations", [1] * rank)
    pads = node.get("pads", [0] * 2 * rank)
    if {len(kernel), len(strides), len(dilations), len(pads) / 2} != {rank} or 0 in strides:
        raise InferenceError(f"the kernel, strides, dilations and pads must suit {rank} axes")
    counts: list[Size] = []
    for axis, (size, width, stride) in enumerate(zip(sizes, kernel, strides, strict=True)):
        if size is None or width is None:
            counts.append(None)
        elif mode.startswith(b"SAME"):
            counts.append((size + stride - 1) // stride)
        else:
            slack = pads[rank + axis] - (width - 1) * dilations[axis] - 1
            if node.get("ceil_mode", 0):  # Even so, no window starts in the padding at the end.
                slack = min(slack + stride - 1, -1)
            counts.append((size + pads[axis] + slack) // stride + 1)
    return counts


@rule("Conv")
def _conv(node: Node, x: Value, weights: Value, bias: Value | None = None) -> Value:
    group = node.get("group", 1)
    text = f"(Tensor[T,(N,{group}*C,*S)], Tensor[T,(M,C,*K)], Tensor[T,(M)]) -> Tensor[T,(N,M)]"
    start = Value(signature(text).infer(x.type, weights.type, bias.type if bias else Unknown()))
    kernel = list(
        map(ti.merge_dims, weights.shape[2:], node.get("kernel_shape", weights.shape[2:]))
    )
    return start.shaped([*start.shape, *windows(node, x.shape[2:], kernel)])


@rule("AveragePool", "MaxPool")
def _pool(node: Node, x: Value) -> list[Value]:
    shape = [*x.shape[:2], *windows(node, x.shape[2:], node.get("kernel_shape"))]
    return [x.shaped(shape), Value(Tensor(ti.int64, shape))]


@rule("GlobalAveragePool")
def _global_pool(node: Node, x: Value) -> Value:
    return x.shaped([*x.shape[:2], *(1 for _ in x.shape[2:])])


@rule("ReduceMean", "ReduceSum")
def _reduce(node: Node, x: Value, axes: Value | None = None) -> Value:
    rank = len(x.shape)
    every = () if node.get("noop_with_empty_axes", 0) else range(rank)
    reduced = {axis_of(axis, rank) for axis in node.integers("axes", axes, ()) or every}
    kept = [axis for axis in range(rank) if axis not in reduced or node.get("keepdims", 1)]
    return x.shaped(1 if axis in reduced else x.shape[axis] for axis in kept)


@rule("Constant")
def _constant(node: Node) -> Value:
    for name, element in (("int", onnx.TensorProto.INT64), ("float", onnx.TensorProto.FLOAT)):
        if (one := node.get(f"value_{name}", None)) is not None:
            return constant(onnx.helper.make_tensor("", element, [], [one]))
        if (many := node.get(f"value_{name}s", None)) is not None:
            return constant(onnx.helper.make_tensor("", element, [len(many)], many))
    return constant(node.get("value")) if "value" in node.attributes else Value(Tensor())


@rule("ConstantOfShape")
def _constant_of_shape(node: Node, shape: Value) -> Value:
    fill = node.get("value", None)
    element = ti.float32 if fill is None else dialects.onnx.read(fill.data_type)
    try:
        return Value(Tensor(element, shape.items))
    except NotKnownError:
        return Value(Tensor(element))


@rule("Cast")
def _cast(node: Node, x: Value) -> Value:
    element = dialects.onnx.read(node.get("to"))
    t = Tensor(element, getattr(x.type, "shape", None))
    return Value(t, x.known_items if x.known_items and element is ti.int64 else None)


@rule("Shape")
def _shape(node: Node, x: Value) -> Value:
    try:
        sizes = x.shape[node.get("start", 0) : node.get("end", None)]
    except NotKnownError:
        return Value(Tensor(ti.int64, [None]))
    return Value(Tensor(ti.int64, [len(sizes)]), sizes)


@rule("Gather")
def _gather(node: Node, x: Value, indices: Value) -> Value:
    axis, items = axis_of(node.get("axis", 0), len(x.shape)), None
    if x.known_items and indices.known_items is not None:
        items = [
            x.items[axis_of(index, len(x.items))] if isinstance(index, int) else None
            for index in indices.items
        ]
    return x.shaped([*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]], items)


@rule("Unsqueeze")
def _unsqueeze(node: Node, x: Value, axes: Value | None = None) -> Value:
    shape, added = list(x.shape), node.integers("axes", axes)
    positions = {axis_of(axis, len(shape) + len(added)) for axis in added}
    if len(positions) < len(added):
        raise InferenceError(f"an axis is named twice in {added}")
    for axis in sorted(positions):
        shape.insert(axis, 1)
    return x.shaped(shape, x.known_items)


@rule("Transpose")
def _transpose(node: Node, x: Value) -> Value:
    order = node.get("perm", None) or range(len(x.shape))[::-1]
    if sorted(order) != list(range(len(x.shape))):
        raise InferenceError(f"{order} is no order of {len(x.shape)} axes")
    return x.shaped(x.shape[axis] for axis in order)


@rule("Concat")
def _concat(node: Node, *inputs: Value) -> Value:
    element = functools.reduce(signature("(T, T) -> T").infer, (x.element for x in inputs))
    if len({len(x.shape) for x in inputs}) > 1:
        raise InferenceError("the inputs have different ranks")
    columns = list(zip(*(x.shape for x in inputs), strict=True))
    axis = axis_of(node.get("axis"), len(columns))
    length = None if None in columns[axis] else sum(columns[axis])
    shape = [
        length if index == axis else functools.reduce(ti.merge_dims, column)
        for index, column in enumerate(columns)
    ]
    is_shape = len(shape) == 1 and isinstance(length, int) and length <= MAX_ITEMS
    items = tuple(item for x in inputs for item in x.items) if is_shape else None
    return Value(Tensor(element, shape), items)


@rule("Reshape")
def _reshape(node: Node, x: Value, target: Value) -> Value:
    shape, zero_copies = list(target.items), not node.get("allowzero", 0)
    for axis, size in enumerate(shape):
        if size == 0 and zero_copies:
            shape[axis] = x.shape[axis_of(axis, len(x.shape))]
        elif isinstance(size, Dim) and zero_copies and x.shape[axis : axis + 1] != (size,):
            node.warn(f"assuming that {size} is not 0")
    total = x.type.size if isinstance(x.type, Tensor) else None
    if -1 in shape:
        rest = x.shaped(size for size in shape if size != -1).type.size
        axis, shape[shape.index(-1)] = shape.index(-1), None
        if total is not None and rest:
            with contextlib.suppress(ti.InvalidTypeError):  # A Dim may not divide it exactly.
                shape[axis] = total // rest
    result = x.shaped(shape, x.known_items)
    ti.merge_dims(total, result.type.size)
    return result


@rule("Slice")
def _slice(node: Node, x: Value, *given: Value | None) -> Value:
    starts, ends, axes, steps = [*given, None, None, None, None][:4]
    starts = node.get("starts") if starts is None else starts.items
    ends = node.get("ends") if ends is None else ends.items
    axes = node.integers("axes", axes, range(len(starts)))
    steps = node.integers("steps", steps, [1] * len(starts))
    shape, items = list(x.shape), x.known_items
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        axis = axis_of(axis, len(shape))
        size, shape[axis] = shape[axis], None
        if all(isinstance(n, int) for n in (size, start, end)):
            start = max(start, -size)  # Stepping back, Python would take nothing from before this.
            shape[axis], items = len(range(size)[start:end:step]), items and items[start:end:step]
            continue
        items = None
        if (start, end, step) == (0, 2**63 - 1, 1):
            shape[axis] = size
        elif (start, step) == (0, 1) and isinstance(end, Dim) and isinstance(size, int):
            # As a model takes the start of its table of positions. A Dim has no minimum.
            node.warn(f"assuming that {end} is from 0 to {size}")
            shape[axis] = end
    return x.shaped(shape, items)


def infer(
    model: onnx.ModelProto, inputs: dict[str, Type], warn: Callable[[str], None]
) -> dict[str, Type]:
    """Return the type of every value, given those of the inputs. No warning is given twice."""
    warn = functools.cache(warn)
    opset = max((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), default=7)
    if opset < 7:
        raise InferenceError(f"opset {opset} is too old: broadcasting was different before 7")
    values = {tensor.name: constant(tensor) for tensor in model.graph.initializer}
    for sparse in model.graph.sparse_initializer:
        values[sparse.values.name] = constant(sparse.values).shaped(sparse.dims)
    values |= {name: Value(t) for name, t in inputs.items()}
    for proto in model.graph.node:
        try:
            operands = [values[name] if name else None for name in proto.input]
            results = apply(proto, operands, opset, warn)
        except KeyError as error:
            raise InferenceError(f"{describe(proto)}: nothing before it defines {error}") from None
        except TypeIRError as error:
            raise InferenceError(f"{describe(proto)}: {error}") from None
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise InferenceError(
                f"{describe(proto)}: its inputs or attributes are malformed"
            ) from error
        for index, name in enumerate(proto.output):
            if name:
                values[name] = results[index] if index < len(results) else Value(Unknown())
    return {name: value.type for name, value in values.items()}


def apply(
    proto: onnx.NodeProto, operands: list[Any], opset: int, warn: Callable[[str], None]
) -> list[Value]:
    """Return as many of a node's outputs as can be inferred."""
    if proto.op_type not in RULES or proto.domain not in ("", "ai.onnx"):
        name = f"{proto.domain}.{proto.op_type}".lstrip(".")
        warn(f"the operator {name!r} is unknown, and so are its results")
        return []
    try:
        results = RULES[proto.op_type](Node(proto, opset, warn), *operands)
    except NotKnownError:
        return [Value(Tensor(operands[0].element))]
    return results if isinstance(results, list) else [results]


def describe(proto: onnx.NodeProto) -> str:
    """Name a node in an error."""
    return f"{proto.op_type} node {proto.name or ', '.join(proto.output)!r}"


def input_types(model: onnx.ModelProto, settings: Iterable[str] = ()) -> dict[str, Type]:
    """Return the declared types of the inputs, changed by each setting of `--dim`."""
    # Before version 4, every initializer had to be listed as an input.
    weights = {tensor.name for tensor in model.graph.initializer if model.ir_version < 4}
    types = {
        x.name: declared(x.type.tensor_type) for x in model.graph.input if x.name not in weights
    }
    for setting in settings:
        key, _, text = (part.strip() for part in setting.rpartition("="))
        words = filter(None, map(str.strip, text.strip("()[]").split(",")))
        sizes = [
            word if word.isidentifier() else None if word == "?" else int(word) for word in words
        ]
        name, _, axis = key.rpartition(":")
        shapes = {name: list(t.shape or ()) for name, t in types.items() if isinstance(t, Tensor)}
        if key in shapes:
            types[key] = Tensor(types[key].element, sizes)
        elif len(sizes) == 1 and axis.isdecimal() and name in shapes:
            shapes[name][axis_of(int(axis), len(shapes[name]))] = sizes[0]
            types[name] = Tensor(types[name].element, shapes[name])
        elif len(sizes) == 1 and key and any(Dim(key) in shape for shape in shapes.values()):
            types = {name: ti.substitute(t, {key: sizes[0]}) for name, t in types.items()}
        else:
            inputs = ", ".join(f"{name!r} {t}" for name, t in types.items())
            raise InferenceError(f"--dim {setting!r} fits none of the inputs: {inputs}")
    return types


def declared(tensor: onnx.TypeProto.Tensor) -> Type:
    """Return the type that a model gives an input."""
    if not tensor.elem_type:
        return Unknown()
    sizes = [
        d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else d.dim_param or None
        for d in tensor.shape.dim
    ]
    return Tensor(dialects.onnx.read(tensor.elem_type), sizes if tensor.HasField("shape") else None)


def memory(graph: onnx.GraphProto, types: dict[str, Type], inputs: Iterable[str]) -> dict[str, str]:
    """Add up what depends on the inputs, and the constants that are used in computing it."""
    activations, weights = set(inputs) - {tensor.name for tensor in graph.initializer}, set()
    for node in graph.node:
        if not activations.isdisjoint(node.input):
            weights.update(name for name in node.input if name and name not in activations)
            activations.update(filter(None, node.output))
    return {
        "weights": total_size(types[name] for name in weights),
        "activations": total_size(types[name] for name in activations),
    }


def total_size(types: Iterable[Type]) -> str:
    """Add up the sizes that are known, and count the rest."""
    total, unknown = 0, 0
    for t in types:
        try:
            total += ti.storage_size(t, packed=True)
        except TypeIRError:
            unknown += 1
    size = f"{total:,}" if isinstance(total, int) else total
    return f"{size} bytes" + f", and {unknown} values of unknown size" * bool(unknown)


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL.onnx")
    parser.add_argument("--json", action="store_true", help="print one object, from name to type")
    parser.add_argument(
        "--dim",
        action="append",
        default=[],
        metavar="WHICH=SIZE",
        help="fix or name an input's dimensions, as in batch_size=8, data:0=N or data=N,3,H,W",
    )
    arguments = parser.parse_args()
    try:
        model = onnx.load(arguments.model, format="protobuf", load_external_data=False)
        if not model.HasField("graph"):
            sys.exit(f"error: {arguments.model!r} holds no graph")
        inputs = input_types(model, arguments.dim)
        types = infer(model, inputs, lambda text: print(f"warning: {text}", file=sys.stderr))
    except DecodeError:
        sys.exit(f"error: {arguments.model!r} is no ONNX model")
    except (OSError, TypeIRError, ValueError) as error:
        sys.exit(f"error: {error}")
    if arguments.json:
        print(json.dumps({name: str(t) for name, t in types.items()}, indent=2))
        return
    for name, t in types.items():
        print(f"{name if name.isprintable() else repr(name)}: {t}")
    for kind, size in memory(model.graph, types, inputs).items():
        print(f"{kind}: {size}")


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # So that `| head` is quiet.
    main()
