"""The sizes of PyTorch, JAX and SymPy, as objects and as they print, against Python's numbers."""

import itertools
import math

import pytest
from hypothesis import given, settings

import typeir as ti
from tests.sizes.formulas import NAMES, computed, formulas
from typeir import Dim, InvalidTypeError, Tensor, float32, substitute

N, M = Dim("N"), Dim("M")
POINTS = [dict(zip(NAMES, p, strict=True)) for p in itertools.product((2, 7, 49), (3, 8), (2, 5))]


def check(size, formula, names=None, functions=None):
    """Both the object and its text must give the formula's value at every point."""
    dim = Dim.of(size)
    assert dim is not None, size
    for read in (dim, Dim.parse(str(size))):
        for point in POINTS:
            if (value := computed(formula, point | (functions or {}))) is not None:
                values = {(names or {}).get(name, name): n for name, n in point.items()}
                assert substitute(read, values) == value, (size, point)


@pytest.fixture(scope="module")
def symints():
    torch = pytest.importorskip("torch")
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    fake = FakeTensorMode(shape_env=ShapeEnv()).from_tensor(torch.empty(101, 37, 11))
    return dict(zip(NAMES, fake.shape, strict=True))


@pytest.mark.parametrize(
    "formula",
    [
        "-(N // 2) * M + N**2 - 3 * (K // M)",
        "N + (32 - N % 32) % 32",
        "(N - 200) % M + (5 - N) // 3",
        "2 * N // (N + M)",
        "min(N, 8) - max(M - K, 0) + abs(N - M)",
        "(N << 2) + (M >> 1)",
        "ceil(N / 8) + floor((N - 3) / M + 1)",
        "ceil(5 - N / 3)",
        "trunc(N * 1.5) + trunc((M - N) / 4) + trunc(N * 2.0)",
        "floor(float(N) / 3.0) + trunc(float(M) ** 2)",
        "round(N / 2) + round(M / 6) + round(K * 0.25)",
    ],
)
def test_pytorch(symints, formula):
    import torch

    rounding = {"ceil": math.ceil, "floor": math.floor, "trunc": math.trunc}
    own = {"min": torch.sym_min, "max": torch.sym_max, "float": torch.sym_float}
    size = eval(formula, symints | rounding | own)
    guards = list(size.node.shape_env.guards)
    check(size, formula, {name: str(s) for name, s in symints.items()}, rounding)
    assert size.node.shape_env.guards == guards


def test_what_floats_round_has_no_dim(symints):
    n, m = symints["N"], symints["M"]
    assert (int(1 / 49 * 49), int(0.7 * 90)) == (0, 62)
    for size in (n / 49 * 49, n * 0.7, n / 3 + m / 3, 1 / (1 / n), n**0.5):
        assert Dim.of(math.trunc(size)) is None


def test_a_size_from_data_is_read_once_it_is_known_not_to_be_negative(symints):
    import torch

    u = symints["N"].node.shape_env.create_unbacked_symint()
    assert Dim.of(u) is Dim.of(u + 5) is N + u is Dim.min(N, u) is None
    torch._check(u >= 0)
    assert Dim.of(u + 5) == Dim(str(u)) + 5


def test_the_ranges_of_an_exported_program_hold_for_every_run():
    torch = pytest.importorskip("torch")

    class Model(torch.nn.Module):
        def forward(self, x, y):
            return x.nonzero(), y.sum().item(), y.long().sum().item()

    rows, columns = torch.export.Dim("rows", min=2, max=9), torch.export.Dim("columns", min=5)
    axes = {0: rows, 1: columns}, {0: 2 * columns}
    program = torch.export.export(Model(), (torch.ones(3, 6), torch.ones(12)), dynamic_shapes=axes)
    x, y, found = (ti.type_of(node.meta["val"]) for node in list(program.graph.nodes)[:3])
    sizes = ti.shapes.Sizes.of(program)
    assert [sizes.bounds(size) for size in x.shape + y.shape] == [(0, 9), (5, None), (10, None)]
    assert set(sizes.ranges) == {str(size) for size in (*x.shape, found.shape[0])}
    program.module()(torch.ones(1, 5), torch.ones(10))
    for shape in (10, 5), (3, 4):
        with pytest.raises((AssertionError, RuntimeError)):
            program.module()(torch.ones(shape), torch.ones(2 * shape[1]))
    with pytest.raises(InvalidTypeError, match="ExportedProgram"):
        ti.shapes.Sizes.of(Model())


def test_a_ragged_size_has_no_dim():
    torch = pytest.importorskip("torch")
    ragged = torch.nested.nested_tensor([torch.ones(2), torch.ones(3)], layout=torch.jagged)
    assert Tensor(float32, ragged.shape).shape == (2, None)


@settings(max_examples=60)
@given(formulas)
def test_jax(formula):
    jax = pytest.importorskip("jax")
    symbols = dict(zip(NAMES, jax.export.symbolic_shape(",".join(NAMES)), strict=True))
    check(eval(formula, symbols | {"min": jax.core.min_dim, "max": jax.core.max_dim}), formula)


def test_a_tracer_keeps_every_size():
    """JAX's report 14108."""
    jax = pytest.importorskip("jax")
    traced, b = [], Dim("b")
    given = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, b, b"), "float32")
    jax.eval_shape(lambda x: traced.append(ti.type_of(x.repeat(2, 1)[:, :, ::2])), given)
    assert traced == [Tensor(float32, (b, 2 * b, (b + 1) // 2))]


@pytest.mark.parametrize(
    "formula",
    [
        "(N + 1) // 2 - (M - N) // 3 * K",
        "N % 8 + (-N) % M",
        "2 * N // (N + M) + 1000 // M**2 + 1 // K**2",
        "min(N, M, 9) ** 2 - max(N - 5, 0) + abs(N - M)",
        "-(-N // M) + (N * M + 1) // (2 * K)",
    ],
)
def test_sympy(formula):
    sympy = pytest.importorskip("sympy")
    symbols = {name: sympy.Symbol(name, integer=True, positive=True) for name in NAMES}
    check(eval(formula, symbols | {"min": sympy.Min, "max": sympy.Max}), formula)


def test_what_no_dim_can_hold_is_none():
    sympy = pytest.importorskip("sympy")
    n = sympy.Symbol("N", integer=True, nonnegative=True)
    deep = n
    for _ in range(100):
        deep = sympy.Mul(sympy.Add(deep, 1, evaluate=False), 2, evaluate=False)
    others = [
        sympy.Symbol("N", integer=True),
        sympy.Symbol("N", positive=True),
        sympy.Dummy("N", integer=True, positive=True),
        sympy.Function("floor")(n),
        sympy.Piecewise((1, n > 3), (0, True)),
        *(n / 2, 2**n, sympy.sqrt(n), n**300, sympy.oo, sympy.Rational(1, 2), deep),
    ]
    assert [Dim.of(size) for size in others] == [None] * len(others)
    assert Dim.of(sympy.Symbol("a b", integer=True, positive=True) - 2) == Dim("a b") - 2


def test_a_dimension_stands_for_itself():
    assert [Dim.of(size) for size in (3, -3, "N", N + 1, None)] == [3, -3, N, N + 1, None]
    for other in (1.5, True, [N]):
        with pytest.raises(InvalidTypeError, match="expected an integer"):
            Dim.of(other)
