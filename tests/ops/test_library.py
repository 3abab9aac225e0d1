"""What a `Library` offers, and how it refuses."""

import inspect
import pickle
import subprocess
import sys

import pytest

import typeir as ti
from tests.ops.peers import namespace, theirs
from typeir import Dim, Tensor, bool_, float16, float32, float64, int8, int16, int64, ops, uint8
from typeir.inference import Overloads, Signature
from typeir.promotion import RuleSet, result_type
from typeir.shapes import Sizes

N, M = Dim("N"), Dim("M")
X = Tensor(float32, (N, M))


def test_each_library_has_each_function_of_the_standard():
    xp = pytest.importorskip("array_api_strict")
    found = {
        prefix + name
        for prefix, module in {"": xp, "linalg.": xp.linalg, "fft.": xp.fft}.items()
        for name in module.__all__
        if inspect.isfunction(getattr(module, name)) and "array_" not in name
    }
    without_arrays = {"broadcast_shapes", "can_cast", "finfo", "iinfo", "isdtype", "result_type"}
    assert len(found) > 170
    for library in ops.LIBRARIES.values():
        assert found - library.names == without_arrays


def test_numpy_has_each_numeric_ufunc():
    np = pytest.importorskip("numpy")
    ufuncs = {name for name, f in vars(np).items() if isinstance(f, np.ufunc)}
    assert ufuncs - ops.numpy.names == {"isnat"}


def test_public_reports():
    with pytest.raises(ti.PromotionError, match="128 does not fit Int8"):
        ops.numpy.infer("iadd", Tensor(int8, (N,)), 128)
    assert ops.numpy.infer("square", Tensor(bool_, (N,))).element is int8
    assert ops.array_api.infer("sum", Tensor(uint8, (N,))).element is ti.uint64
    x, key = Tensor(float32, (4, 3, 5, 7)), (slice(None), Tensor(int64, (2,)), slice(None), 0)
    assert ops.numpy.infer("getitem", x, key).shape == (2, 4, 5)
    assert ops.torch.infer("getitem", x, key).shape == (4, 2, 5)
    cache = Tensor(float32, (1, 4, "S", 8))
    assert ops.torch.infer("concat", [Tensor(float32, (0,)), cache], axis=-2) is cache


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        ("average", (Tensor(int16, (3,)),), {"weights": Tensor(float16, (3,))}),
        ("average", (Tensor(bool_, (3,)),), {"weights": Tensor(ti.complex64, (3,))}),
        ("cov", (Tensor(float32, (2, 3)), Tensor(int8, (3,))), {}),
        ("corrcoef", (Tensor(float32, (4, 2)), Tensor(float32, (4, 3))), {"rowvar": False}),
    ],
)
def test_mixes_that_samples_seldom_reach(name, args, kwargs):
    with namespace("numpy") as xp:
        assert ops.numpy.infer(name, *args, **kwargs) is theirs(xp, name, args, kwargs)


def test_a_call_has_its_casts():
    call = ops.torch.resolve("divide", Tensor(int8, (N,)), 2)
    assert (call.name, call.args, call.kwargs) == ("divide", (Tensor(int8, (N,)), 2), {})
    assert (call.result, call.operands) == (Tensor(float32, (N,)), (float32, float32))
    call = ops.numpy.resolve("where", Tensor(bool_, (N,)), Tensor(int8, ()), Tensor(uint8, (1,)))
    assert call.operands == (bool_, int16, int16)


@pytest.mark.parametrize("scalar", [3, ti.kernel.Literal(3), N, ti.weak_int])
def test_each_form_of_a_python_scalar(scalar):
    assert ops.numpy.infer("multiply", Tensor(int16, (M,)), scalar) is Tensor(int16, (M,))


@pytest.mark.parametrize(
    ("name", "args", "conditions"),
    [
        ("max", (X,), {"N >= 1", "M >= 1"}),
        ("linalg.inv", (X,), {"N == M"}),
        ("reshape", (Tensor(float32, (N,)), (-1, 4)), {"N%4 == 0"}),
        ("add", (X, Tensor(float32, (3,))), {"M broadcasts with 3"}),
    ],
)
def test_what_a_function_needs_is_a_condition(name, args, conditions):
    ops.numpy.infer(name, *args, sizes=(sizes := Sizes()))
    assert {str(c).replace("M == N", "N == M") for c in sizes.conditions} == conditions
    assert sizes.complete


def test_a_size_that_depends_on_data_has_bounds():
    (count,) = ops.numpy.infer("unique_values", X, sizes=(sizes := Sizes())).shape
    assert sizes.decide(count, "<=", N * M)
    assert ops.numpy.infer("unique_values", X).shape == (None,)


def test_what_is_unknown_gives_the_join_of_the_cases():
    assert ops.numpy.infer("add", Tensor(int8, (None, 3)), 1.0) is Tensor(float64, (None, 3))
    assert ops.numpy.infer("exp", Tensor(float32, None)) is Tensor(float32, None)
    assert ops.numpy.infer("sum", Tensor(float32, None)) is Tensor(float32, ())
    for axis in 10, 13:
        assert ops.numpy.infer("sum", Tensor(float32, None), axis) is Tensor(float32, None)
    assert ops.numpy.infer("exp", X, out=Tensor(float64, None)) is Tensor(float64, None)
    ops.numpy.infer("matmul", Tensor(float32, (2, None)), X, sizes=(sizes := Sizes()))
    assert not sizes.complete


def test_a_refused_call_leaves_the_sizes_as_they_were():
    with pytest.raises(ti.InferenceError):
        ops.numpy.infer(
            "concat", [X, Tensor(int8, (1, 2)), Tensor(int8, (1, 3))], sizes=(sizes := Sizes())
        )
    assert sizes.conditions == ()


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "error", "words"),
    [
        ("maen", (X,), {}, ti.UnsupportedTypeError, "no function 'maen'; did you mean mean"),
        ("MEAN", (X,), {}, ti.UnsupportedTypeError, "did you mean mean"),
        ("mean", (X,), {"keepdim": True}, ti.UnsupportedTypeError, "did you mean keepdims"),
        ("mean", (X,), {"axis": 2}, ti.InferenceError, "mean.*axis=2.* in numpy"),
        ("mean", (X, 0), {"axis": 0}, ti.InvalidTypeError, "axis twice"),
        ("add", (X,), {}, ti.InvalidTypeError, "needs the argument x2"),
        ("ravel", (X, "C", 1), {}, ti.UnsupportedTypeError, "at most 2"),
        ("bitwise_and", (X, X), {}, ti.PromotionError, "x1=.*takes no Float32; cast to"),
        ("astype", (X, "float32"), {}, ti.InvalidTypeError, "a dtype is a number type"),
        ("sum", (X,), {"axis": range(10**9)}, ti.InvalidTypeError, "past the limit"),
        ("split", (X, range(10**9)), {}, ti.InvalidTypeError, "past the limit"),
        ("stack", (Tensor(int8, (10**9,)),), {}, ti.InvalidTypeError, "length of a list"),
        ("array", (X,), {"ndmin": 10**9}, ti.InferenceError, "past the limit"),
        ("reshape", (X, (N, M, 0.5)), {}, ti.InvalidTypeError, r"shape=\(N, M, 0.5\)"),
        ("getitem", (X, (0, 0, slice(N))), {}, ti.InferenceError, r"key=\(0, 0, :N\)"),
        ("arange", (10**400, 2.5), {}, ti.PromotionError, "no type is so large"),
        ("sum", (X,), {"keepdims": [N]}, ti.InvalidTypeError, r"got \(N,\)"),
        ("exp", (ti.String(),), {}, ti.PromotionError, "holds no numbers"),
    ],
)
def test_a_refusal_names_its_cause(name, args, kwargs, error, words):
    with pytest.raises(error, match=words):
        ops.numpy.infer(name, *args, **kwargs)


SHADER = RuleSet.from_lattice(
    "shader",
    {
        bool_: [],
        ti.weak_int: [ti.int32, ti.weak_float],
        ti.weak_float: [float16],
        float16: [float32],
    },
    defaults={ti.weak_int: ti.int32, ti.weak_float: float32},
)


def test_a_users_rules_and_operators_give_a_library():
    integers = Tensor(ti.int32, (N,))
    library = ops.Library(SHADER)
    assert (library.rules, library.names) == (SHADER, ops.array_api.names)
    assert library.infer("add", Tensor(float16, (N, 1)), X) is X
    assert library.infer("argmax", X, axis=1) is integers
    with pytest.raises(ti.PromotionError, match="shader"):
        library.infer("add", integers, X)
    rules = SHADER.with_operators(divide=lambda a, b: float16)
    assert ops.Library(rules).infer("divide", integers, integers).element is float16
    assert result_type("divide", integers, integers, rules=rules).element is float16


def test_under_rules_without_operators_a_root_is_a_float_and_a_range_is_not_weak():
    c, integers = ops.Library("c"), Tensor(ti.int32, (N,))
    assert c.infer("sqrt", integers) is Tensor(float64, (N,))
    assert c.infer("mean", integers) is Tensor(float64, ())
    assert c.infer("arange", N) is integers
    assert c.infer("linalg.matrix_norm", X, ord=2) is Tensor(float32, ())


def test_an_option_may_hold_literals():
    one = ti.kernel.Literal(1)
    assert ops.numpy.infer("tensordot", X, X, ([one], [one])).shape == (N, N)
    assert ops.numpy.infer("split", X, 2).elements == (Tensor(float32, (N // 2, M)),) * 2


def top(x, k, *, sizes):
    if sizes:
        sizes.require(k, "<=", x.shape[-1])
    return Tensor(x.element, (*x.shape[:-1], k))


def test_extend_takes_each_kind_of_function_and_changes_nothing():
    relu = Signature.parse("(Tensor[T,(*B)]) -> Tensor[T,(*B)] where T: Float")
    exp = Overloads(Signature.parse("(Tensor[f32,(*B)]) -> Tensor[f16,(*B)]"))
    mine = ops.torch.extend("mine", {"relu": relu, "exp": exp}).extend("more", {"top": top})
    for library in mine, pickle.loads(pickle.dumps(mine)):
        assert library.names - ops.torch.names == {"relu", "top"}
        assert library.resolve("relu", X).operands == (float32,)
        assert library.infer("exp", X).element is float16
        assert library.infer("top", X, 5, sizes=(sizes := Sizes())).shape == (N, 5)
        assert list(map(str, sizes.conditions)) == ["M >= 5"]
    assert ops.torch.infer("exp", X) is X
    with pytest.raises(ti.InferenceError, match="relu in more: "):
        mine.infer("relu", Tensor(int8, ()))
    with pytest.raises(ti.InvalidTypeError, match="extend takes"):
        ops.torch.extend("mine", {"relu": 3})


def test_it_imports_none_of_the_systems():
    code = "import sys, typeir.ops; print({'numpy', 'torch', 'jax'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
