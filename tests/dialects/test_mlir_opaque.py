"""`index`, `memref` and `opaque=True`, against the MLIR parser that jaxlib carries."""

import itertools

import pytest
from hypothesis import given, settings, strategies as st

import typeir as ti
from typeir import Function, Ref, Tensor, Tuple, UnsupportedTypeError, Vector, float32 as f32
from typeir.dialects import mlir
from typeir.kernel import Index, Opaque


def opaque(text):
    return Opaque("mlir", text)


@pytest.fixture(scope="module")
def ir():
    return pytest.importorskip("jaxlib.mlir.ir")


@pytest.fixture(scope="module")
def real(ir):
    """Give MLIR's own type for some text, or None if MLIR refuses it."""
    context = pytest.importorskip("jax.interpreters.mlir").make_ir_context()
    context.allow_unregistered_dialects = True

    def parse(text):
        try:
            return ir.Type.parse(text, context)
        except ir.MLIRError:
            return None

    return parse


@pytest.mark.parametrize(
    ("text", "t"),
    [
        ("memref<2x3xf32>", Ref(f32, (2, 3))),  # This and the next are xdsl#212.
        ("tensor<2xindex>", Tensor(Index(), (2,))),
        ("memref<*xvector<4xindex>>", Ref(Vector(Index(), 4))),
        ("memref<?xmemref<f32>>", Ref(Ref(f32, ()), (None,))),
    ],
)
def test_index_and_memref(text, t):
    assert mlir.read(text) is mlir.read(text.upper(), opaque=True) is t
    assert mlir.spell(t) == text


@pytest.mark.parametrize(
    ("text", "t"),
    [
        ("tensor<4x!tt.ptr<f32>>", Tensor(opaque("!tt.ptr<f32>"), (4,))),
        ("memref<2xvector<2x4xf32>>", Ref(opaque("vector<2x4xf32>"), (2,))),
        ("tuple<f80, !My.Type, f32>", Tuple([opaque("f80"), opaque("!My.Type"), f32])),
        ("(si32) -> tuple<>", Function([opaque("si32")], opaque("tuple<>"))),
        ("tensor<8xf32, #blocked>", opaque("tensor<8xf32, #blocked>")),
        ("vector<4x!llvm.ptr>", opaque("vector<4x!llvm.ptr>")),
    ],
)
def test_the_innermost_part_is_opaque(text, t):
    assert mlir.read(text, opaque=True) is t
    assert mlir.spell(t) == text


def test_case_and_spacing_do_not_count_outside_attributes():
    text = " MemRef< 02 X Vector<[ 4 ] x F8E5M2> ,\r\n #A > // A comment."
    assert mlir.read(text, opaque=True) is opaque("memref<2xvector<[4]xf8E5M2>, #A>")


SCALARS = ["f32", "bf16", "tf32", "f8E4M3FN", "f80", "f128", "index", "none", "token", "f33"]
SCALARS += [sign + f"i{bits}" for sign in ("", "s", "u") for bits in (0, 1, "01", 8, 24, 65, 2**24)]
DIALECT_TYPES = ["!stablehlo.token", "!tt.ptr<f32, 1>", '!a<"x>\\"">', "!A.b-c$<(x) -> {y<z>}>"]
SHAPES = ["", "4x", "0x", "2x3x", "?x3x", "*x", "*x2x", "[4]x", "2x[0]x", f"{2**63}x"]
ATTRIBUTES = ['"a>"', "1 : i32", "#a.b<{c = [1, 2]}>", "affine_set<(d0) : (d0 >= 0, d0 <= 9)>"]
ATTRIBUTES += ["strided<[2], offset: ?>, 3", "affine_map<(d0) -> (d0 + 1)>", "1 // > 0\n", ""]


def around(parts):
    listed = st.lists(parts, max_size=3).map(", ".join)
    kinds = st.sampled_from(["tensor", "memref", "vector"])
    tails = st.just("") | st.sampled_from(ATTRIBUTES).map(", {}".format)
    return st.one_of(
        st.builds("{}<{}{}{}>".format, kinds, st.sampled_from(SHAPES[:6]), parts, tails),
        parts.map("complex<{}>".format),
        listed.map("tuple<{}>".format),
        st.builds("({}) -> ({})".format, listed, listed),
    )


@settings(max_examples=400)
@given(st.recursive(st.sampled_from(SCALARS + DIALECT_TYPES), around, max_leaves=4))
def test_what_mlir_accepts_is_written_back_as_the_same_type(real, text):
    if (theirs := real(text)) is not None:
        for written in (text, str(theirs)):
            assert real(mlir.spell(mlir.read(written, opaque=True))) == theirs


def test_builtin_types_are_refused_exactly_where_mlir_refuses_them(real):
    elements = [*SCALARS, "complex<f32>", "complex<i8>", "vector<2xf32>", "vector<f32>", "tuple<>"]
    elements += ["tensor<f32>", "memref<f32>", "memref<f32, 1>", "tensor<f32, 1>", "() -> f32"]
    kinds = ["tensor", "memref", "vector", "complex"]
    for parts in itertools.product(kinds, SHAPES, elements):
        text = "{}<{}{}>".format(*parts)
        try:
            ours = real(mlir.spell(mlir.read(text, opaque=True)))
            assert ours is not None, text
        except UnsupportedTypeError:
            ours = None
        assert ours == real(text), text


def jax_programs():
    jax = pytest.importorskip("jax")
    jnp, lax = jax.numpy, jax.lax
    x = jax.ShapeDtypeStruct((4, 4), "float32")
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 4"), "float32")
    narrow = [jnp.bfloat16, jnp.float8_e4m3fn, jnp.float4_e2m1fn, jnp.int4, jnp.uint8]
    programs = [
        jax.grad(lambda x: jax.nn.softmax(x @ x.T).max()),
        lambda x: lax.conv(x[None, None], x[None, None], (1, 1), "SAME"),
        lambda x: jnp.fft.fft(x),
        lambda x: lax.scan(lambda total, row: (total + row, row > 0), x[0], x),
        lambda x: lax.cond(x[0, 0] > 0, jnp.argsort, lambda x: lax.top_k(x, 4)[1], x),
        lambda x: x + jax.random.normal(jax.random.key(0), x.shape),
        lambda x: [x.astype(dtype) for dtype in narrow],
        lambda x: jnp.linalg.qr(x),
        lambda x: jax.debug.print("{}", x, ordered=True),
    ]
    yield from (jax.jit(program).lower(x).compiler_ir() for program in programs)
    exported = jax.export.export(jax.jit(lambda x: jnp.concatenate([x, x]).reshape(-1)))(batch)
    with jax.interpreters.mlir.make_ir_context():
        yield pytest.importorskip("jaxlib.mlir.ir").Module.parse(exported.mlir_module())


def types_in(operation):
    yield from (result.type for result in operation.results)
    if "function_type" in operation.attributes:
        yield operation.attributes["function_type"].value
    for block in (block for region in operation.regions for block in region):
        yield from (argument.type for argument in block.arguments)
        yield from (t for inner in block.operations for t in types_in(inner))


def test_every_type_in_the_stablehlo_of_ten_jax_programs():
    modules = [{str(t) for t in types_in(module.operation)} for module in jax_programs()]
    texts = set().union(*modules)
    assert len(modules) == 10
    assert {"!stablehlo.token", "tensor<?x4xf32>", "tensor<4x4xcomplex<f32>>"} <= texts
    for text in texts:
        t = mlir.read(text, opaque=True)
        assert mlir.spell(t) == text
        assert ("Opaque" in str(t)) == ("!" in text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("!a.b<(>", r"character 8, expected '\)', got the end"),
        ("!a.b<[>]>", "expected ']', got '>'"),
        ('!a.b<">', "quote is not closed"),
        ("!a.b <x>", "expected the end"),
        ("!", "'!' is no type"),
        ("memref<2xf32, >", "an attribute is missing"),
        ("tensor<*xf32, #a>", "expected '>', got ','"),
        ("memref<" * 100, "nesting is past the limit"),
        (3, "its spellings are like"),
    ],
    ids=lambda text: str(text)[:30],
)
def test_what_is_no_type_even_so(text, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        mlir.read(text, opaque=True)


def test_opaque_is_a_flag():
    with pytest.raises(ti.InvalidTypeError, match="opaque must be True or False"):
        mlir.read("f32", opaque="no")


def test_the_text_of_an_opaque_cannot_change_the_type_around_it():
    for text in ("f32, f32", "f32>", ""):
        with pytest.raises(UnsupportedTypeError, match="cannot read"):
            mlir.spell(Tuple([opaque(text)]))
    for t in (Opaque("llvm", "f32"), Tensor(opaque("tuple<>")), Tensor(Ref(f32))):
        with pytest.raises(UnsupportedTypeError, match="mlir has no type for"):
            mlir.spell(t)
    assert mlir.spell(Tuple([opaque("f80 // A comment.")])) == "tuple<f80>"
    assert mlir.spell(Function([], opaque("() -> f80"))) == "() -> (() -> f80)"


def test_opaque_types_nest_to_the_limit():
    text = "memref<" * 64 + "f80" + ", 1>" * 64
    assert mlir.spell(mlir.read(text, opaque=True)) == text
