"""The tensors that onnxruntime really makes, and where inferred types disagree with them."""

import itertools

import pytest

from typeir import Dim, List, Tensor, Unknown, type_of

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
errors = pytest.importorskip("onnxruntime.capi.onnxruntime_pybind11_state")

FAILURES = (
    *(errors.Fail, errors.InvalidArgument, errors.RuntimeException),
    *(errors.InvalidGraph, errors.NotImplemented),
)


def session_of(model, *, optimizes=False):
    """Load a model, or the file at a path: with no node optimized away, or else as by default."""
    options = onnxruntime.SessionOptions()
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options)


def succeeds(session, feeds):
    try:
        session.run(None, feeds)
    except FAILURES:
        return False
    return True


def meets(sizes, values):
    return all(condition.holds(values) for condition in sizes.conditions)


def exposed(model):
    """Return a function from feeds to the real type of each input and each node's result."""
    outputs = list(model.graph.output)
    names = [name for node in model.graph.node for name in node.output if name]
    model.graph.ClearField("output")  # And put back below, as a copy of the weights is slow.
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    try:
        session = session_of(model)
    finally:
        model.graph.ClearField("output")
        model.graph.output.extend(outputs)

    def run(feeds):
        values = feeds | dict(zip(names, session.run(names, feeds), strict=True))
        return {name: type_of(value) for name, value in values.items()}

    return run


def disagreements(result, real):
    """List the types and conditions of an `infer` that are false of one run.

    Each name stands for one number, which is found from the run itself.
    """
    wrong, equations = [], {}

    def compare(name, ours, theirs):
        if isinstance(ours, List) and isinstance(theirs, List):
            parts = (
                [ours.repeated] * len(theirs.elements) if ours.elements is None else ours.elements
            )
            pairs = zip(parts, theirs.elements, strict=False)
            return len(parts) == len(theirs.elements) and all(compare(name, *p) for p in pairs)
        if not (isinstance(ours, Tensor) and isinstance(theirs, Tensor)):
            return ours in (None, Unknown())
        for size, number in zip(ours.shape or (), theirs.shape, strict=False):
            equations.setdefault((size, number), name)
        return ours.element in (theirs.element, None, Unknown()) and ours.rank in (
            theirs.rank,
            None,
        )

    for name, t in real.items():
        if not compare(name, result.types[name], t):
            wrong.append(f"{name}: {result.types[name]} is really {t}")
    values = _solved([pair for pair in equations if isinstance(pair[0], Dim)])
    for (size, number), name in equations.items():
        if size is not None and _names(size) <= values.keys() and _value(size, values) != number:
            wrong.append(f"{name}: {result.types[name]} is really {real[name]}, with {values}")
    for condition in result.sizes.conditions:
        if condition.symbols <= values.keys() and not condition.holds(values):
            wrong.append(f"{condition} is broken by {values}")
    return wrong


def _names(size):
    return size.symbols if isinstance(size, Dim) else frozenset()


def _value(size, values):
    try:
        return size.evaluate(values) if isinstance(size, Dim) else size
    except ValueError:  # A divisor is 0.
        return None


def _solved(equations):
    """Give a value to each name that the (formula, number) pairs determine, one at a time."""
    names = sorted({name for size, _ in equations for name in size.symbols})
    plain = {Dim(name): name for name in names}
    values = {plain[size]: number for size, number in reversed(equations) if size in plain}
    for name in names * 2:
        own = [(size, n) for size, n in equations if size.symbols - values.keys() == {name}]
        if own:  # If nothing fits, any value shows the fault.
            tried = range(2 * max(n for _, n in own) + 64)
            fits = (k for k in tried if all(_value(s, values | {name: k}) == n for s, n in own))
            found = list(itertools.islice(fits, 2)) or [0]
            values |= {name: found[0]} if len(found) == 1 else {}
    return values
