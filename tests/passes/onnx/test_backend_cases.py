"""ONNX's own cases for each operator, whose expected outputs give the true types."""

import collections
import warnings

import pytest

import typeir as ti
from typeir import Dim, List, Tensor, Unknown, dialects
from typeir.kernel import Optional

onnx = pytest.importorskip("onnx")
np = pytest.importorskip("numpy")

from typeir.passes.onnx import infer  # noqa: E402
from typeir.passes.onnx._operators.declaration import RULES  # noqa: E402


@pytest.fixture(scope="module")
def cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def prepared(case, symbolic):
    """Return a case's model with its shape-like inputs as constants, and the size of each name."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph, sizes, kept = model.graph, {}, []
    takes_floats = graph.node[0].op_type in ("Range", "Resize", "Upsample", "OneHot")
    for info, value in zip(graph.input, map(as_array, case.data_sets[0][0]), strict=False):
        is_small = isinstance(value, np.ndarray) and value.ndim <= 1 and value.size <= 16
        if is_small and (value.dtype in (np.int32, np.int64) or takes_floats):
            graph.initializer.append(onnx.numpy_helper.from_array(value, info.name))
            continue
        kept.append(info)
        for dim in info.type.tensor_type.shape.dim if symbolic else ():
            if dim.dim_value > 1:  # Each axis has its own name, so that conditions are tested.
                sizes[name := f"n{len(sizes)}"] = dim.dim_value
                dim.dim_param = name
    kept = [onnx.ValueInfoProto.FromString(info.SerializeToString()) for info in kept]
    del graph.input[:], graph.value_info[:]
    graph.input.extend(kept)
    for info in graph.output:
        info.ClearField("type")
    return model, sizes


def grade(t, value, sizes):
    """Return 2 if a type says all of a value, 1 if it says part, and 0 if it is wrong."""
    value = as_array(value)
    if isinstance(t, Optional):
        return 1 if value is None else grade(t.element, value, sizes)
    if t is Unknown():
        return 1
    if isinstance(value, list):
        types = t.elements or [t.repeated] * len(value) if isinstance(t, List) else []
        grades = [grade(member, x, sizes) for member, x in zip(types, value, strict=False)]
        return min(grades, default=1) if len(types) == len(value) else 0
    element = dialects.onnx.read(onnx.helper.np_dtype_to_tensor_dtype(value.dtype))
    if not isinstance(t, Tensor) or t.element is not element:
        return int(getattr(t, "element", None) is Unknown())
    if t.shape is None or t.rank != value.ndim:
        return int(t.shape is None)
    found = [n if n is None else ti.substitute(n, sizes) for n in t.shape]
    pairs = zip(found, value.shape, strict=True)
    return min(
        (1 if n is None or isinstance(n, Dim) else 2 * (n == m) for n, m in pairs), default=2
    )


def verdict(case, symbolic):
    model, sizes = prepared(case, symbolic)
    try:
        result = infer(model)
    except ti.InferenceError as error:
        return f"refused: {error}"
    for condition in result.sizes.conditions:
        sides = [ti.substitute(side, sizes) for side in (condition.left, condition.right)]
        if all(isinstance(side, int) for side in sides) and not condition.holds(sizes):
            return f"broken: {condition}"
    types = [result.types[info.name] for info in model.graph.output]
    grades = [grade(t, x, sizes) for t, x in zip(types, case.data_sets[0][1], strict=True)]
    return (f"wrong: {ti.format_types(types)}", "partial", "exact")[min(grades)]


def is_plain(case):
    infos = (*case.model.graph.input, *case.model.graph.output)
    return "_expanded" not in case.name and all(x.type.HasField("tensor_type") for x in infos)


def tally(cases, symbolic):
    verdicts = {case.name: verdict(case, symbolic) for case in cases}
    assert {name: v for name, v in verdicts.items() if v not in ("exact", "partial")} == {}
    return collections.Counter(verdicts.values())


def test_the_cases_are_exact(cases):
    assert tally(filter(is_plain, cases), symbolic=False)["exact"] >= 1474


def test_the_cases_are_exact_with_symbolic_sizes(cases):
    counts = tally(filter(is_plain, cases), symbolic=True)
    assert counts["exact"] >= 0.94 * counts.total()


@pytest.mark.parametrize("symbolic", [False, pytest.param(True, marks=pytest.mark.large)])
def test_expanded_cases_and_sequences_are_never_wrong(cases, symbolic):
    assert tally((case for case in cases if not is_plain(case)), symbolic)["exact"] > 600


def test_every_operator_has_a_rule():
    schemas = onnx.defs.get_all_schemas()
    names = {(s.domain, s.name) for s in schemas if s.domain in ("", "ai.onnx.ml")}
    assert names - RULES.keys() == set()
