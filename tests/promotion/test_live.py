"""The rule sets, against the systems that they follow."""

import itertools
import operator
import shutil
import subprocess

import pytest
from hypothesis import given, settings, strategies as st

import typeir as ti
from tests.promotion.test_recorded import outcome
from typeir import Tensor, parse
from typeir.promotion import get_rules, result_type
from typeir.strategies import number_types, promotable

LITERALS = {ti.weak_int: 1, ti.weak_float: 1.0, ti.weak_complex: 1j}
thorough = settings(max_examples=400)


def operands_of(name):
    """One to five numbers. Half of the lists are accepted, which few random ones would be."""
    accepted = st.integers(1, 5).flatmap(lambda count: promotable(name, count))
    return accepted | st.lists(number_types(get_rules(name).types), min_size=1, max_size=5)


def ours(name, result):
    """Our result as the name of a dtype."""
    if result is None:
        return None
    return get_rules(name).concrete(result.element if isinstance(result, Tensor) else result).name


def theirs(function, *arguments):
    try:
        result = function(*arguments)
    except (TypeError, ValueError, RuntimeError):
        return None
    return str(getattr(result, "dtype", result)).removeprefix("torch.")


def operations(module):
    binary = {"divide": operator.truediv, "inplace": operator.imul, "compare": operator.eq}
    unary = {"float_math": module.sqrt, "sum": module.sum, "abs": abs}
    return [(op, f, 2) for op, f in binary.items()] + [(op, f, 1) for op, f in unary.items()]


@thorough
@given(operands_of("numpy"))
def test_numpy(operands):
    np = pytest.importorskip("numpy")
    real = np.result_type(*(LITERALS.get(t) or np.dtype(t.name) for t in operands))
    assert ours("numpy", ti.promote(*operands, rules="numpy")) == real.name


def test_numpy_operators():
    np = pytest.importorskip("numpy")
    for op, function, arity in operations(np):
        for operands in itertools.product(get_rules("numpy").types, repeat=arity):
            arrays = [LITERALS.get(t) or np.ones(2, t.name) for t in operands]
            real = theirs(lambda f, xs: np.asarray(f(*xs)), function, arrays)
            assert ours("numpy", outcome(result_type, op, *operands, rules="numpy")) == real


def jax_answer(t, name):
    """What JAX would say of our result: its dtype, and whether it is weak."""
    return t and (ours(name, t), t.weak)


@thorough
@pytest.mark.filterwarnings("ignore:Explicitly requested dtype")
@pytest.mark.parametrize("name", ["jax", "jax32"])
@given(operands=operands_of("jax"))
def test_jax(name, operands):
    jax, np = pytest.importorskip("jax"), pytest.importorskip("numpy")
    arguments = [LITERALS.get(t) or np.dtype(t.name) for t in operands]
    with jax.enable_x64(name == "jax"):
        try:
            dtype, weak = jax.dtypes.result_type(*arguments, return_weak_type_flag=True)
            real = dtype.name, weak
        except ValueError:
            real = None
    assert jax_answer(get_rules(name).try_promote(*operands), name) == real


@pytest.mark.parametrize("name", ["jax", "jax32"])
def test_jax_operators_on_what_the_tables_lack(name):
    jax = pytest.importorskip("jax")
    rare = [*LITERALS, ti.int2, ti.uint2, ti.int4, ti.uint4, ti.float8_e4m3fn, ti.float4_e2m1fn]
    with jax.enable_x64(name == "jax"):
        for (op, function, arity), t in itertools.product(operations(jax.numpy), rare):
            operands = [t, ti.bool_][:arity]
            arrays = [LITERALS.get(t) or jax.ShapeDtypeStruct((2,), t.name) for t in operands]
            try:
                traced = jax.eval_shape(function, *arrays)
                real = traced.dtype.name, traced.weak_type and op != "compare"
            except (TypeError, ValueError):
                real = None
            assert jax_answer(outcome(result_type, op, *operands, rules=name), name) == real, op


def torch_operands(count):
    numbers = number_types(t for t in get_rules("torch").types if not t.weak)
    tensors = st.builds(Tensor, numbers, st.sampled_from([(), (2,), (3, 1)]))
    return st.tuples(*[tensors] * count)


def to_torch(t):
    torch = pytest.importorskip("torch")
    return LITERALS.get(t) or torch.empty(t.shape, dtype=getattr(torch, t.element.name))


@thorough
@pytest.mark.filterwarnings("ignore:ComplexHalf")
@given(torch_operands(2) | st.tuples(torch_operands(1).map(max), st.sampled_from(list(LITERALS))))
def test_torch(operands):
    real = theirs(pytest.importorskip("torch").result_type, *map(to_torch, operands))
    assert ours("torch", get_rules("torch").try_promote(*operands)) == real


@thorough
@given(
    st.lists(
        st.builds(
            Tensor,
            st.sampled_from(
                [
                    parse(name)
                    for name in ["u8", "i8", "i32", "i64", "f16", "bf16", "f32", "f64", "c64"]
                ]
            ),
            st.sampled_from([(), (2,), (3, 1)]),
        ),
        min_size=3,
        max_size=3,
    )
)
def test_torch_on_three_tensors(operands):
    result = ti.promote(*operands, rules="torch")
    if result.element is not ti.complex32:  # PyTorch has no kernel for it.
        real = pytest.importorskip("torch").addcmul(*map(to_torch, operands))
        assert (f"torch.{result.element.name}", result.shape) == (str(real.dtype), real.shape)


def test_torch_operators_with_rank_0_and_literals():
    torch = pytest.importorskip("torch")
    elements = [ti.bool_, ti.uint8, ti.int32, ti.float16, ti.float64, ti.complex128]
    tensors = [Tensor(t, shape) for t in elements for shape in [(), (2,)]]
    for op, function, _ in operations(torch)[:3]:
        for a, b in itertools.product(tensors, [*tensors, ti.weak_int, ti.weak_float]):
            if ti.promote(a, b, rules="torch").element is not ti.complex32:
                real = theirs(function, to_torch(a), to_torch(b))
                assert ours("torch", outcome(result_type, op, a, b, rules="torch")) == real


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
@settings(max_examples=8)
@given(
    st.lists(st.integers(1, 5).flatmap(lambda n: promotable("c", n)), min_size=100, max_size=100)
)
def test_gcc(sums):
    rules = get_rules("c")
    names = {ti.bool_: "_Bool", ti.float16: "_Float16", ti.float32: "float", ti.float64: "double"}

    def spell(t):
        if isinstance(t, ti.Complex):
            return f"{names[t.component]} _Complex"
        return names.get(t, f"{t.name}_t")

    lines = ["#include <stdint.h>"]
    for operands in sums:
        terms = " + ".join(repr(LITERALS[t]) if t.weak else f"({spell(t)})1" for t in operands)
        expected = spell(rules.concrete(rules.promote(*operands)))
        lines.append(f'_Static_assert(_Generic(+{terms}, {expected}: 1, default: 0), "{terms}");')
    command = ["gcc", "-fsyntax-only", "-xc", "-"]
    finished = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
    assert finished.returncode == 0, finished.stderr
