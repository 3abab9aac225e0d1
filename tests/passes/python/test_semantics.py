"""The corners of Python and of NumPy. Each result must be what real runs give."""

import re

import numpy as np
import pytest

from tests.passes.python.running import Program, check_everywhere
from tests.passes.python.test_programs import ARGUMENTS
from typeir import Dim, List, Tensor, UnsupportedTypeError, float32, ops, type_of

HEAD = "import dataclasses, enum, functools, heapq, itertools, math, sys, types, typing\n"

# What is typed in full. A case is the body of `f`, or a file that has an `f`.
EXACT = {
    "options that a branch chose": """
        options = {"size": 3} if k > 1 else {}
        return np.zeros({"size": 2, **options}["size"])
    """,
    "a copy of a dict that may lack a key": """
        d = {"u": x}
        if k > 0: d["w"] = a
        e, count = dict(d), len(d)
        return d["u"], e["u"]
    """,
    "nested extremes": "return np.zeros(max(1, min(k, len(x) // 2, len(y) // 2)))",
    "a random float between NumPy's": "import random; return random.uniform(0, np.sqrt(k)) * x",
    "an ordered dict's class and attributes": """
        import collections
        d = {} | collections.OrderedDict(u=x)
        d.tag = a
        return d.tag
    """,
    "extremes of a size and a bool": "return np.zeros(int(max(k, True)))",
    "a random float between two dtypes": """
        import random
        return np.asarray(random.uniform(np.float32(0), np.uint8(k)))
    """,
    "more scalars": "z = np.isinf(x.sum()); z += 1; s = np.copysign(1, z); s += x; return s",
    "layers and turns": "return np.dstack([a, a]), np.dstack([x]), np.rot90(a), np.rot90(a, 2)",
    "a column of ones": "return np.insert(a, 0, 1, axis=1), np.insert(a, -1, x, 1)",
    "items that are deleted": "return np.delete(a, k, 0), np.delete(x, x.argmin())",
    "windows": "return np.lib.stride_tricks.sliding_window_view(a, (k, 2))",
    "a sum at an index": "np.add.at(a, (p * 0, 0), x); return a",
    "a handler that raises": """
        try:
            z = x * 2
            z = z @ a
        except ValueError as error:
            raise TypeError from error
        return z
    """,
    "other names of dtypes": "return np.zeros(2, np.uint), x.astype(np.short)",
    "the type beside a scalar": "return np.zeros(2, np.result_type(x, 1.0))",
    "Python's scalars": "return x * np.real(1.0), x * np.linalg.matrix_rank(x), np.allclose(x, x)",
    "arrays of rank 0": "z = np.where(k > 1, x.sum(), 0); z += np.float64(1); return z",
    "private names": """
        class A:
            def __init__(self, v): self.__v = self.__twice(v)
            def __twice(self, v): return np.concatenate([v, v])
            def get(self): return self.__v
        class B(A):
            def set(self, v): self.__v = v
        def f(x, y):
            own = B(x); own.set(y)
            return own.get(), own._B__v
    """,
    "hooks on attributes": """
        class Twice:
            def __get__(self, own, cls): return np.tile(own.raw, 2)
            def __set__(self, own, value): own.raw = value
        class A:
            w = Twice()
            def __getattr__(self, name):
                if name != "other": raise AttributeError
                return self.raw[:, None]
            def __setattr__(self, name, value): super().__setattr__(name, value * 1j)
            @functools.cached_property
            def first(self): return self.raw
        def f(x, y):
            own, space = A(), types.SimpleNamespace()
            own.w = x; own.first; own.w = space.v = y
            return own.w, own.other, own.first, space.v
    """,
    "reflected operators": """
        class A:
            def __eq__(self, other): return True
            def __gt__(self, other): return False
            def __add__(self, other): return NotImplemented
            def __radd__(self, other): return np.zeros(2)
        class B(A): ...
        def f(x, a): return x if A() != A() or 1 < A() else a, A() + B()
    """,
    "named tuples": """
        class Pair(typing.NamedTuple):
            u: object
            w: object = 2
            def __add__(self, other): return self.u + other
        SHAPE = Pair(3)
        def f(x):
            u, w = Pair(x)
            return Pair(x) + w, np.zeros(SHAPE) * sys.float_info.min, np.zeros(SHAPE.w)
    """,
    "enums and dataclasses": """
        class Mode(enum.Enum):
            A = 1
        @dataclasses.dataclass
        class Layer:
            n: dataclasses.InitVar[int]
            mode: Mode = Mode.A
            def __post_init__(self, n): self.w = np.zeros((n, self.mode.value))
        def f(k): return Layer(k).w if Layer(k).mode.name == "A" else k
    """,
    "a store into the real part": "z = x * 1j; z.real = x; return z",
    "a branch on a size": """
        if len(x) % 2: x = np.pad(x, (0, 1))
        return x.reshape(-1, 2), x if k > 3 else y
    """,
    "named results": "return np.linalg.eigh(b).eigenvalues, np.linalg.svd(a).Vh",
    "a view of a dict": "d = {1: x}; view = d.values(); d[2] = y; return np.zeros(len(view))",
    "a dict by the turn": """
        states = {-1: a.sum(0)}
        for t in range(len(a)): states[t] = a[t] + states[t - 1]
        return states[len(a) - 1]
    """,
    "a symbolic count of heads": "return np.hstack([h @ h.T @ h for h in np.split(a, k, axis=1)])",
    "a list times a NumPy integer": "return np.zeros(len([0] * np.int64(3)))",
    "dtypes": "return x.sum().astype(dtype=np.half), np.zeros(x.itemsize, np.result_type(x, p))",
    "bins that are no count": "return np.digitize(x, bins=[0.5, 1.5])",
    "random numbers": "return np.random.default_rng().random(k, 'f4'), np.random.normal(x, 1, k)",
    "glued numbers": "return np.r_[0, x, 1.5], np.r_[True, m], np.r_[p, [1.5]], np.r_[k]",
    "columns that are glued on": "return np.c_[1, 2], np.c_[a, p], np.c_[a[None], a[None]]",
    "glue by its own name": "from numpy import c_, r_; return r_[x, 1], c_[x, x]",
    "grids": "return np.indices(a.shape), np.indices([k], float), np.ogrid[2:k, :k], np.ogrid[:k]",
    "a cross of indices": "return a[np.ix_(x.argsort(), y.argsort())], np.ix_([0, 1], p)",
    "a number in a text": "print('%.2f' % x.sum(), '%s' % x, '-' * m.sum()); return x",
    "a list beside an array": "r = [1.0] * len(x); s = r; r += x; s *= x; return r[:1], s[:1]",
    "a check for another class": "return x.todense() if hasattr(x, 'todense') else x",
    "the ends of a generator": "return np.random.default_rng().integers(0, k, 3, int, True)",
    "a list that changes its order": """
        rows = [x] * k; rows.insert(0, x); rows.reverse(); rows.sort(key=len)
        return np.stack(rows)
    """,
    "dicts that are merged": """
        import collections
        d = collections.OrderedDict({1: x} | {2: y}); d.update([(3, a)], w=p)
        return {**d}[2], dict(d)[3], d["w"] if isinstance(d, collections.OrderedDict) else x
    """,
    "deep copies": """
        import copy
        class Mode(enum.Enum):
            A = 1
        def f(x, y, k):
            rows = [[x] for _ in range(k + 1)]
            other, mode = copy.deepcopy((rows, Mode.A)); other[0][0] = y
            return rows[0][0], x if mode is Mode.A else y
    """,
    "pairs": """
        for i, j in itertools.combinations(range(len(b)), 2): b[i, j] = b[j, i]
        pairs = itertools.combinations_with_replacement(x, 2)
        return b, np.zeros(len(list(pairs))), np.zeros(len(list(itertools.permutations(x, 3))))
    """,
    "and, or and not as values": "return np.zeros(k or 2), np.zeros(k and 2), np.zeros(int(not k))",
    "many layers, each with a loop": """
        WEIGHTS = {f"w{i}": np.ones(i) for i in range(24)}
        def f(k):
            for i in range(24):
                w = WEIGHTS[f"w{i}"]
                for _ in range(k): w = w * 2
            return w
    """,
    "the best so far, which starts as None": """
        best = None
        for row in a:
            if row.sum() > 0: best = row
        return np.dot(a, best), a <= best
    """,
    "tools": "return [u + w for u, w in itertools.pairwise(a[np.s_[:, :]])][0], x.tolist()[0]",
}

# What has parts that are unknown, or conditions that are not complete.
SOUND = {
    "an attribute of a dict that unseen code has had": """
        import collections
        d = collections.OrderedDict(u=x)
        d.tag = a
        d.move_to_end("u")
        d.tag = x
        return d.tag
    """,
    "a method that a scalar lacks": "return x if hasattr(x.sum(), 'dot') else a",
    "a mapping that is no dict": """
        class Options:
            def keys(self): return ["lr"]
            def __iter__(self): return iter(self.keys())
            def __getitem__(self, key): return 3
        def f(x): return np.zeros({"lr": 2, **Options()}["lr"])
    """,
    "an object that unseen code keeps": """
        class A: ...
        own = A(); same = heapq.nsmallest(1, [own])[0]
        own.w = x; same.w = y; vars(own)["v"] = x
        return own.w, own.v
    """,
    "a store through __dict__": """
        class A: ...
        own = A(); own.w = x; own.__dict__.update(w=y)
        return own.w
    """,
    "a function that unseen code calls": """
        kept = [x]
        def change(): kept[0] = y
        heapq.nsmallest(1, [1, 2], key=lambda v: change() or 0)
        return kept[0]
    """,
    "iteration by __getitem__": """
        class A:
            def __getitem__(self, i): return self.rows[i]
        own = A(); own.rows = [[x]]
        for row in own: row.append(y)
        return own.rows[0][-1]
    """,
    "a generator that is used twice": """
        def twice(items): return list(items), list(items)
        return np.zeros(len(twice(v for v in [x, y])[1]))
    """,
    "no out": "q = p * 0 + 1; r = np.where(m, p, q); assert (r > 0).sum() != (q > 0).sum()",
    "a flag that is not known": "return a.sum(keepdims=k > 1), x[k > 1]",
    "an axis that is not known": "return a.sum(axis=k)",
    "a power of 2": "return np.zeros(2 ** int(np.ceil(np.log2(k + 1))))",
    "arrays of text": "return np.array(['a']), np.full(k, None), np.zeros(2, dtype=[('u', 'f4')])",
    "a limit that moves": "i = 0\nwhile i < len(x): i += 1; x = x[1:]\nreturn np.zeros(i)",
    "a guarded division": "return np.zeros(len(x) // k if k else 1)",
    "a size from data": "return np.zeros(int(x.sum()))",
    "an index from a float": "return x[int(k * 0.8)]",
    "a list of turns as an index": "return y[[i for i in range(k)]]",
    "the order of another array": "return y[np.argsort(x)]",
    "that order, taken": "return np.take(y, np.argsort(x))",
    "that order, along an axis": "return np.take_along_axis(y, np.argsort(x), 0)",
    "the partition of another array": "return y[np.argpartition(x, 0)]",
    "a search that may end past the array": "return y[np.searchsorted(y, x)]",
    "an index that is moved by a size": "return y[x.astype(int) + len(y)]",
    "an order that has changed": "order = np.argsort(x); order += 1; return x[order]",
    "a size that is stored into an index": "p[:] = len(y); return x[p]",
    "the same, through a view": "q = p[::2]; q[:] = len(y); return x[p]",
    "the same, through a part": "np.split(p, k)[0][:] = len(y); return x[p]",
    "the same, through one of two": "q = p if k else p.copy(); q.fill(len(y)); return x[p]",
    "the same, on an earlier turn": "for _ in range(k): z = x[p]; p += len(y)",
    "the same, as out": "np.add(p, len(y), p); return x[p]",
    "the same, as a float": "x[:] = len(y); return y[x.astype(int)]",
    "the same, in a call that repeats": """
        def spoil(v, n):
            v[:] = n
            return v * 2
        def f(x, y):
            spoil(x * 2, len(y)); spoil(x, len(y))
            return y[x.astype(int)]
    """,
    "a handler that goes on": """
        try:
            z = np.linalg.matrix_power(a, 2)
        except np.linalg.LinAlgError as error:
            z = x if error else y
        return z
    """,
    "a handler that may return": """
        try:
            return x + y
        except ValueError:
            if k: return a
            raise
    """,
    "several that are inserted": "return np.insert(x, 0, y), np.insert(a, 0, 1), np.delete(x, [0])",
    "the places of distinct values": "return y[np.unique(x, return_inverse=True)[1]]",
    "counts as an index": "return y[np.histogram(x)[0]]",
    "a number among the indices": "return y[np.append(p * 0, 9)]",
    "a number that a mask picks": "return y[np.where(m, 0, 7)]",
    "a list that gives up an item": "rows = [x] * k; rows.pop()",
    "a list that changes under its pairs": """
        for tuples in itertools.combinations, lambda r, n: itertools.product(r, repeat=n):
            rows = [x, x, x]
            for z, w in tuples(rows, 2): rows[0] = rows[1] = rows[2] = y
        return z
    """,
    "a list that grows before its iterator starts": """
        rows = [x]; numbered = enumerate(rows); rows.append(y)
        return np.zeros(len(list(numbered)))
    """,
    "text that is sorted": "return np.sort(['b', 'a']), np.concatenate([['a'], ['b']]), x == None",
    "the rest of what is unknown": "first, *rest = heapq.nsmallest(2, [1, 2, 3]); return rest",
    "special attributes": "return x.__len__(), type(x).__name__, np.__version__, p.sum().numerator",
    "the settings for errors": "return np.seterr()['over']",
    "other options": "return np.dtype('f4', align=True), np.indices([k], sparse=1)",
    "a size in a list": "return x[np.append(p, [len(y)])]",
    "a range that is taken": "return np.take(y, range(len(x)))",
    "one of two indices": "return a[x.argsort() + k if k else 0, 0]",
    "a cast to text": "return x.astype('U3')",
    "a dtype is not its class": "return x if x.dtype is np.float32 else a",
    "a list as an operand": "return x + [1] * k",
    "a list as a mask": "return a[[v > 0 for v in x]]",
    "a list that is stored": "x[:] = [1] * k",
    "a list whose length is halved": "return np.fft.rfft([1.0] * k)",
    "a list among those that are stacked": "return np.stack([[1] * k, x])",
    "lists of many lengths": "return np.array([[1] * i for i in range(k)])",
    "a store into what is unknown": "x.flat[0] = 1",
    "an empty range holds floats": "return np.array(range(k)), np.sum(range(k))",
    "an array as a shape": "return np.zeros(np.array(a.shape) * 2)",
    "an array of cuts": "return np.split(x, np.cumsum([1, 1])), np.split(x, p)",
    "a step that is not known": "return np.arange(0, 1, 1 / k)",
    "a slice that is deleted": "rows = [x, y]; del rows[:1]; return rows",
    "other forms of built-ins": "return x * int('11', 2) * pow(2, 3, 5)",
}

# What fails at some sizes, and the complete conditions.
NEEDS = {
    "for _ in range(k): z = x\nreturn z": "K >= 1",
    "i = 0\nwhile i < len(x): y[i] = 0; i += 1": "N <= M",
    "i = k\nwhile i >= 1: i -= 2; x[i + 1] = 0": "K <= N",
    "return np.random.choice(range(k), 2)": "K >= 1",
    "return np.insert(x, k, 0), np.insert(y, -k, 0)": "K <= N; K <= M",
    "return np.delete(x, k)": "K < N",
    "return np.mgrid[2:k, :2]": "K >= 2",
    "return functools.reduce(np.add, a)": "N >= 1",
    "return np.random.randint(0, np.int64(k), 2)": "K >= 1",
    "return np.lib.stride_tricks.sliding_window_view(a, k, axis=-1)": "K <= M",
    "return np.concatenate(a)": "N >= 1",
    "return np.gradient([1.0] * k)": "K >= 2",
    "return np.random.randint(low=0, high=k, size=2)": "K >= 1",
    "if k > 2: z = x\nreturn z": "K >= 3",
    "return x * k ** -0.5": "K != 0",
    "return x / math.log(k), 1 / math.sqrt(len(x))": "K >= 1; N != 0",
    "return sorted([x, x], key=lambda v: v[3])": "N >= 4",
    "return x[np.random.randint(0, len(x), 3)], x[np.random.choice(len(x), 2)]": "N >= 1",
    "return np.take_along_axis(a, a.argsort(1), 1), a.take(a.argmax(1), axis=1)": "M >= 1",
    "return a[np.arange(len(a)), a.argmax(1)], a[a.sum(1).argsort()[::-1]]": "M >= 1",
}


def checked(source):
    lines = [line.removeprefix(" " * 8) for line in source.strip("\n").rstrip().splitlines()]
    if head := re.search(r"def f\((.*?)\)", source):
        names = head[1].split(", ")
    else:
        names = [name for name in ARGUMENTS if re.search(rf"(?<![\w.]){name}\b", source)]
        lines = [f"def f({', '.join(names)}):", *(f"    {line}" for line in lines)]
    source, arguments = HEAD + "\n".join(lines), [ARGUMENTS[name] for name in names]
    return check_everywhere(source, *arguments, values=(0, 1, 4))


def is_exact(t):
    sizes = getattr(t, "shape", ())
    names = {name for size in sizes or () if isinstance(size, Dim) for name in size.symbols}
    parts = getattr(t, "elements", None) or ()
    is_known = not re.search(r"Unknown|Any|Number|\?", str(t)) and sizes is not None
    return is_known and names <= set("NMK") and all(map(is_exact, parts))


@pytest.mark.parametrize("source", EXACT.values(), ids=EXACT)
def test_it_is_exact(source):
    result = checked(source)
    assert is_exact(result.result), result.result
    assert not result.unknown


@pytest.mark.parametrize("source", SOUND.values(), ids=SOUND)
def test_it_is_sound(source):
    assert checked(source)


@pytest.mark.parametrize(("source", "conditions"), NEEDS.items())
def test_it_finds_where_a_run_fails(source, conditions):
    sizes = checked(source).sizes
    assert ("; ".join(map(str, sizes.conditions)), sizes.complete) == (conditions, True)


@pytest.mark.parametrize(
    ("store", "is_complete"),
    [
        ("p[:] = len(y)", False),
        ("p.reshape(-1)[:] += len(y)", False),
        ("p.sort(); p[:] = p[::-1]", True),
        ("q = p.copy(); q[:] = len(y)", True),
        ("q = np.zeros(3, int); q[0] = len(y)", True),
        ("order = x.argsort(); order += len(y)", True),
        ("y[:] = len(y)", True),
    ],
)
def test_the_callers_index_is_trusted_until_a_store_may_reach_it(store, is_complete):
    program = Program(f"def f(x, y, p): {store}; return x[p]")
    assert program.infer(*map(ARGUMENTS.get, "xyp")).sizes.complete == is_complete


def test_a_progress_bar_gives_what_it_is_given():
    pytest.importorskip("tqdm")
    result = checked("""
        from tqdm import tqdm, trange
        def f(x, y, k):
            for i, _ in enumerate(tqdm(x, disable=True)): y[i] = 0
            for i in trange(k, disable=True): x[i] = 0
            return tqdm(total=k, disable=True), tqdm(k, disable=True)
    """)
    assert (list(map(str, result.sizes.conditions)), result.sizes.complete) == (
        ["N <= M", "K <= N"],
        True,
    )


def test_an_ordered_dict_has_its_own_methods():
    assert checked("""
        import collections
        LAYERS = collections.OrderedDict(u=1, w=2)
        def f(x): LAYERS.move_to_end("u"); return x[: list(LAYERS.values())[0]]
    """)


def test_an_array_has_the_attributes_that_numpys_has():
    for name in {*dir(np.ndarray), *ops.numpy.names, "garbage"}:
        program = Program(f"def f(x): return x if hasattr(x, {name!r}) else None")
        is_missing = program.infer(ARGUMENTS["a"]).result is type_of(None)
        assert is_missing != hasattr(np.ndarray, name), name


@pytest.mark.parametrize(
    "same",
    ["x.real", "x.conj()", "np.array(x, copy=False)", "np.diff(x, 0)", "np.atleast_1d(x)"],
)
def test_the_same_array_under_another_name_gets_no_new_shape(same):
    program = Program(f"def f(x): z = {same}; z.shape = -1, 1; return x")
    assert program.function(np.ones(2, "f4")).shape == (2, 1)
    with pytest.raises(UnsupportedTypeError, match="another name"):
        program.infer(ARGUMENTS["x"])


def test_an_array_of_a_range_has_its_length_whatever_it_holds():
    result = checked("return np.array(range(k)) + 1").result
    assert result.shape == (Dim("K"),)


def test_no_hook_of_the_callers_is_run():
    program = Program("""
        import typing
        RUN = []
        def hook(self, *_):
            RUN.append(1)
            return 1
        class Spy:
            __hash__ = __eq__ = __repr__ = __format__ = __len__ = __getattr__ = hook
            __class__ = property(hook)
            def __call__(self, x, pair, *others):
                return x * pair.u, f"{pair}", pair in [pair], pair[0]
        class Slots(Spy):
            __slots__ = ()
            __getattribute__ = hook
        class Pair(typing.NamedTuple):
            u: int
            __hash__ = __eq__ = __repr__ = __iter__ = __getitem__ = hook
        f, others = Spy(), (Pair(2), [Slots()], Spy())
    """)
    result = program.infer(ARGUMENTS["x"], *program.globals["others"])
    assert (result.result.elements[0], program.globals["RUN"]) == (ARGUMENTS["x"], [])


def test_a_library_that_extends_numpy_is_numpy():
    program = Program("def f(x): return np.mine(x), np.split(x, 1)")
    mine = ops.numpy.extend("mine", {"mine": lambda x, *, sizes: x})
    x = Tensor(float32, (3,))
    first, parts = program.infer(x, library=mine).result.elements
    assert (first, parts) == (x, List([x]))


def test_a_named_argument_reaches_a_wrapper_by_name():
    program = Program("""
        import functools
        def logged(g): return functools.wraps(g)(lambda x, **options: g(x, **options))
        @logged
        def f(x, k=2): return x.reshape(-1, k)
    """)
    real = program.function(np.zeros(8, "float32"), k=4)
    assert program.infer(Tensor(float32, (8,)), named={"k": 4}).result is type_of(real)


def test_an_annotated_argument_reaches_a_wrapper_by_position():
    program = Program("""
        import functools
        def logged(g): return functools.wraps(g)(lambda *args: g(*args))
        @logged
        def f(x: "Tensor[f32,(3)]"): return x * 2
    """)
    assert program.infer().result is type_of(program.function(np.zeros(3, "float32")))
