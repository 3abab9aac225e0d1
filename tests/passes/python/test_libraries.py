"""One array API function, typed under each library, against a run in that system."""

import importlib

import pytest

from tests.passes.python.running import Program, meets, real_type
from typeir import (
    PromotionError,
    Tensor,
    Unknown,
    bool_,
    float32,
    int8,
    ops,
    substitute,
    type_of,
    uint8,
)
from typeir.passes import python

np = pytest.importorskip("numpy")
compat = pytest.importorskip("array_api_compat")

_MODULES = {"array_api": "array_api_strict", "jax": "jax.numpy", "jax32": "jax.numpy"}


def classify(x, w, labels):
    xp = compat.array_namespace(x, w)
    hidden = xp.reshape(x, (x.shape[0], 2, -1)) @ w
    for _ in range(x.shape[0]):
        hidden = xp.tanh(hidden - xp.mean(hidden, axis=-1, keepdims=True)) * 0.5
    best = xp.argmax(hidden[:, 0, ...], axis=-1)
    both = xp.concat([labels, labels[1:]]) + xp.ones(1, dtype=xp.int8)
    return hidden, best, xp.sum(labels), both, xp.zeros(x.shape[1] // 2), xp.sum(both)


@pytest.mark.parametrize("name", ops.LIBRARIES)
def test_it_agrees_with_a_run(name, request):
    xp = pytest.importorskip(_MODULES.get(name, name))
    if name.startswith("jax"):
        jax = importlib.import_module("jax")
        before = jax.config.jax_enable_x64
        request.addfinalizer(lambda: jax.config.update("jax_enable_x64", before))
        jax.config.update("jax_enable_x64", name == "jax")
    types = Tensor(float32, ("B", "D")), Tensor(float32, ("K", 5)), Tensor(uint8, ("B",))
    result = python.infer(classify, *types, library=ops.LIBRARIES[name])
    assert (result.unknown, result.sizes.complete) == ((), True)
    for world in {"B": 3, "D": 8, "K": 4}, {"B": 1, "D": 2, "K": 1}:
        result.sizes.check(world)
        shapes = [substitute(t, world) for t in types]
        real = classify(*(xp.asarray(np.ones(t.shape, t.element.name)) for t in shapes))
        real = [type_of(np.from_dlpack(xp.asarray(x))) for x in real]
        assert real == list(substitute(result.result, world).elements)


@pytest.mark.parametrize("element", [int8, float32], ids=str)
def test_each_method_of_at_gives_what_jax_does(element):
    jax = pytest.importorskip("jax")
    names = ["set", "add", "subtract", "multiply", "divide", "power", "min", "max"]
    updates = "".join(f"x.at[i, 1:].{name}(v), " for name in names)
    program = Program(f"def f(x, v, i): return {updates} x.at[i].get(mode='clip')")
    types = Tensor(element, ("N", "M")), Tensor(element, ("K",)), Tensor(int8, ())
    result = program.infer(*types, library=ops.jax32)
    assert (result.unknown, result.sizes.complete) == ((), True)
    assert [call.name for call in result.calls][:2] == ["setitem", "at.add"]

    def run(world):
        given = [substitute(t, world) for t in types]
        structs = (jax.ShapeDtypeStruct(t.shape, t.element.name) for t in given)
        return [
            type_of(np.ones(x.shape, x.dtype)) for x in jax.eval_shape(program.function, *structs)
        ]

    result.sizes.check(world := {"N": 2, "M": 4, "K": 3})
    assert run(world) == list(substitute(result.result, world).elements)
    world["K"] = 2
    assert not meets(result, world)
    with pytest.raises(ValueError, match="broadcast"):
        run(world)


def test_jax_adds_no_bools_at_an_index():
    jnp = pytest.importorskip("jax.numpy")
    program = Program("def f(x): return x.at[0].add(True)")
    with pytest.raises(TypeError):
        program.function(jnp.ones(2, bool))
    with pytest.raises(PromotionError, match="two bools"):
        program.infer(Tensor(bool_, (2,)), library=ops.jax32)


def test_a_method_keeps_its_systems_meaning():
    x = Tensor(float32, (2, 3))
    assert Program("def f(x): return x.sort()").infer(x, library=ops.jax32).result is x
    result = Program("def f(x): return x.transpose(0, 1), x.max(0)").infer(x, library=ops.torch)
    assert result.unknown == ("torch.Tensor.transpose", "torch.Tensor.max")


@pytest.mark.parametrize(
    "call",
    [
        "size()",
        "size(-1)",
        "split(2)",
        "squeeze()",
        "sum(0, True)",
        "std(0, True)",
        "where(x > 0, x)",
    ],
)
def test_a_method_of_torch_is_right_or_unknown(call):
    torch = pytest.importorskip("torch")
    program = Program(f"def f(x): return x.{call}")
    result = program.infer(Tensor(float32, (6, 4)), library=ops.torch)
    assert result.unknown or result.result is real_type(program.function(torch.ones(6, 4)))


def test_jax_clamps_an_index_in_a_loop_of_updates():
    jnp = pytest.importorskip("jax.numpy")
    program = Program("""
        def f(x, y):
            for i in range(len(y)):
                x = x.at[i].add(y[i])
            return x[x.__array_namespace__().arange(len(y))]
    """)
    x, y = Tensor(float32, ("N",)), Tensor(float32, ("M",))
    result = program.infer(x, y, library=ops.jax32)
    assert (result.result, result.sizes.complete) == (y, True)
    assert program.function(jnp.ones(1), jnp.ones(3)).shape == (3,)
    result.sizes.check({"N": 1, "M": 3})


def test_a_ufunc_of_scipy_is_not_numpys_of_that_name():
    pytest.importorskip("scipy.special")
    program = Program("from scipy import special\ndef f(x): return special.log1p(x)")
    assert program.function(np.ones(2, "int8")).dtype != np.log1p(np.ones(2, "int8")).dtype
    result = program.infer(Tensor(int8, ("N",)))
    assert (result.result, result.unknown) == (Unknown(), ("special.log1p",))


def test_what_is_unknown_is_listed_as_the_program_spells_it():
    pytest.importorskip("torch")
    program = Program("""
        import torch
        def f(x):
            import json.absent
            return torch.sum(x), json.absent.g(x)
    """)
    assert program.infer(Tensor(int8, ("N",))).unknown == ("json.absent", "torch.sum")


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    ("module", "call"),
    [("lib.scimath", "sqrt(-x)"), ("matlib", "zeros(3)"), ("ma.core", "mean(x)")],
)
def test_a_function_that_only_shares_a_name_with_numpys_is_unknown(module, call):
    name = call.partition("(")[0]
    program = Program(f"from numpy.{module} import {name}\ndef f(x): return {call}")
    assert program.globals[name] is not getattr(np, name)
    result = program.infer(Tensor(float32, ("N",)))
    assert (result.result, result.unknown) == (Unknown(), (f"numpy.{module}.{name}",))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_not_taken_for_an_array():
    program, x = Program("def f(x): return x.sum(0)"), np.ones((2, 3))
    assert program.function(np.matrix(x)).shape != program.function(x).shape
    assert program.infer(np.matrix(x)).result is Unknown()


def test_a_ufunc_of_jax_is_known_under_its_own_name():
    jnp = pytest.importorskip("jax.numpy")
    program = Program("from jax.numpy import maximum\ndef f(x): return maximum(x, 0)")
    x = jnp.ones(3, "float32")
    assert program.infer(x, library=ops.jax32).result is type_of(program.function(x))
