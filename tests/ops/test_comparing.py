"""`compare` and `observed`."""

import itertools
import types

import pytest

import typeir as ti
from tests.ops.peers import namespace, theirs
from typeir import Tensor, ops

FEW = ["add", "sum", "matmul", "concat", "getitem"]


@pytest.mark.parametrize(
    ("system", "names"),
    [
        *[(system, FEW) for system in ("numpy", "array_api", "torch")],
        *[pytest.param(s, None, marks=pytest.mark.large) for s in ("numpy", "array_api", "torch")],
        *[pytest.param(s, ["exp", "sum"], marks=pytest.mark.large) for s in ("jax", "jax32")],
        *[pytest.param(s, None, marks=pytest.mark.exhaustive) for s in ("jax", "jax32")],
    ],
)
def test_a_library_does_not_differ_from_its_system(system, names):
    with namespace(system) as xp:
        report = ops.compare(ops.LIBRARIES[system], ops.observed(xp), names)
    assert report, report
    assert report.count > 30


@pytest.mark.parametrize("system", ["jax", "jax32"])
def test_tracing_jax_gives_what_running_it_does(system):
    i8, f16, f32 = (Tensor(t, (2, 2)) for t in (ti.int8, ti.float16, ti.float32))
    calls = [
        ("add", i8, 1.5),  # It is weak.
        ("pow", i8, Tensor(ti.int32, ())),  # JAX reads the exponent's value.
        ("repeat", f32, Tensor(ti.int32, ())),
        ("flatnonzero", Tensor(ti.bool_, (2,))),  # It cannot be traced.
        ("linalg.cholesky", f32),
        ("linalg.cholesky", f16),  # It can be traced, but not compiled.
    ]
    with namespace(system) as xp:
        observe = ops.observed(xp)
        for name, *args in calls * 2:
            try:
                found = observe(name, *args)
            except ti.InferenceError:
                found = None
            assert found is theirs(xp, name, args, {})


def test_jax_runs_a_call_only_if_it_has_a_new_kernel(monkeypatch):
    with namespace("jax") as xp:
        runs, observe = [], ops.observed(xp)
        monkeypatch.setattr("jax.block_until_ready", runs.append)
        for t, size in (ti.float32, 2), (ti.float32, 3), (ti.float32, 0), (ti.float64, 3):
            assert observe("exp", Tensor(t, (size,))) is Tensor(t, (size,))
    assert [(x.dtype, x.size) for x in runs] == [("float32", 2), ("float32", 0), ("float64", 3)]


def widening(name, *args, **kwargs):
    """A front-end that takes each Python float for a float64."""
    args = [Tensor(ti.float64, ()) if type(x) is float else x for x in args]
    return ops.numpy.infer(name, *args, **kwargs)


def test_a_report_has_a_line_for_each_cause():
    report = ops.compare(ops.numpy, widening, ["multiply"])
    assert not report
    (line,) = str(report).splitlines()
    assert line.startswith("multiply: float16 array with a Python float gives float64, not float16")
    assert line.endswith(f"(and {len(report.differences) - 1} like it)")
    for d in report.differences:
        assert float in map(type, d.call.args)
        assert d.expected.element.bits < d.got.element.bits


@pytest.mark.parametrize("name", ["add", "multiply", "pow", "less", "maximum", "where"])
def test_each_pair_of_elements_is_tried(name):
    pairs = set()

    def other(name, *args, **kwargs):
        pairs.add(tuple(getattr(x, "element", type(x)) for x in args[-2:]))
        raise NotImplementedError

    ops.compare(ops.array_api, other, [name])
    each = [t for t in ops.array_api.rules.types if not t.weak] + [bool, int, float, complex]
    assert pairs >= set(itertools.product(each, each))


def test_a_function_that_cannot_take_the_call_has_crashed():
    broken = ops.numpy.extend("broken", {"add": lambda x, y, sizes: x + None})
    for pair in (ops.numpy, lambda name, x: x), (ops.numpy, broken), (broken, ops.numpy):
        report = ops.compare(*pair, ["add"])
        assert (report.differences, "TypeError" in report.problems["add"]) == ((), True)


@pytest.mark.parametrize("rules", ["c", "triton", "widening"])
def test_rules_that_lack_a_default_can_be_compared(rules):
    report = ops.compare(ops.Library(rules), ops.numpy, ["add", "linalg.matrix_norm"])
    assert (report.problems, bool(report.differences)) == ({}, True)


def test_a_refusal_is_none():
    found = ops.compare(ops.numpy, ops.array_api, ["sqrt"]).differences
    assert {d.got for d in found} == {None}
    assert None not in {d.expected for d in found}


def test_what_is_no_difference_in_types_is_reported_as_itself():
    def other(name, *args, **kwargs):
        if name == "exp":
            raise NotImplementedError
        return {"sin": None}[name]

    report = ops.compare(ops.numpy, other, ["exp", "cos", "sin"])
    assert (bool(report), report.differences, report.count) == (False, (), 0)
    assert "crashed" in report.problems["cos"]
    assert "KeyError" in report.problems["cos"]
    assert "no type" in report.problems["sin"]
    assert "exp" not in report.problems
    empty = ops.observed(types.SimpleNamespace(__name__="mine"))
    assert str(ops.compare(ops.numpy, empty, ["exp"])) == "exp: missing, since mine has no exp"
    with pytest.raises(ti.UnsupportedTypeError, match="did you mean exp"):
        ops.compare(ops.numpy, ops.torch, ["expp"])
    with pytest.raises(ti.InvalidTypeError, match="at least one function"):
        ops.compare(ops.numpy, ops.torch, [])
    with pytest.raises(ti.InvalidTypeError, match="observed"):
        ops.compare(ops.numpy, types)
