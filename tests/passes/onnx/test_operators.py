"""Each rule against onnxruntime, at every small size: exact where it runs, and refusing no run."""

import itertools

import pytest

import typeir as ti
from tests.passes.onnx import runtime
from tests.passes.onnx.text import model_of, onnx
from typeir.passes._names import names_in
from typeir.passes.onnx import infer
from typeir.shapes import Sizes

np = pytest.importorskip("numpy")

N_AND_M = "s = Shape(x); n = Gather(s, #0); m = Gather(s, #1);"
AS_FLOATS = N_AND_M + "f = Cast<to=1>(n); g = Cast<to=1>(m);"
# Integers become the length of a range, which shows their value if it is above -20.
SHOWN = "; v = Cast<to=7>(r); y = Range(#-20, v, #1)"
SHOWN_ALL = "; w = Cast<to=7>(r); v = Reshape(w, #[-1]); y = ConstantOfShape(v)"

INTEGERS = [
    *(f"d = Sub(n, #3); r = {op}" for op in ("Abs(d)", "Neg(d)", "Sign(d)", "Div(d, #2)")),
    *(f"d = Sub(n, #3); r = {op}" for op in ("Div(d, #-2)", "Mod(d, #3)", "Mod<fmod=1>(d, #3)")),
    *(f"r = {op}(n, m)" for op in ("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max")),
    *(f"r = {op}(n, m)" for op in ("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal")),
    *(f"a = Less(n, m); b = Equal(n, #2); r = {op}(a, b)" for op in ("And", "Or", "Xor")),
    *(f"c = Less(n, m); r = Where(c, {pair})" for pair in ("n, m", "m, n", "n, #7")),
    *(f"r = Reduce{op}<keepdims=0>(s)" for op in ("Sum", "Prod", "Min", "Max")),
    "c = Cast<to=9>(n); r = Not(c)",
    "r = Clip(n, #2, m)",
    "r = Pow(n, #2)",
    "r = Size(x)",
    "r = Cast<to=6>(n)",
    "r = Cast<to=3>(#257)",
    "r = Div(#-7, #2)",
    "e = Slice(s, #[0], #[0]); r = ReduceProd<keepdims=0>(e)",
    "t = Add(n, #1); p = Range(#3, t, #1); e = Range(#0, t, #1); r = ReduceMax<keepdims=0>(e)",
]
FLOATS = [
    *(f"d = Div(f, #3.0); r = {op}(d)" for op in ("Floor", "Ceil", "Identity")),
    *(f"d = Mul(f, #{scale}); r = Floor(d)" for scale in (0.5, 1.5, 0.6, -0.25, 0.7)),
    "d = Div(f, #-2.0); e = Add(d, #0.5); r = Ceil(e)",
    "d = Add(g, #1.0); e = Div(f, d); r = Ceil(e)",
    "d = Mul(#0.5, f); r = Less(d, g)",
    "d = Sub(f, g); r = Relu(d)",
    "r = Round(f)",
    "r = Sum(f, g, #1.0)",
    "d = Sqrt(#17.0); e = Reciprocal(d); h = Div(#2.5, e); r = Round(h)",
    "r = Pow(#16.0, #0.5)",
    "r = CastLike(f, n)",
    "e = Range(#0.5, f, #0.5); r = Size(e)",
    "e = Range(#0.0, #1.0, #0.02); r = Size(e)",
]
VECTORS = [
    "r = Tile(s, #[2])",
    "r = Pad(s, #[1, 1], #2)",
    "r = CumSum(s, #0)",
    "r = Expand(s, #[2, 2])",
    "a = Expand(s, #[2, 2]); r = Transpose(a)",
    "a = Expand(s, #[2, 2]); r = Gather<axis=1>(a, #[1])",
    "a = Expand(s, #[2, 2]); r = ReduceSum(a, #[0])",
    "a = Unsqueeze(s, #[1]); r = Concat<axis=1>(a, a)",
    "a = Unsqueeze(s, #[1]); r = Add(a, s)",
    "a, r = Split<num_outputs=2>(s)",
    "r = Slice(s, #[-1], #[-9], #[0], #[-1])",
    "r = GatherElements(s, #[1, 1, 0])",
    "r = ScatterElements(s, #[-1], #[3])",
    "i = Unsqueeze(#[0], #[0]); r = ScatterND(s, i, #[3])",
    "r = NonZero(#[0, 5, 6])",
    "k = ConstantOfShape<value=int64[1]{1}>(s); z = NonZero(k); r = Shape(z)",
    "r = Range(#1, #4, #1)",
    "k = ConstantOfShape<value=int64[1]{-1}>(#[2]); c = Equal(s, k); r = Where(c, k, s)",
    "r = Constant<value_ints=[2, 3]>()",
    "r = Constant<value_floats=[2.5]>()",
]
ENDS = ["-9", "-2", "-1", "0", "2", "END", "2147483647"]
MATRICES = [
    *(
        f"y = Slice(x, #[{start}], #[{end}], #[0], #[{step}])"
        for start, end, step in itertools.product(ENDS[:6:2], ENDS, [1, 2, -1, -2])
        if step > 0 or end not in ENDS[-2:]
    ),
    "y = Slice(x, #[-1], #[-END], #[1], #[-1])",
    "k = Gather(s, #[1]); y = Slice(x, #[0], k)",
    "k = Gather(s, #[1]); j = Neg(k); y = Slice(x, j, #[END])",
    "k = Gather(s, #[1, 0]); y = Reshape(x, k)",
    "k = Gather(s, #[1, 0]); y = Reshape<allowzero=1>(x, k)",
    "k = Gather(s, #[1]); t = Concat<axis=0>(k, #[-1]); y = Reshape(x, t)",
    "k = Gather(s, #[0]); t = Concat<axis=0>(#[1, -1], k); y = Reshape(x, t)",
    "k = Gather(s, #[1]); t = Concat<axis=0>(k, #[1]); a = ReduceSum(x, #[0]); y = Reshape(a, t)",
    *(f"y = Reshape(x, #[{target}])" for target in ("0, -1", "-1, 2", "6", "0, 2, -1")),
    *(f"y = Flatten<axis={axis}>(x)" for axis in (-1, 0, 2)),
    "k = Gather(s, #[0]); t = Concat<axis=0>(k, #[-1]); y = Reshape<allowzero=1>(x, t)",
    "t = Concat<axis=0>(s, #[-1, 2]); e = Expand(x, #[6, 1, 1]); y = Reshape<allowzero=1>(e, t)",
    "y = Squeeze(x, #[1])",
    "y = Expand(x, #[2, 1, 3])",
    "t = Transpose(x); y = Add(x, t)",
    "y = MatMul(x, x)",
    "y = Gemm<transA=1>(x, x, x)",
    'y = Einsum<equation="ij,kj">(x, x)',
    "y = Det(x)",
    "k = ConstantOfShape<value=float[1]{1}>(s); b = Cast<to=9>(k); y = NonZero(b)",
    "y = Pad(x, #[1, -2], , #[1])",
    "a, y = Split(x, #[1, 2])",
    "a, b, y = Split<num_outputs=3>(x)",
    "y = Gather(x, #[2, -4])",
    *(f'y = Pad<mode="{mode}">(x, #[2, 1], , #[1])' for mode in ("reflect", "edge")),
    "k = Gather(s, #[1, 0]); y = Resize(x, , , k)",
    "e = Slice(x, #[0], #[0], #[1]); t = Transpose(x); z = Slice(t, #[0], #[0]);"
    "y = Concat<axis=1>(e, z)",
    "r = Range(#0, m, #1); a = Unsqueeze(r, #[1]); i = Concat<axis=1>(a, a);y = GatherND(x, i)",
    "p = Range(#0, m, #1); q = Add(#1, p); y = Gather(x, q)",
    "y, i = TopK(x, #[2])",
    *(f"y = Resize(x, , #[1.0, {scale}])" for scale in (0.6, 1.5, 0.33333334, 2.0)),
    "t = Cast<to=1>(s); y = Resize(x, , t)",
    "y = OneHot(s, n, #[0, 1])",
    "q = SplitToSequence(x); y = ConcatFromSequence<axis=1>(q)",
    "q = SplitToSequence<keepdims=0>(x); y = ConcatFromSequence<axis=1, new_axis=1>(q)",
    "q = SplitToSequence(x, #2); k = SequenceLength(q); y = Range(#0, k, #1)",
    "q = SplitToSequence(x, #[1, 2]); p = SequenceErase(q, #0); y = SequenceAt(p, #0)",
    "t = Transpose(x); q = SequenceConstruct(x, x); p = SequenceInsert(q, t, #-1);"
    "y = SequenceAt(p, #1)",
    "q = SequenceEmpty(); p = SequenceInsert(q, x); y = ConcatFromSequence<axis=0>(p)",
    'y = Loop(m, "") <body = b(int64 i, bool c) => (bool d, float[?, ?] o)'
    "{d = Identity(c); o = Neg(x)}>",
]
WINDOWS = [
    *(
        f"y = {op}<kernel_shape=[{kernel}], strides=[{stride}], {more}>(x)"
        for op in ("MaxPool", "AveragePool")
        for kernel, stride in [(2, 2), (5, 2), (2, 3), (3, 1)]
        for more in ("pads=[1, 0]", "ceil_mode=1", "ceil_mode=1, pads=[1, 1]", "dilations=[2]")
    ),
    'y = MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1, auto_pad="VALID">(x)',
    *(
        f"w = ConstantOfShape(#[1, 1, {kernel}]); y = {op}<strides=[{stride}], {more}>(x, w)"
        for op in ("Conv", "ConvTranspose")
        for kernel, stride in [(1, 3), (4, 2)]
        for more in ("pads=[2, 1]", 'auto_pad="SAME_UPPER"', "dilations=[2]")
    ),
    'y = MaxPool<kernel_shape=[3], strides=[2], auto_pad="SAME_LOWER">(x)',
    *(
        f"w = ConstantOfShape(#[1, 1, 1]); a = MaxPool<kernel_shape=[{k}], strides=[2]>(x);"
        f"b = Conv<strides=[2]>(a, w); y = MaxPool<kernel_shape=[{k}], strides=[2]>(b)"
        for k in (2, 3)
    ),
    *(f"t = Transpose<perm=[0, 2, 1]>(x); y = DFT<onesided={n}>(t)" for n in (0, 1)),
    "t = Transpose<perm=[0, 2, 1]>(x); y = STFT(t, #2, , #4)",
]
CASES = [
    *(("float[N, M] x", N_AND_M + body + SHOWN) for body in INTEGERS),
    *(("float[N, M] x", AS_FLOATS + body + SHOWN) for body in FLOATS),
    *(("float[N, M] x", "s = Shape(x);" + body + SHOWN_ALL) for body in VECTORS),
    *(("float[N, M] x", N_AND_M + body) for body in MATRICES),
    *(("float[1, 1, N] x", body) for body in WINDOWS),
]

# On an empty input, onnxruntime's kernel ends the process, as do some of ai.onnx.ml.
NEVER_EMPTY = ("Einsum",)


def tried(model):
    dims = model.graph.input[0].type.tensor_type.shape.dim
    names = [dim.dim_param for dim in dims if dim.dim_param]
    least = int(any(node.op_type in NEVER_EMPTY or bool(node.domain) for node in model.graph.node))
    for values in itertools.product(range(least, 6 if len(names) > 1 else 24), repeat=len(names)):
        yield dict(zip(names, values, strict=True))


def runs(model):
    """Yield the sizes and the true output of each run that succeeds."""
    session = runtime.session_of(model)
    dims = model.graph.input[0].type.tensor_type.shape.dim
    for sizes in tried(model):
        x = np.ones([sizes.get(dim.dim_param, dim.dim_value) for dim in dims], "float32")
        try:
            (y,) = session.run(None, {"x": x})
        except Exception as error:
            assert type(error).__module__.startswith("onnxruntime")  # noqa: PT017
        else:
            yield sizes, ti.type_of(y)


@pytest.mark.parametrize(("inputs", "body"), CASES, ids=lambda text: text.removeprefix(N_AND_M))
def test_a_rule_is_exact_at_every_size(inputs, body):
    model = model_of(inputs, body)
    result = infer(model, sizes=Sizes({"N": (0, None), "M": (0, None)}))
    t, declared = result.types["y"], ti.dialects.from_onnx(model.graph.input[0])
    assert set(names_in(t)) <= {"N", "M"}
    successes = list(runs(model))
    assert successes
    for index, (sizes, real) in enumerate(successes):
        if "Loop" in body and not sizes["M"]:
            continue  # With no iteration, onnxruntime makes up the other sizes.
        assert [str(c) for c in result.sizes.conditions if not c.holds(sizes)] == [], sizes
        assert ti.substitute(t, sizes) is real, (str(t), sizes)
        if index % 5 == 0:
            assert infer(model, {"x": ti.substitute(declared, sizes)}).types["y"] is real, sizes
    if result.sizes.complete:
        met = [sizes for sizes in tried(model) if runtime.meets(result.sizes, sizes)]
        assert met == [sizes for sizes, _ in successes]


def real_length(model, n):
    return len(runtime.session_of(model).run(None, {"x": np.ones(n, "float32")})[0])


@pytest.mark.parametrize(
    ("scale", "n"), [(48000 / 44100, 77_729), (955 / 224, 15_437), (641 / 480, 24_799), (1.3, 90)]
)
def test_a_scale_whose_fraction_is_off_gives_a_name_with_bounds(scale, n):
    model = model_of("float[N] x", f"y = Resize(x, , #[{scale}])")
    real = real_length(model, n)
    assert infer(model, {"x": ti.Tensor(ti.float32, [n])}).types["y"].shape == (real,)
    for sizes in None, Sizes({"N": (1, n)}):
        result = infer(model, sizes=sizes)
        (size,) = result.types["y"].shape
        assert "N" not in size.symbols
    result.sizes.assume("N", "==", n)
    low, high = result.sizes.bounds(size)
    assert 0.999 * real <= low <= real <= high <= 1.001 * real + 1


@pytest.mark.parametrize(
    ("scale", "most"), [(1.3, 89), (955 / 224, 1000), (0.6, None), (300.0, None)]
)
def test_a_formula_for_a_scale_is_exact_up_to_the_bound(scale, most):
    model = model_of("float[N] x", f"y = Resize(x, , #[{scale}])")
    (size,) = infer(model, sizes=Sizes({"N": (1, most)})).types["y"].shape
    n = np.arange(most or int(2**20 / max(scale, 1))) + 1
    assert (size.evaluate({"N": n}) == (n.astype("float32") * np.float32(scale)).astype(int)).all()


@pytest.mark.parametrize(
    ("body", "n"),
    [
        ("a = Div(f, #3.0); b = Mul(f, #0.33333334); r = Equal(a, b)", 5),
        ("a = Mul(f, #0.6); b = Mul(f, #3.0); c = Div(b, #5.0); r = Equal(a, c)", 25),
        ("a = Mul(f, #14.921875); r = Floor(a)", 35_213),
        ("a = Mul(f, #48001.0); r = Identity(a)", 351),
        ("k = Mul(n, #48001); r = Cast<to=1>(k)", 351),
    ],
)
def test_floats_are_not_taken_for_exact_where_they_round(body, n):
    shown = "v = Cast<to=7>(r); w = Mod(v, #7); y = Range(#0, w, #1)"
    model = model_of("float[N] x", f"n = Size(x); f = Cast<to=1>(n); {body}; {shown}")
    real = runtime.exposed(model)({"x": np.ones(n, "float32")})
    assert runtime.disagreements(infer(model), real) == []


def test_an_axis_is_short_enough_for_a_float_whatever_its_formula():
    body = "r = Reshape(x, #[-1]); s = Shape(r); f = Cast<to=1>(s); h = Mul(f, #1.5)"
    t = infer(
        model_of("float[N, M] x", f"{body}; k = Cast<to=7>(h); y = ConstantOfShape(k)")
    ).types["y"]
    assert t.shape == (3 * ti.Dim("N") * ti.Dim("M") // 2,)


@pytest.mark.parametrize(("shape", "rest"), [((2, 0, 8), "-1"), ((0, 3, 8), "-1, 4")])
def test_a_hole_beside_a_zero_that_is_allowed(shape, rest):
    body = f"s = Shape<end=2>(x); t = Concat<axis=0>(s, #[{rest}]); y = Reshape<allowzero=1>(x, t)"
    model = model_of("float[A, B, 8] x", body)
    real = runtime.exposed(model)({"x": np.ones(shape, "float32")})
    assert infer(model, {"x": real["x"]}).types["y"] is real["y"]


TREE = (
    'nodes_treeids=[0], nodes_nodeids=[0], nodes_featureids=[0], nodes_modes=["LEAF"],'
    "nodes_values=[0.0], nodes_truenodeids=[0], nodes_falsenodeids=[0]"
)
LINEAR = "coefficients=[1.0, 2.0, 3.0, 4.0], intercepts=[0.0, 0.0]"
CLASSICAL = [
    "y = ai.onnx.ml.Scaler<offset=[0.0], scale=[1.0]>(x)",
    "y = ai.onnx.ml.ArrayFeatureExtractor(x, #[0, 1, 1])",
    "y = ai.onnx.ml.OneHotEncoder<cats_int64s=[0, 1, 2]>(x)",
    "y = ai.onnx.ml.FeatureVectorizer<inputdimensions=[2, 2]>(x, x)",
    "y = ai.onnx.ml.LabelEncoder<keys_floats=[1.0], values_int64s=[3]>(x)",
    'i = Cast<to=7>(x); t = ai.onnx.ml.CategoryMapper<cats_int64s=[1], cats_strings=["a"]>(i);'
    'y = ai.onnx.ml.CategoryMapper<cats_int64s=[1], cats_strings=["a"]>(t)',
    f"y = ai.onnx.ml.LinearRegressor<{LINEAR}, targets=2>(x)",
    f"y, z = ai.onnx.ml.LinearClassifier<{LINEAR}, classlabels_ints=[0, 1]>(x)",
    f'z, y = ai.onnx.ml.LinearClassifier<{LINEAR}, classlabels_strings=["a", "b"]>(x)',
    f"y = ai.onnx.ml.TreeEnsembleRegressor<{TREE}, n_targets=1, target_treeids=[0],"
    "target_nodeids=[0], target_ids=[0], target_weights=[1.0]>(x)",
    f"y, z = ai.onnx.ml.SVMClassifier<{LINEAR.partition(', i')[0]}, rho=[0.0], "
    "kernel_params=[1.0, 0.0, 1.0], classlabels_ints=[0, 1]>(x)",
]


@pytest.mark.parametrize("body", CLASSICAL)
def test_a_classical_operator_is_exact(body):
    model = model_of("float[N, 2] x", body)
    t = infer(model).types["y"]
    assert {ti.substitute(t, sizes) is real for sizes, real in runs(model)} == {True}


@pytest.mark.parametrize(
    ("inputs", "body"),
    [
        ("float[N, 2] x", "y = ai.onnx.ml.ZipMap<classlabels_int64s=[0, 1]>(x)"),
        ("map(int64, float) x", "y = ai.onnx.ml.DictVectorizer<int64_vocabulary=[1, 2]>(x)"),
        ("map(int64, float) x", 'y = ai.onnx.ml.CastMap<map_form="SPARSE", max_map=3>(x)'),
    ],
)
def test_maps_have_the_types_of_onnx_s_own_inference(inputs, body):
    model = model_of(inputs, body)
    theirs = ti.dialects.from_onnx(onnx.shape_inference.infer_shapes(model).graph.output[0])
    assert theirs is not ti.Unknown()
    assert ti.inference.is_subtype(infer(model).types["y"], theirs)


# The rank and the sizes that each leaves known, when `u` has no rank and `k` and `i` no items.
UNKNOWNS = {
    "y = Relu(u)": None,
    "y = Reshape(u, #[2, 3])": "2,3",
    "y = Reshape(x, k)": "?,?",
    "t = Concat<axis=0>(i, #[3]); y = Reshape(x, t)": "2*N,3",
    "y = Expand(x, k)": "?,6",
    "y = Tile(x, k)": "?,?",
    "y = Slice(x, i, i, #[1])": "N,?",
    "y = Slice(x, i, i, i)": "?,?",
    "y = Slice(x, #[0], #[END], #[1], #[-1])": "N,?",
    "y = Pad(x, k, , #[0])": "?,6",
    "y = Squeeze(x)": None,
    "y = Squeeze(x, i)": "?",
    "y = Unsqueeze(x, i)": "?,?,?",
    "y = ReduceSum(x, i)": "?,?",
    "y = ReduceSum<keepdims=0>(x, i)": "?",
    "y = ReduceSum<keepdims=0>(x, k)": None,
    "y = ReduceSum<keepdims=0>(u)": "",
    "y = Flatten<axis=0>(u)": "1,?",
    "y = Transpose<perm=[1, 0]>(u)": "?,?",
    "y = Gemm(u, x)": "?,6",
    "y = Concat<axis=0>(u, x)": "?,6",
    "w = ConstantOfShape(#[4, 3, 2]); y = Conv(u, w)": "?,4,?",
    "s = Shape(u); y = ConstantOfShape(s)": None,
    "a, b = Split<axis=1>(x, k); y = Concat<axis=1>(a, b)": "N,6",
    "y, j = TopK(x, i)": "N,?",
    "y = Resize(x, , #[1.3, 1.0])": "?,6",  # In float32, 90 * 1.3 is below 117.
    "y = DFT<onesided=1>(x, , i)": "?,?",
    "q = SplitToSequence(u); y = SequenceAt(q, i)": None,
    "q = SplitToSequence(x, k); y = SequenceAt(q, i)": "?,6",
    "q = SplitToSequence(x); p = SequenceErase(q, i); y = ConcatFromSequence<axis=0>(p)": "N-1,6",
    "q = SplitToSequence<axis=1>(x, #4); y = SequenceAt(q, #-1)": "N,2",
}


@pytest.mark.parametrize(("body", "expected"), UNKNOWNS.items())
def test_what_is_not_known_leaves_the_rest_known(body, expected):
    t = infer(model_of("float[N, 6] x, float[] u, int64[2] k, int64[1] i", body)).types["y"]
    assert t.element is ti.float32
    sizes = t.shape and ["?" if "_" in str(size) else str(size) for size in t.shape]
    assert (None if sizes is None else ",".join(sizes)) == expected
