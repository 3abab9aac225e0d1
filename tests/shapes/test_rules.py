"""Each rule on symbolic sizes, then substituted, against what NumPy or PyTorch really does."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from typeir import (
    Dim,
    InferenceError,
    InvalidTypeError,
    Number,
    Tensor,
    bool_,
    broadcast_shapes,
    float32,
    int64,
    shapes,
)
from typeir.kernel import Literal
from typeir.shapes import Sizes

N, M, S = map(Dim, "NMS")
WORLDS = [{"N": n, "M": m} for n, m in itertools.product([0, 1, 2, 3, 6], repeat=2)]

size = st.sampled_from([N, M, N, M, 1, 2, 3, 0, N + 1, 2 * N, N * M, N // 2, Dim.min(M, 2), N - 1])
integer = size | st.integers(-4, 4) | st.sampled_from([-N, M - 2, N - M, -M - 1])
shape = st.lists(size, max_size=3).map(tuple)
axis = st.integers(-3, 3)
axes = st.lists(axis, max_size=3).map(tuple)
end = st.none() | integer
item = (
    st.builds(slice, end, end, st.none() | st.sampled_from([1, 2, 3, -1, -2, 0, M, -N, N - M]))
    | integer
    | st.sampled_from([None, ..., True, False, slice(None)])
    | st.builds(Tensor, st.just(int64), st.lists(size, min_size=1, max_size=2))
)
subscripts = st.sampled_from(["", "i", "ij", "jk", "ii", "iJ", "...", "...j", "i...", "i...j"])
equation = st.builds(
    "{},{}{}".format, subscripts, subscripts, st.just("") | subscripts.map("->{}".format)
)


def array(shape):
    return np.zeros(shape)


def split(shape, sections, axis):
    if isinstance(sections, list):
        assert min(sections) >= 0
        assert sum(sections) == shape[axis]
        sections = np.cumsum(sections)[:-1]
    return [part.shape for part in np.split(array(shape), sections, axis)]


def pad(shape, widths):
    result = [n + before + after for n, (before, after) in zip(shape, widths, strict=True)]
    return array(result).shape


def reshape(shape, target):
    assert min(target, default=0) >= -1  # NumPy takes any negative size for -1.
    return array(shape).reshape(target).shape


def tile(shape, repeats):
    assert np.all(np.greater_equal(repeats, 0))  # NumPy misses this if the array is empty.
    return np.tile(array(shape), repeats).shape


RULES = {
    "count": (lambda s: array(s).size, shape),
    "broadcast_to": (lambda s, t: np.broadcast_to(array(s), t).shape, shape, shape),
    "reshape": (reshape, shape, st.lists(size | st.just(-1), max_size=3).map(tuple)),
    "index": (lambda s, key: array(s)[key].shape, shape, st.lists(item, max_size=3).map(tuple)),
    "concat": (
        lambda s, n: np.concatenate(list(map(array, s)), n).shape,
        st.tuples(shape, shape),
        axis,
    ),
    "stack": (lambda s, n: np.stack(list(map(array, s)), n).shape, st.tuples(shape, shape), axis),
    "split": (split, shape, st.integers(1, 3) | st.lists(size, min_size=1, max_size=2), axis),
    "transpose": (lambda s, n: array(s).transpose(n).shape, shape, st.none() | axes),
    "squeeze": (lambda s, n: array(s).squeeze(n).shape, shape, axes),
    "expand_dims": (lambda s, n: np.expand_dims(array(s), n).shape, shape, axes | axis),
    "reduce": (
        lambda s, n, k: array(s).sum(n, keepdims=k).shape,
        shape,
        st.none() | axes,
        st.booleans(),
    ),
    "matmul": (lambda a, b: (array(a) @ array(b)).shape, shape, shape),
    "einsum": (lambda e, a, b: np.einsum(e, array(a), array(b)).shape, equation, shape, shape),
    "pad": (pad, shape, st.lists(st.tuples(integer, integer), max_size=2)),
    "tile": (tile, shape, shape | size),
    "arange": (lambda *ends: len(range(*ends)), integer, integer, integer),
}


def at(x, world):
    """Return arguments or a result with every size worked out, and arrays for tensor types."""
    if isinstance(x, tuple | list):
        return type(x)(at(part, world) for part in x)
    if isinstance(x, slice):
        return slice(*at((x.start, x.stop, x.step), world))
    if isinstance(x, Tensor):
        return np.zeros(at(x.shape, world), int)
    return x.evaluate(world) if isinstance(x, Dim) else x


def agrees(ours, real, world):
    if isinstance(ours, tuple | list):
        return len(ours) == len(real) and all(map(agrees, ours, real, itertools.repeat(world)))
    is_fresh = isinstance(ours, Dim) and not ours.symbols <= world.keys()
    return ours is None or is_fresh or at(ours, world) == real


def check(rule, real, arguments, low, refusals=(ValueError, IndexError, AssertionError)):
    runs = []
    for world in (w for w in WORLDS if min(w.values()) >= low):
        try:
            runs.append((world, real(*at(arguments, world))))
        except refusals:
            continue
    for sizes in None, Sizes(dict.fromkeys("NM", (low, None))):
        try:
            ours = rule(*arguments, sizes=sizes)
        except (InferenceError, InvalidTypeError):
            assert not runs
            assert not (sizes and sizes.conditions)
            continue
        for world, result in runs:
            assert agrees(ours, result, world), (ours, result, world)
            named = [c for c in sizes.conditions if "_" not in str(c)] if sizes else []
            assert all(condition.holds(world) for condition in named), (named, world)
    for world, result in runs[:3]:
        assert rule(*at_types(arguments, world)) == result


def at_types(x, world):
    if isinstance(x, Tensor):
        return Tensor(x.element, at(x.shape, world))
    return type(x)(at_types(p, world) for p in x) if isinstance(x, tuple | list) else at(x, world)


@pytest.mark.parametrize("name", RULES)
@settings(max_examples=60)
@given(data=st.data(), low=st.integers(0, 1))
def test_a_rule_agrees_with_numpy(name, data, low):
    real, *strategies = RULES[name]
    check(getattr(shapes, name), real, data.draw(st.tuples(*strategies)), low)


@given(size, end, end, st.sampled_from([None, 2, 3, -1, -2, M, -N]), st.integers(0, 1))
def test_a_slice_has_an_exact_formula(size, start, stop, step, low):
    key = slice(start, stop, step)
    check(shapes.index, RULES["index"][0], ((size,), key), low)
    if step != 0 and not isinstance(step, Dim):
        assert shapes.index((size,), key) != (None,)


@settings(max_examples=60)
@given(size, *[st.integers(1, 3)] * 3, st.integers(0, 2), st.booleans(), st.integers(0, 1))
def test_windows_agree_with_pytorch(size, kernel, stride, dilation, padding, ceil, extra):
    torch = pytest.importorskip("torch")
    ops, weight = torch.nn.functional, torch.zeros(1, 1, kernel)
    options = {"stride": stride, "padding": padding, "dilation": dilation}
    cases = [
        (shapes.window, {}, lambda x: ops.conv1d(x, weight, **options)),
        (
            shapes.window,
            {"ceil": ceil},
            lambda x: ops.max_pool2d(
                x[None], (1, kernel), (1, stride), (0, padding), (1, dilation), ceil_mode=ceil
            ),
        ),
        (
            shapes.window_transpose,
            {"extra": extra},
            lambda x: ops.conv_transpose1d(x, weight, output_padding=extra, **options),
        ),
    ]
    for rule, more, real in cases:
        check(
            lambda n, sizes=None, r=rule, more=more: r(n, kernel, **options, **more, sizes=sizes),
            lambda n, real=real: real(torch.zeros(1, 1, n)).shape[-1],
            (size,),
            0,
            RuntimeError,
        )


def test_with_ceil_a_window_may_hang_over_by_less_than_its_stride():
    """PyTorch pools a size of 3 like this, and refuses 2."""
    sizes = Sizes()
    shapes.window(N, 5, stride=3, ceil=True, sizes=sizes)
    assert list(map(str, sizes.conditions)) == ["N >= 3"]


def parsed(text):
    return tuple(map(Dim.parse, text.split()))


@pytest.mark.parametrize(
    ("call", "result", "conditions"),
    [
        ("index((512, 4), slice(0, S))", "min(S,512) 4", ""),
        ("index((S, 8), (slice(0, 2**63 - 1), slice(0, 1)))", "S 1", ""),
        ("index((2 * S,), slice(-1, -(2**63), -1))", "2*S", ""),
        ("index((S,), slice(0, None, 2))", "(S+1)//2", ""),
        ("index((S,), slice(-3, None))", "min(S,3)", ""),
        ("index((S,), slice(1, -1))", "max(S-2,0)", ""),
        ("index((S - 5,), slice(0, None))", "S-5", ""),
        ("index((S, 2), 3)", "2", "S >= 4"),
        ("index((S, N, 2), Tensor(bool_, (S, M)))", "_1 2", "if M >= 1: N == M"),
        ("index((S, N, 2), (int64, slice(int64, None)))", "_1 2", "S >= 1"),
        ("index((None, 2), (slice(1, 3), 0))", "?", ""),
        ("reshape((N, S, 64), (N, -1, 8))", "N 8*S 8", "N >= 1"),
        ("reshape((N,), (-1, 8))", "N//8 8", "N%8 == 0"),
        ("reshape((N, 6), (None, 3))", "2*N 3", ""),
        ("reshape((None, 6), (2, -1))", "2 ?", ""),
        ("reshape((N, 6), (M, 6))", "N 6", "N == M"),
        ("matmul((N, M), (S, M))", "N M", "M == S"),
        ("concat([(N, 2), None], 1)", "N ?", ""),
        ("stack([None, (N, 2)], -1)", "N 2 2", ""),
        ("split((N,), [2, None])[1]", "N-2", "N >= 2"),
        ("split((None, 2), 2)[1]", "? 2", ""),
        ("transpose(None, (1, 0))", "? ?", ""),
        ("pad(None, [(1, 1)])", "?", ""),
        ("pad((N,), [(-1, -2)])", "N-3", "N >= 3"),
        ("reduce(None)", "", ""),
        ("broadcast_to((3, S), (None, Dim.min(S, 512)))", "3 S", "S <= 512"),
        ("einsum('ij, jk', None, (N, M))", "? M", ""),
        ("[window(N, 3, stride=2, padding='SAME')]", "(N+1)//2", ""),
        ("[window(N, 3, stride=2, padding='valid')]", "(N-1)//2", "N >= 3"),
        ("[window(N, None), window(None, 3), arange(0, None)]", "? ? ?", ""),
        ("[window_transpose(N, 3, stride=2, padding='same')]", "2*N", ""),
        ("[window_transpose(N, None), window_transpose(None, 3)]", "? ?", ""),
        ("[axis(-1, 3), axis(1, None), axis(-1, None)]", "2 1 ?", ""),
    ],
)
def test_the_formula_and_its_conditions(call, result, conditions):
    sizes = Sizes()
    assert tuple(evaluated(call, sizes)) == parsed(result)
    assert "; ".join(map(str, sizes.conditions)) == conditions


def evaluated(call, sizes):
    def bound(rule):
        return lambda *arguments, **options: rule(*arguments, **options, sizes=sizes)

    rules = {name: bound(getattr(shapes, name)) for name in shapes.__all__}
    return eval(call, globals() | rules | {"bool_": bool_, "float32": float32})


@pytest.mark.parametrize(
    "call",
    [
        "index(None, 0)",
        "index((N,), Tensor(int64))",
        "reshape((N,), None)",
        "broadcast_to((N,), None)",
        "concat([None, None])",
        "stack([None])",
        "split(None, 2)[1]",
        "transpose(None)",
        "squeeze(None, 0)",
        "expand_dims(None, 0)",
        "reduce(None, 0)",
        "matmul(None, (N, M))",
        "einsum('...i->...', None)",
        "tile(None, 2)",
        "count(None)",
        "index((N,), Tensor(bool_, (N,)))[0]",
    ],
)
def test_what_cannot_be_known_is_none(call):
    assert evaluated(call, None) is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            "matmul((N, 3), (4, M))",
            r"matmul: on axis -1 of \(N,3\) and axis -2 of \(4,M\), 3 must equal 4",
        ),
        ("matmul((N, M), (S, M))", r"matmul: .* cannot prove that M == S"),
        ("concat([(N, 3), (M, 4)])", "concat: on axis 1, 3 must equal 4"),
        ("concat([])", "concat: it needs at least one shape"),
        ("reshape((2, 3), (4, -1))", r"reshape: cannot make \(4,-1\) of \(2,3\): .* 6 by 4"),
        ("squeeze((2, 3), -1)", "squeeze: on axis 1, 3 must equal 1"),
        ("reduce((2, 3), (1, -1))", "reduce: axis 1 is given twice"),
        ("reduce((2, 3), N)", "reduce: an axis must be an integer, got N"),
        ("index((2,), 2)", "index: on axis 0, in the index, 2 must be less than 2"),
        ("index((2,), float32)", "index: an index must hold integers or bools"),
        ("index((2, 2), (..., ...))", "index: a key can have only one"),
        ("window(2, 3)", "window: for a window of 3 on a size of 2, 2 must be at least 3"),
        ("window(2, 1, padding='full')", "window: padding must be a pair"),
        ("pad((2,), [(1, 2, 3)])", r"pad: expected a pair \(before, after\)"),
        ("split((2,), 10**7)", "split: the length is past the limit"),
        ("einsum('i,i', (2,))", "einsum: 'i,i' has 2 operands"),
        ("einsum('i.j', (2,))", "einsum: expected letters"),
        ("einsum(3, (2,))", "einsum: expected an equation"),
    ],
)
def test_an_error_names_the_operator_the_axis_and_the_sizes(call, message):
    with pytest.raises((InferenceError, InvalidTypeError), match=message):
        evaluated(call, Sizes(rigid=True))


def test_a_formula_that_keeps_growing_gets_a_name():
    sizes, x = Sizes({"N": (1, None), "M": (1, None)}), (N,)
    for _ in range(8):
        x = shapes.index(shapes.pad(x, [(1, 2)], sizes=sizes), slice(0, M), sizes=sizes)
        x = (shapes.window(x[0], 3, stride=2, padding=1, sizes=sizes),)
        x = broadcast_shapes(x, (S,), sizes=sizes)
        assert len(str(x[0])) <= 200
    assert any(name.startswith("_") for name in x[0].symbols)


def test_an_index_may_be_a_literal_or_of_an_unknown_kind():
    assert shapes.index((3, 4), (slice(0, Literal(2)), Literal(-1))) == (2,)
    assert shapes.index((3, 4), Tensor(Number(), (3, 4))) is None
    with pytest.raises(InferenceError, match="7 must be less than 3"):
        shapes.index((3, 4), Literal(7))


KEYS = [
    *([], [0, -3], [3], [[0], [1]], [True, False, True], [True], [True, 2], range(3), range(1, 4)),
    *(np.array([2, 0], np.uint8), np.array([[-4]]), np.array(1), np.zeros(0, bool), np.True_),
    *(np.eye(3, 2, dtype=bool), np.zeros((0, 2), bool), np.zeros((0, 5), bool), ([5], []), (5, [])),
    *((..., (0, 1)), ([0, 1], [0, 1, 1]), (0, 0), (0, 0, ...), slice(1, None), ()),
]


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_lists_ranges_and_arrays_in_a_key_agree_with_numpy(key):
    def outcome(function, *arguments):
        try:
            return function(*arguments)
        except (IndexError, ValueError, TypeError):
            return None

    x = array((3, 2))
    assert outcome(shapes.index, x.shape, key) == outcome(lambda: x[key].shape)
    for value in (), (1,), (2,), (3,), (1, 2), (1, 1, 2), (2, 2), (2, 0, 2), (2, 1, 1):
        real = outcome(lambda value=value: x.__setitem__(key, array(value)) or x.shape)
        assert outcome(shapes.assign, x.shape, key, value) == real, value


def test_known_positions_must_be_in_range():
    shapes.index((N, M), ([0, -5, S], range(3)), sizes=(sizes := Sizes()))
    assert list(map(str, sizes.conditions)) == ["N >= 5", "S < N", "M >= 3"]
    for key in [[0], [1, 2]], [0.5], np.zeros(2), [None]:
        with pytest.raises(InvalidTypeError):
            shapes.index((3, 3), key)


def test_an_empty_mask_fits_a_longer_axis():
    assert shapes.index((3, 2), Tensor(bool_, (0,))) == array((3, 2))[np.zeros(0, bool)].shape


@pytest.mark.parametrize(
    ("shape", "widths"),
    [((2,), (-3, 0)), ((N,), (-N, -1)), ((Dim.min(N, 2),), (-2, -1)), ((2**62,), (2**62, 0))],
)
def test_an_impossible_pad_is_an_inference_error(shape, widths):
    for sizes in None, Sizes():
        with pytest.raises(InferenceError):
            shapes.pad(shape, [widths], sizes=sizes)


def test_many_slices_broadcast_to_one_short_size():
    sizes = Sizes()
    sliced = [shapes.index((f"n{i}",), slice(1, None), sizes=sizes) for i in range(8)]
    assert broadcast_shapes(*sliced, sizes=sizes) == (Dim("_1"),)
    assert sizes.complete


def test_a_constant_over_a_name_prints_as_it_is_written():
    assert list(map(str, (*shapes.reshape((768,), (N, -1)), 768 % N))) == ["N", "768//N", "768%N"]


@pytest.mark.parametrize("integer", [int, np.int64])
def test_a_slice_of_a_fixed_size_agrees_with_python(integer):
    ends = None, *map(integer, (-7, -2, 0, 3, 9))
    for key in itertools.starmap(slice, itertools.product(ends, ends, map(integer, (1, 2, -3)))):
        assert shapes.index((5,), key) == (len("abcde"[key]),)
