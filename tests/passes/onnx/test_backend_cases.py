"""ONNX's own cases for each operator, whose expected outputs give the true types."""

import collections
import contextlib
import itertools
import warnings

import pytest

import typeir as ti
from typeir import Dim, List, Tensor, Unknown, dialects
from typeir.kernel import Optional
from typeir.shapes import Sizes

onnx = pytest.importorskip("onnx")
np = pytest.importorskip("numpy")

from tests.passes.onnx import runtime  # noqa: E402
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
        if condition.symbols <= sizes.keys() and not condition.holds(sizes):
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


def variants(sizes):
    """Yield sizes with one changed, or all that are equal."""
    groups = [[name] for name in sizes]
    groups += [[name for name in sizes if sizes[name] == n] for n in set(sizes.values())]
    for group in groups:
        for n in 0, 1, sizes[group[0]] + 1:
            yield sizes | dict.fromkeys(group, n)


def loaded(model):
    """Return a session, under the newest opset for which onnxruntime has the kernel."""
    model.ir_version = 11
    for version in model.opset_import[0].version, 25, 23, 21:
        model.opset_import[0].version = version
        with contextlib.suppress(*runtime.FAILURES):
            return runtime.session_of(model)
    return None


def count_complete_runs(case):
    """Where the conditions are complete, onnxruntime must run just the sizes that meet them."""
    model, sizes = prepared(case, symbolic=True)
    if not (infer(model).sizes.complete and (session := loaded(model))):
        return 0
    results = [infer(model, sizes=Sizes(dict.fromkeys(sizes, (n, None)))) for n in (0, 1)]
    arrays = dict(zip((x.name for x in case.model.graph.input), case.data_sets[0][0], strict=True))
    count = 0
    for values in sizes, *variants(sizes):
        if (known := results[0 not in values.values()].sizes).complete:
            feeds = {}
            for x in model.graph.input:
                array = as_array(arrays[x.name])
                shape = ti.substitute(dialects.from_onnx(x), values).shape
                is_index = array.dtype == np.int64 and "Gather" in model.graph.node[0].op_type
                feeds[x.name] = np.resize(array * (not is_index), shape).astype(array.dtype)
            assert runtime.succeeds(session, feeds) == runtime.meets(known, values), case.name
            count += 1
    return count


@pytest.mark.large
def test_conditions_that_are_complete_say_which_sizes_run(cases):
    counts = collections.Counter()
    for case in filter(is_plain, cases):
        arrays, (node, *others) = (
            map(as_array, itertools.chain(*case.data_sets[0])),
            case.model.graph.node,
        )
        if not others and all(x.dtype.isbuiltin == 1 and x.size < 10_000 for x in arrays):
            counts[RULES[node.domain, node.op_type].function] += count_complete_runs(case)
    assert counts.total() > 5000
    assert sum(map(bool, counts.values())) > 45


def test_every_operator_has_a_rule():
    schemas = onnx.defs.get_all_schemas()
    names = {(s.domain, s.name) for s in schemas if s.domain in ("", "ai.onnx.ml")}
    assert names - RULES.keys() == set()
