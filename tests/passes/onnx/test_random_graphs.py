"""The one law, on random graphs: what is inferred is true of each run that onnxruntime finishes."""

import contextlib

import pytest
from hypothesis import given, settings, strategies as st

from tests.passes.onnx import runtime
from tests.passes.onnx.graphs import DECLARED, INPUTS, bodies, model_of
from typeir import InferenceError
from typeir.passes.onnx import infer
from typeir.shapes import Sizes

np = pytest.importorskip("numpy")
errors = pytest.importorskip("onnxruntime.capi.onnxruntime_pybind11_state")

FAILURES = errors.Fail, errors.InvalidArgument, errors.RuntimeException


def feeds_of(values):
    shapes = {name: [values.get(size, size) for size in shape] for name, shape in INPUTS.items()}
    bits = np.random.default_rng(0).integers
    return {name: bits(2, size=shape).astype("float32") for name, shape in shapes.items()}


def runs_of(model, least):
    """Return the real types in each run that succeeds."""
    sizes = [(n, n, n) for n in (0, 1, 2, 6)]
    sizes += [(0, 2, 1), (3, 0, 2), (2, 1, 0), (1, 4, 3), (4, 1, 1), (2, 3, 5), (5, 2, 2)]
    runs = []
    with contextlib.suppress(*FAILURES):
        run = runtime.exposed(model)
        for values in (dict(zip("NMK", row, strict=True)) for row in sizes if min(row) >= least):
            with contextlib.suppress(*FAILURES):
                runs.append(run(feeds_of(values)))
    return runs


def check(body, least):
    """Return the number of runs that were compared."""
    model = model_of(DECLARED, body)
    runs = runs_of(model, least)
    try:
        result = infer(model, sizes=Sizes(dict.fromkeys("NMK", (least, None))))
    except InferenceError:
        if runs:
            raise
        return 0
    for real in runs:
        assert runtime.disagreements(result, real) == []
    return len(runs)


@pytest.mark.parametrize(
    "count", [200, pytest.param(20_000, marks=pytest.mark.exhaustive)], ids=["some", "many"]
)
def test_onnxruntime_agrees(count):
    compared = []

    @settings(max_examples=count)
    @given(bodies(), st.sampled_from([0, 1]))
    def agrees(body, least):
        compared.append(check(body, least))

    agrees()
    assert sum(compared) > 3 * count
