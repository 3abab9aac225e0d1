"""`to_jax`, against what JAX does with the result."""

import pytest

from typeir import UnsupportedTypeError, parse, substitute, type_of
from typeir.dialects import to_jax

jax = pytest.importorskip("jax")


@pytest.mark.parametrize(
    "text",
    [
        "Tensor[bf16,(B,2*N+1,3,0)]",
        "Tensor[Bool,((N+1)//2,N%8,min(N,512),max(N-5,0),2*N//(M+N),N*N,7//N,é)]",
        "Tensor[WeakFloat,()]",
    ],
)
def test_a_type_comes_back_from_a_trace(text):
    t = parse(text)
    assert type_of(jax.eval_shape(lambda x: x, to_jax(t))) is t


def test_an_exported_function_takes_the_sizes_that_the_types_allow():
    types = parse("Tuple[Tensor[f32,(B,2*D)],Tensor[f32,(2*D,3)]]").elements
    exported = jax.export.export(jax.jit(jax.numpy.matmul))(*map(to_jax, types))
    assert type_of(exported.out_avals[0]) is parse("Tensor[f32,(B,3)]")
    arguments = [to_jax(substitute(t, {"B": 5, "D": 2})) for t in types]
    assert jax.eval_shape(exported.call, *arguments).shape == (5, 3)


def test_a_scope_has_its_say():
    scope = jax.export.SymbolicScope(["N <= 512"])
    assert type_of(to_jax(parse("Tensor[i8,(min(N,512))]"), scope)) is parse("Tensor[i8,(N)]")
    assert to_jax(parse("i8")) == jax.ShapeDtypeStruct((), "int8")
    with pytest.raises(UnsupportedTypeError, match="a scope is"):
        to_jax(parse("i8"), ["N <= 512"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Tensor[f32,('a b')]", "'a b' is no identifier"),
        ("Tensor[f32,('2*N')]", "is no identifier"),
        ("Tensor[f32,(mod)]", "a word of its own"),
        ("Tensor[f32,(?,3)]", "a name for each size"),
        ("Tensor[f32]", "needs the rank"),
        ("Tensor[Float,(3)]", "Float"),
        ("Tuple[f32]", "a tensor of numbers"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        to_jax(parse(text))
