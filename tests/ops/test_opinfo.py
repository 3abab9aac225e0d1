"""PyTorch's own samples and error inputs, for the functions that we share."""

import collections
import warnings

import pytest

import typeir as ti
from tests.ops.peers import agree, ours
from typeir import ops
from typeir.ops._arguments import leaves, mapped
from typeir.ops._running import type_in

pytestmark = pytest.mark.large

# PyTorch's function, ours, and our names for the arguments that PyTorch takes by position.
RENAMED = """
    bitwise_not bitwise_invert; eq equal; ne not_equal; lt less; le less_equal; gt greater;
    ge greater_equal; mul multiply; sub subtract; true_divide divide; neg negative;
    amax max axis keepdims; amin min axis keepdims; clamp clip min max; cat concat axis;
    permute permute_dims; unbind unstack axis; unsqueeze expand_dims axis; outer linalg.outer;
    repeat_interleave repeat repeats axis; cumsum cumulative_sum axis; cumprod cumulative_prod axis;
    take_along_dim take_along_axis indices axis; movedim moveaxis; __getitem__ getitem;
    sum sum axis keepdims; prod prod axis keepdims; mean mean axis keepdims;
    all all axis keepdims; any any axis keepdims; argmax argmax axis keepdims;
    argmin argmin axis keepdims; count_nonzero count_nonzero axis; stack stack axis;
    flip flip axis; roll roll shift axis; tril tril k; triu triu k; squeeze squeeze axis;
    argsort argsort axis descending; diff diff n axis; linalg.cross linalg.cross x2 axis;
    linalg.vector_norm linalg.vector_norm ord axis keepdims; take take;
    linalg.matrix_norm linalg.matrix_norm ord axis keepdims; linalg.qr linalg.qr mode;
    linalg.svd linalg.svd full_matrices; linalg.vecdot vecdot
"""
FUNCTIONS = {name: (name, []) for name in ops.torch.names} | {
    theirs: (name, parameters) for theirs, name, *parameters in map(str.split, RENAMED.split(";"))
}
# The standard's functions of these names are others: `amax`, `eq`, `repeat_interleave` and so on.
for name in ("max", "min", "equal", "repeat", "sort", "nonzero", "meshgrid", "where"):
    del FUNCTIONS[name]
KEYWORDS = {
    "dim": "axis",
    "dims": "axis",
    "keepdim": "keepdims",
    "diagonal": "k",
    "shifts": "shift",
}
KEYWORDS |= {"other": "x2", "steps": "num", "end": "stop"}
DTYPES = ["float32", "int64", "bool", "complex64", "uint8", "bfloat16"]


def translated(torch, function, sample):
    """Return a sample as a call of ours, or None if it has an argument that the standard lacks."""

    def typed(x):
        if isinstance(x, torch.dtype):
            return getattr(ti, str(x).removeprefix("torch.").replace("bool", "bool_"))
        return ti.type_of(x) if isinstance(x, torch.Tensor) else x

    name, parameters = FUNCTIONS[function]
    own = {p.name: p for p in ops.torch._entry(name).parameters}
    words = KEYWORDS | ({"dim": "axes", "dims": "axes"} if "axes" in own else {})
    first, *rest = (tuple(x) if type(x) is torch.Size else x for x in (sample.input, *sample.args))
    named = {words.get(key, key): x for key, x in sample.kwargs.items() if key != "requires_grad"}
    named |= dict(zip(parameters, rest, strict=False))
    args = first, *rest[len(parameters) :]
    required = [p.name for p in own.values() if not p.is_optional]
    required += ["axis"] * (name == "take_along_axis")  # PyTorch's default is another.
    most = 1 if parameters else sum(p.is_positional for p in own.values())
    if len(args) > most or not {*required[len(args) :]} <= named.keys() <= own.keys():
        return None
    if any(getattr(x, "ndim", 0) > 64 for x in leaves(args)):  # typeir has no such type.
        return None
    return name, *mapped((args, named), typed)


@pytest.fixture(scope="module")
def database():
    torch = pytest.importorskip("torch")
    pytest.importorskip("expecttest")
    torch.manual_seed(0)
    torch.set_num_threads(1)  # More would spin, and starve the other workers.
    with warnings.catch_warnings(action="ignore"):
        infos = pytest.importorskip("torch.testing._internal.common_methods_invocations").op_db
        yield torch, [op for op in infos if op.name in FUNCTIONS and not op.variant_test_name]


def test_the_samples(database):
    torch, infos = database
    counts, wrong = collections.Counter(), []
    for op in infos:
        for dtype in op.supported_dtypes("cpu") & {getattr(torch, name) for name in DTYPES}:
            for sample in op.sample_inputs_func(op, "cpu", dtype, requires_grad=False):
                if call := translated(torch, op.name, sample):
                    real = type_in(torch, op(sample.input, *sample.args, **sample.kwargs))
                    counts[call[0]] += 1
                    if not agree(expected := ours("torch", *call), real):
                        wrong.append((op.name, call, expected, real))
    print(f"{counts.total()} samples of {len(counts)} functions")
    assert wrong == []
    assert counts.total() > 5000


def test_the_error_inputs(database):
    torch, infos = database
    count, wrong = 0, []
    for op in (op for op in infos if op.error_inputs_func):
        for error in op.error_inputs_func(op, "cpu"):
            call = translated(torch, op.name, error.sample_input)
            if call:
                count += 1
                if ours("torch", *call) is not None:
                    wrong.append((op.name, call, error.error_regex))
    print(f"{count} error inputs")
    assert wrong == []
    assert count > 100
