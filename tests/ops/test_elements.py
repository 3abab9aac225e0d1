"""Elementwise functions and reductions against the real systems, on each mix of operands."""

import functools
import itertools
import random

import pytest

import typeir as ti
from tests.ops.peers import agree, efforts, namespace, ours, theirs
from typeir import Tensor, ops
from typeir.ops._declaration import NUMPY

NAMES = "bool i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64 c64 c128"
TYPES = list(map(ti.parse, NAMES.split()))
SCALARS = [True, 1, 1.5, 1j, -1, 300]
OTHERS = ["real", "imag", "round", "count_nonzero", "cumulative_sum", "cumulative_prod", "cumsum"]


def functions(library):
    """Each elementwise function and reduction, without aliases, and its number of operands."""
    for name in sorted(library.names):
        keys = NUMPY[name].keys
        is_wanted = name in OTHERS or {"UFUNC", "REDUCTION", "ARG"} & {*keys}
        if is_wanted and name == keys[0] and "OUTER" not in keys:
            yield name, 1 + ("BINARY" in keys or name == "divmod")
    yield from [("where", 2), ("clip", 2)]


def mixes(library):
    types = [t for t in TYPES if t in library.rules.types]
    operands = [*(Tensor(t, shape) for t in types for shape in [(2,), ()]), *SCALARS]
    for name, count in functions(library):
        for args in itertools.product(operands, repeat=count):
            if name == "where":
                yield name, (Tensor(ti.bool_, (2,)), *args)
            elif name == "clip":
                yield name, (*args, None)
            elif "IN_PLACE" not in NUMPY[name].keys or isinstance(args[0], Tensor):
                yield name, args


@efforts(1500, 20_000, 10**6, jax=40)
def test_results_and_refusals(system, count):
    cases = list(mixes(ops.LIBRARIES[system]))
    cases = sorted(random.Random(0).sample(cases, min(count, len(cases))), key=lambda c: c[0])
    wrong = []
    with namespace(system) as xp:
        for name, args in cases:
            agrees = functools.partial(agree, expected := ours(system, name, args, {}))
            if not agrees(real := theirs(xp, name, args, {}, trace_if=agrees)):
                wrong.append((name, args, expected, real))
    assert wrong == []


@pytest.mark.parametrize("step", [23, pytest.param(1, marks=pytest.mark.large)])
def test_the_casts_are_those_of_numpy_s_loops(step):
    np = pytest.importorskip("numpy")
    operands = {Tensor(t, (2,)): np.dtype(t.name) for t in TYPES if t is not ti.bfloat16}
    operands |= {ti.weak_int: int, ti.weak_float: float, ti.weak_complex: complex}
    ufuncs = [f for f in vars(np).values() if isinstance(f, np.ufunc) and not f.signature]
    cases = [
        (f, args)
        for f in dict.fromkeys(ufuncs)
        for args in itertools.product(operands, repeat=f.nin)
        if f is not np.isnat and Tensor in map(type, args)
    ]
    wrong = []
    for f, args in cases[::step]:
        try:
            loop = f.resolve_dtypes((*map(operands.get, args), *[None] * f.nout))[: f.nin]
        except TypeError:
            assert ours("numpy", f.__name__, args, {}) is None
            continue
        casts = ops.numpy.resolve(f.__name__, *args).operands
        # NumPy compares integers with a Python int as objects, so that any value will do.
        if [t.name for t in casts] != [d.name for d in loop] and np.dtype(object) not in loop:
            wrong.append((f.__name__, args, casts, loop))
    assert wrong == []
