"""Both laws, on random graphs.

What is inferred is true of each run that onnxruntime finishes. Where the conditions are complete,
it finishes each run that meets them.
"""

import collections
import contextlib

import pytest
from hypothesis import given, settings, strategies as st

from tests.passes.onnx import runtime
from tests.passes.onnx.graphs import DECLARED, INPUTS, bodies, model_of
from typeir import InferenceError
from typeir.passes.onnx import infer
from typeir.shapes import Sizes

np = pytest.importorskip("numpy")


def feeds_of(values):
    shapes = {name: [values.get(size, size) for size in shape] for name, shape in INPUTS.items()}
    bits = np.random.default_rng(0).integers
    return {name: bits(2, size=shape).astype("float32") for name, shape in shapes.items()}


def runs_of(model, least):
    """Return the sizes of some runs, each with its real types, or None if it fails."""
    sizes = [(n, n, n) for n in (0, 1, 2, 6)]
    sizes += [(0, 2, 1), (3, 0, 2), (2, 1, 0), (1, 4, 3), (4, 1, 1), (2, 3, 5), (5, 2, 2)]
    runs = []
    with contextlib.suppress(*runtime.FAILURES):  # A model that does not load has no runs.
        run = runtime.exposed(model)
        for values in (dict(zip("NMK", row, strict=True)) for row in sizes if min(row) >= least):
            try:
                runs.append((values, run(feeds_of(values))))
            except runtime.FAILURES:
                runs.append((values, None))
    return runs


def check(body, least):
    """Count the runs that were compared, by whether they succeed and the result is complete."""
    model = model_of(DECLARED, body)
    runs = runs_of(model, least)
    try:
        result = infer(model, sizes=Sizes(dict.fromkeys("NMK", (least, None))))
    except InferenceError:
        if any(real for _, real in runs):
            raise
        return {}
    for values, real in runs:
        if real:
            assert runtime.disagreements(result, real) == []
        elif result.sizes.complete:
            assert not runtime.meets(result.sizes, values), values
    return collections.Counter((bool(real), result.sizes.complete) for _, real in runs)


@pytest.mark.parametrize(
    "count", [200, pytest.param(20_000, marks=pytest.mark.exhaustive)], ids=["some", "many"]
)
def test_onnxruntime_agrees(count):
    compared = collections.Counter()

    @settings(max_examples=count)
    @given(bodies(), st.sampled_from([0, 1]))
    def agrees(body, least):
        compared.update(check(body, least))

    agrees()
    assert compared[True, True] > 2 * count
    assert compared[False, True] > count / 2


@pytest.mark.parametrize("result", ["Pad(v, p, , zero)", "Identity(v)"])
def test_a_divisor_that_is_positive_only_in_a_loop_stays_there(result):
    body = f"""
        n = Shape<end=1>(x) count = Squeeze(n) six = Constant<value_ints=[6]>()
        one = Constant<value_ints=[1]>() zero = Constant<value_ints=[0]>()
        grown, stack = Loop(count, "", x) <body = b(int64 i, bool c, float[?,?] v)
            => (bool d, float[?,?] u, float[?] o) {{
            d = Identity(c) k = Max(n, one) q = Div(six, k) p = Concat<axis=0>(q, zero)
            u = {result} o = ConstantOfShape(q)
        }}>"""
    assert check(body, least=0)[True, True] == 11
