"""Small graphs in ONNX's text form: written by hand, or drawn at random from shape operators."""

import pytest
from hypothesis import strategies as st

onnx = pytest.importorskip("onnx")

END = 2**63 - 1
INPUTS = {"x": ("N", "M"), "y": ("M",), "z": ("N", 1, "K"), "w": (2, "N", 3)}
DECLARED = ", ".join(f"float[{','.join(map(str, s))}] {name}" for name, s in INPUTS.items())
# What PyTorch exports for `y = SOURCE.squeeze(AXIS)`.
SQUEEZE = """
    axis = Constant<value_ints=[AXIS]>() one = Constant<value_ints=[1]>()
    shape = Shape(SOURCE) size = Gather(shape, axis) is_one = Equal(size, one)
    y = If(is_one) <
        then_branch = t() => (float[] less) { less = Squeeze(SOURCE, axis) },
        else_branch = e() => (float[] same) { same = Identity(SOURCE) }
    >
"""


def model_of(inputs, body, outputs="", opset=21):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "my": 1]>'
    return onnx.parser.parse_model(f"{header} g ({inputs}) => ({outputs}) {{ {body} }}")


class Builder:
    """Knows only the ranks of its tensors, so some runs of what it builds fail."""

    def __init__(self, draw):
        self.draw, self.lines, self.count, self.depth = draw, [], 0, 0
        self.turns = []
        """The numbers of the iterations of the loops around the next node."""
        self.is_padded = False
        """Whether `Concat` gets no empty operand, for which onnxruntime may leave items unset."""
        self.tensors = [(name, len(shape)) for name, shape in INPUTS.items()]

    def pick(self, *choices):
        return self.draw(st.sampled_from(choices))

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def node(self, operator, *inputs, **attributes):
        listed = ", ".join(f"{key}={value}" for key, value in attributes.items())
        operator += f"<{listed}>" * bool(listed)
        self.lines.append(f"{(name := self.name())} = {operator}({', '.join(inputs)})")
        return name

    def ints(self, *items):
        return self.node("Constant", value_ints=list(items))

    def tensor(self, least=1, most=3):
        """Pick a tensor and its rank, more often a recent one."""
        fitting = [t for t in self.tensors[::-1] if least <= t[1] <= most]
        return self.pick(*fitting[:1] * 3, *fitting)

    def axis(self, rank):
        return self.pick(*range(rank), *range(-rank, 0))

    def size(self, *constants, depth=2):
        """Compute one integer from sizes, as an exporter does. It may be negative."""
        kind = self.pick("size", "constant", *["binary", "divide", "other"] * bool(depth))
        if kind == "size":
            x, rank = self.tensor()
            return self.node("Gather", self.node("Shape", x), self.ints(self.axis(rank)))
        if kind == "constant" and self.turns and self.pick(True, False):
            return self.node("Unsqueeze", self.pick(*self.turns), self.ints(0))
        if kind == "constant":
            return self.ints(self.pick(1, 2, 0, 3, *constants))
        a, b = self.size(depth=depth - 1), self.size(-1, -2, depth=0)
        if kind == "binary":
            return self.node(self.pick("Add", "Sub", "Mul", "Min", "Max"), a, b)
        if kind == "divide":
            b = self.pick(self.ints(self.pick(2, 3, -2)), self.node("Max", b, self.ints(1)), b)
            return self.node(self.pick("Div", "Mod"), a, b)
        match self.pick("Neg", "Abs", "Sign", "Where", "Floor", "Ceil"):
            case "Where":
                test = self.node(self.pick("Less", "Equal", "GreaterOrEqual"), a, b)
                return self.node("Where", test, self.size(depth=0), a)
            case "Floor" | "Ceil" as rounding:
                scale = self.node("Constant", value_float=self.pick(0.5, 1.5, 0.25))
                scaled = self.node("Mul", self.node("Cast", a, to=1), scale)
                return self.node("Cast", self.node(rounding, scaled), to=7)
            case operator:
                return self.node(operator, a)

    def shape(self, rank, *constants):
        return self.node("Concat", *(self.size(*constants, depth=1) for _ in range(rank)), axis=0)

    def scalar(self, *constants):
        return self.node("Squeeze", self.size(*constants), self.ints(0))

    def subgraph(self, inputs, outputs, build):
        """Return a graph's text. `build` adds its nodes, and gives the names of its results."""
        outer = self.lines, self.tensors
        self.lines, self.tensors = [], list(self.tensors)
        self.depth += 1
        results = [self.node("Identity", name) for name in build()]
        self.depth -= 1
        lines, (self.lines, self.tensors) = self.lines, outer
        declared = ", ".join(f"{t} {name}" for t, name in zip(outputs, results, strict=True))
        return f"{self.name()} ({inputs}) => ({declared}) {{ {' '.join(lines)} }}"

    def step(self):
        self.tensors.append(self.pick(*STEPS)(self, *self.tensor()))


STEPS = []


def step(function):
    STEPS.append(function)
    return function


@step
def _slice(b, x, rank):
    stride = b.pick(1, 2, -1, -2, 3)
    # Stepping back, onnxruntime takes the largest integer for the start of the axis.
    ends = b.size(-1, -2, -END, 7), b.size(-1, -END, 7, *[END, 2**31 - 1] * (stride > 0))
    return b.node("Slice", x, *ends, b.ints(b.axis(rank)), b.ints(stride)), rank


@step
def _reshape(b, x, rank):
    parts = [b.size(depth=1) for _ in range(b.pick(1, 0, 2))]
    parts.insert(b.pick(*range(len(parts) + 1)), b.ints(-1))
    return b.node("Reshape", x, b.node("Concat", *parts, axis=0), allowzero=b.pick(0, 1)), len(
        parts
    )


@step
def _reshape_to_sizes(b, x, rank):
    shape = b.node("Gather", b.node("Shape", x), b.ints(*b.draw(st.permutations(range(rank)))))
    return b.node("Reshape", x, shape, allowzero=b.pick(0, 1)), rank


@step
def _expand(b, x, rank):
    return b.node("Expand", x, b.shape(count := b.pick(1, 2, 3))), max(rank, count)


@step
def _broadcast(b, x, rank):
    other, other_rank = b.tensor()
    return b.node(b.pick("Add", "Max"), x, other), max(rank, other_rank)


@step
def _concat(b, x, rank):
    other = b.pick(x, b.tensor(rank, rank)[0])
    if other != x and b.is_padded:
        x, other = (b.node("Pad", t, b.ints(*[0] * rank, *[1] * rank)) for t in (x, other))
    return b.node("Concat", x, other, axis=b.axis(rank)), rank


@step
def _split(b, x, rank):
    parts = [b.name() for _ in range(b.pick(2, 3))]
    attributes = f"axis={b.axis(rank)}, num_outputs={len(parts)}"
    b.lines.append(f"{', '.join(parts)} = Split<{attributes}>({x})")
    return b.pick(*parts), rank


@step
def _pad(b, x, rank):
    return b.node("Pad", x, b.shape(2, -1), "", b.ints(b.axis(rank))), rank


@step
def _tile(b, x, rank):
    return b.node("Tile", x, b.shape(rank)), rank


@step
def _range(b, x, rank):
    stride = b.node("Constant", value_int=b.pick(1, 2, -1, -3))
    return b.node("Cast", b.node("Range", b.scalar(5), b.scalar(-2), stride), to=1), 1


@step
def _fill(b, x, rank):
    return b.node("ConstantOfShape", b.shape(rank)), rank


@step
def _rearrange(b, x, rank):
    match b.pick("Transpose", "Flatten", "Unsqueeze", "Squeeze"):
        case "Transpose":
            return b.node("Transpose", x, perm=list(b.draw(st.permutations(range(rank))))), rank
        case "Flatten":
            return b.node("Flatten", x, axis=b.axis(rank)), 2
        case "Unsqueeze":
            return b.node("Unsqueeze", x, b.ints(b.axis(rank + 1))), rank + 1
    return b.node("Squeeze", x, b.ints(b.axis(rank))), rank - 1


@step
def _reduce(b, x, rank):
    keeps, axes = b.pick(0, 1), b.ints(b.pick(*range(rank)))
    return b.node("ReduceSum", x, axes, keepdims=keeps), rank - 1 + keeps


@step
def _matmul(b, x, rank):
    return b.node("MatMul", x, b.tensor(2, 2)[0]), rank


@step
def _by_data(b, x, rank):
    found = b.node("NonZero", x)
    if b.pick(True, False):
        return b.node("Cast", found, to=1), 2
    return b.node("GatherND", x, b.node("Transpose", found)), 1


@step
def _top(b, x, rank):
    values, indices, count = b.name(), b.name(), b.size()
    b.lines.append(f"{values}, {indices} = TopK<axis={b.axis(rank)}>({x}, {count})")
    return values, rank


@step
def _resize(b, x, rank):
    scales = b.node("Constant", value_floats=[b.pick(1.0, 2.0, 0.5, 1.5, 0.7) for _ in range(rank)])
    return b.node("Resize", x, "", scales), rank


@step
def _resize_to_sizes(b, x, rank):
    return b.node("Resize", x, '""', '""', b.shape(rank)), rank


@step
def _gather(b, x, rank):
    one = b.node("Constant", value_int=1)
    indices = b.pick(b.size(-1, -3, depth=1), b.node("Range", b.scalar(-2), b.scalar(), one))
    return b.node("Gather", x, indices, axis=b.axis(rank)), rank


@step
def _mirror(b, x, rank):
    mode = b.pick('"reflect"', '"edge"')
    return b.node("Pad", x, b.shape(2), '""', b.ints(b.axis(rank)), mode=mode), rank


@step
def _conv(b, x, rank):
    weights = b.node("ConstantOfShape", b.ints(2, b.pick(1, 2), b.pick(1, 2, 3)))
    padding = b.pick({"pads": [0, 0]}, {"pads": [1, 1]}, {"auto_pad": '"SAME_UPPER"'})
    return b.node("Conv", b.tensor(3, 3)[0], weights, strides=[b.pick(1, 2)], **padding), 3


@step
def _pool(b, x, rank):
    options = {"kernel_shape": [b.pick(2, 3)], "strides": [b.pick(1, 2, 3)]}
    options |= {"pads": [b.pick(0, 1), b.pick(0, 1)], "ceil_mode": b.pick(0, 1)}
    return b.node("MaxPool", b.tensor(3, 3)[0], **options), 3


@step
def _transposed_conv(b, x, rank):
    x, kernel = b.tensor(3, 3)[0], b.ints(1, b.pick(1, 3))
    target = b.node("Concat", b.node("Shape", x, start=1, end=2), kernel, axis=0)
    options = {"strides": [2], "output_padding": [b.pick(0, 1)], "auto_pad": '"SAME_UPPER"'}
    return b.node("ConvTranspose", x, b.node("ConstantOfShape", target), **options), 3


def _grown(b, x, rank):
    """Add a step that keeps the rank, as both branches, and each turn of a loop, must."""
    steps = _slice, _concat, _pad, _resize, _reshape_to_sizes, _fill, _gather, _top, _if, _repeated
    return b.pick(*steps[: None if b.depth < 2 else -2])(b, x, rank)[0]


@step
def _if(b, x, rank):
    test = b.node(b.pick("Less", "Equal"), b.size(depth=1), b.size(depth=0))
    then, other = (b.subgraph("", ["float[]"], lambda: [_grown(b, x, rank)]) for _ in range(2))
    return b.node("If", test, then_branch=then, else_branch=other), rank


@step
def _squeeze_if_1(b, x, rank):
    """This is how PyTorch exports `squeeze`. It is flattened here, so that its rank is known."""
    axis = b.ints(b.axis(rank))
    test = b.node("Equal", b.node("Gather", b.node("Shape", x), axis), b.ints(1))
    then = b.subgraph("", ["float[]"], lambda: [b.node("Squeeze", x, axis)])
    other = b.subgraph("", ["float[]"], lambda: [x])
    return b.node("Flatten", b.node("If", test, then_branch=then, else_branch=other), axis=0), 2


@step
def _scanned(b, x, rank):
    turn, goes_on, declared = b.name(), b.name(), f"float[{','.join('?' * rank)}]"
    body = b.subgraph(f"int64 {turn}, bool {goes_on}", ["bool", declared], lambda: [goes_on, x])
    return b.node("Loop", b.node("Squeeze", b.size(depth=0)), '""', body=body), rank + 1


@step
def _loop(b, x, rank):
    turn, goes_on, carried = b.name(), b.name(), b.name()
    inputs = f"int64 {turn}, bool {goes_on}, float[] {carried}"
    body = b.subgraph(inputs, ["bool", "float[]"], lambda: [goes_on, _grown(b, carried, rank)])
    turns = b.node("Squeeze", b.node("Min", b.size(depth=0), b.ints(2)))
    return b.node("Loop", turns, "", x, body=body), rank


@step
def _repeated(b, x, rank):
    """Each turn takes a step that may read its number, and only the failure of that is kept."""
    turn, goes_on, carried, count = b.name(), b.name(), b.name(), b.size(depth=1)

    def build():
        b.turns.append(turn)
        _grown(b, carried, rank)
        stops = b.node("Less", b.size(depth=0), b.size(depth=0))
        b.turns.pop()
        return [b.pick(goes_on, goes_on, goes_on, b.node("Squeeze", stops)), carried]

    inputs = f"int64 {turn}, bool {goes_on}, float[] {carried}"
    body = b.subgraph(inputs, ["bool", "float[]"], build)
    starts = b.pick('""', b.node("Squeeze", b.node("Less", b.size(depth=0), b.size(depth=0))))
    return b.node("Loop", b.node("Squeeze", count), starts, x, body=body), rank


@step
def _scan(b, x, rank):
    row, (x, rank) = b.name(), b.tensor(2, 3)
    declared = b.pick(f"float[{','.join('?' * (rank - 1))}]", "float[]")
    body = b.subgraph(f"float[] {row}", [declared], lambda: [_grown(b, row, rank - 1)])
    return b.node("Scan", x, body=body, num_scan_inputs=1), rank


@st.composite
def shown_bodies(draw):
    """Draw nodes that end in `sizes` and `items`, those of the last tensor."""
    b = Builder(draw)
    b.is_padded = True
    for _ in range(draw(st.integers(0, 3))):
        b.step()
    last, _ = b.pick(_squeeze_if_1, _if, _slice, _resize, _pool, _scanned, *STEPS)(b, *b.tensor())
    b.lines += [f"sizes = Shape({last})", f"items = Reshape({last}, {b.ints(-1)})"]
    return "\n".join(b.lines)


@st.composite
def bodies(draw):
    """Draw the nodes of a graph that takes `INPUTS`."""
    builder = Builder(draw)
    for _ in range(draw(st.integers(1, 4))):
        builder.step()
    return "\n".join(builder.lines)
