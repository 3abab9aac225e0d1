"""Nothing fixes the value of another package's symbolic size."""

import typing

import attrs
import pytest

import typeir as ti
from tests.user_types import Box
from typeir import Dim, Tensor, TypeIRError, buffers, dialects, float32, int4, int8
from typeir.codegen import tflite_gpu

N = Dim("N")


@attrs.frozen
class Record:
    size: typing.Any


TAKE_A_SIZE = {
    "shape": lambda s: Tensor(float32, (s, 3)),
    "add": lambda s: N + s,
    "floordiv": lambda s: N // s,
    "rsub": lambda s: N.__rsub__(s),
    "merge_dims": lambda s: ti.merge_dims(3, s),
    "broadcast_shapes": lambda s: ti.broadcast_shapes((s,), (1,)),
    "substitute": lambda s: ti.substitute(N, {"N": s}),
    "substitute into": lambda s: ti.substitute(s, {}),
    "min": lambda s: Dim.min(N, s),
    "of": Dim.of,
    "bounds": lambda s: ti.shapes.Sizes({"b": (0, 9)}).bounds(s)[1],
    "proves": lambda s: ti.shapes.Sizes().proves(s, ">=", 0),
    "simplify": lambda s: ti.shapes.Sizes().simplify((s,)),
    "range": lambda s: ti.shapes.Sizes({"N": (0, s)}).ranges,
    "fresh": lambda s: ti.shapes.Sizes().fresh(0, s),
    "require": lambda s: ti.shapes.Sizes().require(s, "==", 5),
    "slice": lambda s: ti.shapes.index((512,), slice(ti.int64 if s is None else s)),
    "reshape": lambda s: ti.shapes.reshape((N,), (s, -1)),
    "tile": lambda s: ti.shapes.tile((N,), s),
    "split": lambda s: ti.shapes.split((N,), [s, 3]),
    "pad": lambda s: ti.shapes.pad((N,), [(s, 0)]),
    "arange": lambda s: ti.shapes.arange(3, s),
    "window": lambda s: ti.shapes.window(N, 3, padding=(s, s)),
    "Substitution": lambda s: ti.inference.Substitution({"N": s}),
}
TAKE_A_COUNT = {
    "lanes": lambda s: ti.Vector(float32, s),
    "bits": ti.Int,
    "axis": lambda s: ti.shapes.reduce((2, 3), s),
    "id": ti.type_from_id,
    "bits to id": ti.int_bits_to_type_id,
    "width": lambda s: ti.pretty(int8, width=s),
    "count": lambda s: buffers.unpack(bytes(8), int4, s),
    "encode": lambda s: buffers.encode([s], int8),
    "dlpack": lambda s: dialects.dlpack.read((2, s, 1)),
    "onnx": dialects.onnx.read,
    "vec_size": lambda s: tflite_gpu.to_cl_data_type(float32, s),
}
each_size = pytest.mark.parametrize("call", TAKE_A_SIZE.values(), ids=TAKE_A_SIZE)
each_count = pytest.mark.parametrize("call", TAKE_A_COUNT.values(), ids=TAKE_A_COUNT)


@pytest.fixture(scope="module")
def exported():
    """Return a program's fake input, of 8 rows in its example, and a data-dependent result."""
    torch = pytest.importorskip("torch")

    class Model(torch.nn.Module):
        def forward(self, x):
            return x.nonzero()

    rows = {"x": {0: torch.export.Dim("rows")}}
    program = torch.export.export(Model(), (torch.ones(8, 3),), dynamic_shapes=rows)
    values = [node.meta.get("val") for node in program.graph.nodes]
    return [value for value in values if isinstance(value, torch.Tensor)]


@pytest.fixture
def fakes(exported):
    """The same, and the test fails if the program learns anything of its sizes."""
    env = exported[0].shape[0].node.shape_env
    before = list(env.guards), dict(env.replacements), dict(env.var_to_range)
    yield exported
    assert (env.guards, env.replacements, env.var_to_range) == before


@each_size
def test_a_symint_is_taken_as_a_size(fakes, call):
    rows, found = (fake.shape[0] for fake in fakes)
    assert call(rows) == call(Dim(str(rows)))
    assert call(rows // 2 + found) == call(Dim(str(rows)) // 2 + Dim(str(found)))
    for other in (rows / 2, rows > 3, fakes[1].new_empty(())):
        with pytest.raises(TypeIRError, match="the symbolic"):
            call(other)


@each_count
def test_a_symint_is_refused_as_a_count(fakes, call):
    x, found = fakes
    for size in (x.shape[0], x.shape[0] * 2, found.shape[0], x.new_empty((), dtype=found.dtype)):
        with pytest.raises(TypeIRError, match=r"the symbolic .*use a name such as 'N'"):
            call(size)


def test_a_symint_on_the_left_of_a_dim(fakes):
    rows = fakes[0].shape[0]
    dim = Dim(str(rows))
    assert (rows * N, rows - N, rows // N, rows % N) == (dim * N, dim - N, dim // N, dim % N)
    assert rows != N


@pytest.mark.parametrize(
    "call",
    [
        lambda x: Tensor(float32, x),
        lambda x: ti.Tuple(x),
        lambda x: buffers.encode(x, float32),
        lambda x: Box(x.shape),
        lambda x: Box(x.shape[0] / 2),
        lambda x: Box(Record(x.shape[0] == 8)),
    ],
)
def test_what_holds_a_symint_is_refused(fakes, call):
    for fake in fakes:
        with pytest.raises(TypeIRError, match="the symbolic"):
            call(fake)


def test_a_fake_tensor_is_no_buffer(fakes):
    for fake in fakes:
        with pytest.raises(TypeIRError):
            buffers.convert(fake, float32, int8)
        with pytest.raises(TypeIRError):
            buffers.convert(bytes(96), float32, int8, out=fake)


def test_type_of_keeps_the_names(fakes):
    x, found = fakes
    assert ti.type_of(x) is Tensor(float32, (str(x.shape[0]), 3))
    assert ti.type_of(found) is Tensor(ti.int64, (str(found.shape[0]), 2))
    assert Tensor(float32, x.shape) is ti.type_of(x)
    assert ti.kernel.Literal(x.shape[0]).value == Dim(str(x.shape[0]))


def test_a_symbolic_scalar_has_the_type_of_pythons(fakes):
    rows = fakes[0].shape[0]
    for rules in (None, "torch"):
        expected = ti.type_of((8, 4.0, True), rules=rules)
        assert ti.type_of((rows, rows / 2, rows > 3), rules=rules) is expected


def test_a_constant_symint_is_read(fakes):
    rows = fakes[0].shape[0]
    eight = rows - rows + 8
    assert type(eight) is type(rows)
    assert (ti.Int(eight), N + eight) == (int8, N + 8)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_size_under_the_jit_tracer_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(ti.InvalidTypeError, match="the symbolic Tensor"):
        torch.jit.trace(lambda x: x * Tensor(float32, x.shape).size, torch.ones(8))


@each_size
def test_the_symbols_of_jax_and_sympy_are_taken_as_sizes(call):
    jax, sympy = pytest.importorskip("jax"), pytest.importorskip("sympy")
    for b in (*jax.export.symbolic_shape("b"), sympy.Symbol("b", integer=True, positive=True)):
        assert call(2 * b + 1) == call(2 * Dim("b") + 1)
    assert call(sympy.Symbol("b", integer=True)) == call(None)
    with pytest.raises(TypeIRError, match="the symbolic DynamicJaxprTracer"):
        jax.make_jaxpr(call)(8)


@each_count
def test_the_symbols_of_jax_and_sympy_are_refused_as_counts(call):
    jax, sympy = pytest.importorskip("jax"), pytest.importorskip("sympy")
    for size in (*jax.export.symbolic_shape("b"), sympy.Symbol("n", integer=True)):
        with pytest.raises(TypeIRError, match="the symbolic"):
            call(size)
    with pytest.raises(TypeIRError, match="the symbolic DynamicJaxprTracer"):
        jax.make_jaxpr(call)(8)


def test_honest_integers_are_read():
    numpy, torch, jax, sympy = map(pytest.importorskip, ("numpy", "torch", "jax", "sympy"))
    for eight in (numpy.uint8(8), torch.tensor(8), jax.numpy.array(8), sympy.Integer(8)):
        assert (ti.Int(eight), N + eight) == (int8, N + 8)
    assert Tensor(int8, torch.tensor([2, 3])).shape == (2, 3)
    with pytest.raises(ti.InvalidTypeError, match="a width must be an integer"):
        ti.Int(torch.tensor(8, device="meta"))
