"""Arrays of weak types, such as an int8 array plus 1.5, in JAX's functions."""

import itertools

import pytest

import typeir as ti
from tests.ops.peers import agree, namespace, ours, theirs
from typeir import Tensor

WEAK = ti.weak_int, ti.weak_float, ti.weak_complex
EXPONENTS = ti.bool_, ti.int8, ti.weak_int
ARRAYS = (), (3,), (2, 2)
MATRICES = *[(n, n) for n in range(5)], (2, 2, 2), (2, 3)
CASES = [
    *[(name, ARRAYS, (), {}) for name in ("sinc", "degrees", "deg2rad", "nan_to_num")],
    *[("angle", ARRAYS, (), {"deg": deg}) for deg in (False, True)],
    *[("round", ARRAYS, (decimals,), {}) for decimals in (-1, 0, 1)],
    *[("full_like", ARRAYS, (x,), {}) for x in (1, Tensor(ti.int8, ()), Tensor(ti.int8, (1,)))],
    *[("pow", ARRAYS, (Tensor(t, shape),), {}) for t in EXPONENTS for shape in ((), (1,))],
    *[(name, MATRICES, (), {}) for name in ("linalg.det", "linalg.slogdet", "linalg.diagonal")],
    *[("linalg.matrix_power", MATRICES[2:3], (n,), {}) for n in (-1, 0, 1, 2)],
    *[(name, MATRICES, (k,), {}) for name in ("diag", "diagonal") for k in (0, 1)],
    *[("cross", ((2,), (3,)), (Tensor(ti.weak_int, (n,)),), {}) for n in (2, 3)],
    *[("inner", ARRAYS, (Tensor(t, (3,)),), {}) for t in (ti.int8, ti.float32)],
    ("argpartition", ARRAYS, (0,), {}),
    ("linalg.lstsq", ((2, 0), (2, 2)), (Tensor(ti.weak_int, (2,)),), {}),
]


@pytest.mark.parametrize(("name", "shapes", "rest", "kwargs"), CASES, ids=[c[0] for c in CASES])
def test_a_result_stays_weak_exactly_where_jax_s_does(name, shapes, rest, kwargs):
    with namespace("jax") as xp:
        for t, shape in itertools.product(WEAK, shapes):
            args = Tensor(t, shape), *rest
            result = ours("jax", name, args, kwargs)
            real = theirs(xp, name, args, kwargs, trace_if=lambda x, result=result: x is result)
            assert agree(result, real), (args, result, real)
