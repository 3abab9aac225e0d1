"""Each construct that the pass takes, against real runs."""

import copy

import numpy as np
import pytest

from tests.passes.python.running import Program, check_everywhere
from typeir import Dim, Tensor, bool_, float32, int64, parse, weak_float, weak_int

N, M, K = map(Dim, "NMK")
ARGUMENTS = {
    "x": Tensor(float32, (N,)),
    "y": Tensor(float32, (M,)),
    "a": Tensor(float32, (N, M)),
    "b": Tensor(float32, (M, M)),
    "m": Tensor(bool_, (N,)),
    "p": Tensor(int64, (N,)),
    "k": K,
}

# The parameters, the body, the result, and the conditions; None if they are not complete.
CASES = {
    "a triangle": (
        "b",
        """
        for i in range(len(b)):
            for j in range(i):
                b[i, j] -= b[i, :j] @ b[:j, j]
        return b
        """,
        "f32,(M,M)",
        "",
    ),
    "an index that runs over another array": (
        "x, y",
        """
        for i in range(len(x)):
            x[i] = y[i]
        return x
        """,
        "f32,(N)",
        "N <= M",
    ),
    "an array that grows": (
        "x, y, k",
        """
        for _ in range(k):
            x = np.concatenate([x, y])
        return x
        """,
        "f32,(K*M+N)",
        "",
    ),
    "arrays that shrink together": (
        "x, k",
        """
        z = x * 2
        for _ in range(k):
            keep = x > z
            x, z = x[keep], z[keep]
        return (x + z).sum()
        """,
        "f32,()",
        "",
    ),
    "counters in a nest": (
        "x, k",
        """
        count = 0
        for i in range(k):
            for j in range(len(x)):
                count += 2
        return np.zeros(count)
        """,
        "f64,(2*K*N)",
        "",
    ),
    "the last value of an index": (
        "x, k",
        """
        i = 0
        for i in range(k + 1):
            pass
        return x[:1] * np.ones((i, 1))[:, :1].sum()
        """,
        "f64,(min(N,1))",
        "",
    ),
    "a list that grows": (
        "a",
        """
        rows = [np.ones(a.shape[1], a.dtype)]
        for row in a:
            rows.append(row * 2)
        return np.stack(rows)
        """,
        "f32,(N+1,M)",
        "",
    ),
    "a comprehension": (
        "a, k",
        "return np.concatenate([a[:, :1] * i for i in range(k + 1)], axis=1)",
        "f32,(N,(K+1)*min(M,1))",
        "",
    ),
    "a sum that starts from a number": (
        "a",
        "return sum(row * 2 for row in a) + np.zeros(a.shape[1], np.float32)",
        "f32,(M)",
        "",
    ),
    "an early return": (
        "x, y",
        """
        if len(x) == 0:
            return y[:0]
        return x[:0] + x.max() + y[len(x)]
        """,
        "f32,(0)",
        "if N != 0: N < M",
    ),
    "a guard that raises": (
        "x, y",
        """
        if x.shape != y.shape or len(x) % 2:
            raise ValueError("no")
        assert 2 <= len(y) < 5
        return x + y
        """,
        "f32,(N)",
        "N%2 == 0; N == M; N <= 4; N >= 2",
    ),
    "a branch that picks the lesser": (
        "x, y",
        "return np.zeros(len(x) if len(x) < len(y) else len(y))",
        "f64,(min(N,M))",
        "",
    ),
    "a branch on data whose arms need the same": (
        "x, y",
        "return x @ y if x.sum() > 0 else y @ x",
        "f32,()",
        "N == M",
    ),
    "a branch on data whose arms differ": (
        "x, y",
        "return x @ y if x.sum() > 0 else y.sum()",
        "f32,()",
        None,
    ),
    "a loop that breaks": (
        "x, y, k",
        """
        for i in range(k):
            if x.sum() > i:
                break
            x = x + 1
        else:
            x = x * 2
        return x
        """,
        "f32,(N)",
        "",
    ),
    "a while loop": (
        "x",
        """
        i, total = 0, np.float32(0)
        while i < len(x):
            total += x[i]
            i += 1
        while True:
            x = x / 2
            if not np.abs(x).sum() > 1:
                return x * total
        """,
        "f32,(N)",
        "",
    ),
    "a list that is changed through another name": (
        "x, y, k",
        """
        first, second = [x], [x]
        chosen = first if k > 1 else second
        chosen.append(y)
        lengths = np.zeros((len(first), len(second), len(chosen)))
        return lengths.sum() * first[-1].sum()
        """,
        "f64,()",
        "",
    ),
    "an exact ratio": (
        "x, k",
        "n = len(x); return np.zeros((int((n + 1) / 2 + 1), int(np.ceil(n / (k + 1))), n // 2))",
        "f64,((N+3)//2,(N+K)//(K+1),N//2)",
        "",
    ),
    "a product of a shape": ("a", "return a.reshape(np.prod(a.shape))", "f32,(M*N)", ""),
    "one mask used twice": (
        "a, x, m",
        """
        x[m] = a[m].sum(1) + np.ones(m.sum())
        return (x[x > 0] * a[x > 0].T).sum()
        """,
        "f32,()",
        "",
    ),
    "a mask that is changed through a view": (
        "x, m",
        """
        before = x[m]
        m[:1][:] = True
        return before @ x[m]
        """,
        "f32,()",
        None,
    ),
    "equal slices by the same data": (
        "x, a, p",
        "return x[p[0]:p[-1]] @ a[p[0]:p[-1]]",
        "f32,(M)",
        "N >= 1",
    ),
    "a table by a range": (
        "b, x",
        "return b[range(len(x))] + b[np.arange(len(x))]",
        "f32,(N,M)",
        "N <= M",
    ),
    "a scalar is rebound, and an array updated": (
        "x",
        """
        scalar, array = x.sum(), np.asarray(x.sum())
        scalar *= np.float64(2)
        array *= np.float64(2)
        return np.zeros(1, scalar.dtype).real * np.zeros((1, 1), array.dtype)[0]
        """,
        "f64,(1)",
        "",
    ),
    "out and a new shape": (
        "a",
        """
        c = a.copy()
        d = np.multiply(c, 2.0, c)
        c.shape = a.size
        return np.add(d, 1, out=np.empty(c.shape))
        """,
        "f64,(M*N)",
        "",
    ),
    "closures, lambdas and unpacking": (
        "a",
        """
        calls = 0
        def twice(g, *args, **kwargs):
            nonlocal calls
            calls += 1
            return g(g(*args, **kwargs), **kwargs)
        rows, *rest = a.shape
        options = {**dict(axis=0)}
        c = twice(lambda v, axis=1: np.concatenate((v, v), axis), a, **options)
        return c[:, :, None] * np.ones(calls + len(rest), a.dtype)
        """,
        "f32,(4*N,M,2)",
        "",
    ),
    "zip, enumerate, map, min and math": (
        "x, y",
        """
        import math
        sizes = dict(zip("xy", map(len, (x, y))))
        for i, (p, q) in enumerate(zip(x, reversed(y))):
            x[i] = y[i] = max(p, q) * math.sqrt(abs(i))
        return np.zeros((min(sizes.values()), math.ceil(sizes["x"] / 4), *[1] * 2))
        """,
        "f64,(min(N,M),(N+3)//4,1,1)",
        "",
    ),
    "a value that may be None": (
        "a",
        """
        best = None
        for row in a:
            best = row if best is None else np.maximum(best, row)
        return a.sum(0) if best is None else best
        """,
        "f32,(M)",
        "",
    ),
}


@pytest.mark.parametrize(("names", "body", "result", "conditions"), CASES.values(), ids=CASES)
def test_a_program(names, body, result, conditions):
    body = body if "\n" in body else f"\n        {body}"
    arguments = [ARGUMENTS[name] for name in names.split(", ")]
    found = check_everywhere(f"def f({names}):{body}", *arguments)
    assert (found.result, found.unknown) == (parse(f"Tensor[{result}]"), ())
    assert found.sizes.complete == (conditions is not None), found.sizes.gaps
    if conditions is not None:
        assert "; ".join(map(str, found.sizes.conditions)) == conditions


NETWORK = """
import dataclasses, functools, typing

@dataclasses.dataclass
class Config:
    width: int = 4
    layers: list = dataclasses.field(default_factory=list)

class Pair(typing.NamedTuple):
    value: object
    count: int = 1

class Layer:
    made = 0
    def __init__(self):
        Layer.made += 1
    def __call__(self, x):
        self.last = x
        return self.forward(x)

class Dense(Layer):
    def __init__(self, n, m):
        super().__init__()
        self.w = np.random.randn(n, m).astype(np.float32)
    @property
    def width(self):
        return self.w.shape[1]
    @staticmethod
    @functools.lru_cache
    def gain(n):
        return 1 / n
    def forward(self, x):
        return x @ self.w * self.gain(self.width)

LOG = []

def f(a):
    config = Config(width=3)
    for n in range(100):
        config.layers.append(Dense(config.width if n else a.shape[1], config.width))
    for layer in config.layers[:2]:
        a = layer(a)
    LOG.append(a)
    pair = Pair(config.layers[0].last)
    return a, pair.value, np.zeros((Layer.made > 0) + pair.count)
"""


def test_classes():
    result = check_everywhere(NETWORK, ARGUMENTS["a"], values=(0, 2))
    assert result.result is parse("Tuple[Tensor[f32,(N,3)],Tensor[f32,(N,M)],Tensor[f64,(2)]]")


def test_nothing_of_the_callers_is_changed_or_run(tmp_path, capsys):
    program = Program(f"""
        import numpy.random
        from numpy import save as keep
        STATE = {{"calls": 0}}
        class Holder: ...
        def f(x, items, holder):
            global STATE
            STATE["calls"] += 1
            items.append(x)
            x[:] = holder.value = 7
            STATE = None
            print("hello")
            with open({str(tmp_path / "a")!r}, "w") as file:
                file.write("a")
            keep({str(tmp_path / "b")!r}, x)
            return np.zeros((10**6, 10**6)), numpy.random.rand(2, len(items))
    """)
    x, items, holder = np.zeros(2), [1], program.globals["Holder"]()
    state = copy.deepcopy(np.random.get_state())
    result = program.infer(x, items, holder)
    assert result.result is parse("Tuple[Tensor[f64,(1000000,1000000)],Tensor[f64,(2,2)]]")
    assert (x.tolist(), items, vars(holder)) == ([0, 0], [1], {})
    assert (program.globals["STATE"], capsys.readouterr().out) == ({"calls": 0}, "")
    assert (list(tmp_path.iterdir()), np.random.get_state()[2]) == ([], state[2])
    assert result.unknown == ("io.open", "numpy.save")


def test_an_unknown_function_may_change_what_it_is_given():
    result = Program("""
        import heapq
        def f(x):
            items = [1]
            heapq.heappush(items, 2)
            y = heapq.nlargest(1, x)
            return np.zeros(len(items)), y + 1, x * 2
    """).infer(ARGUMENTS["x"])
    assert str(result.result) == "Tuple[Tensor[Float64,(_1)],Unknown,Tensor[Float32,(N)]]"
    assert not result.sizes.complete


@pytest.mark.parametrize(
    "body",
    [
        "items.append(v); return np.zeros(len(items))",
        "kept.append(v); return np.zeros(len(kept))",
        "return v[v > 0]",
        "return np.zeros(int((v > 0).sum()))",
        "v[:] = -v; return v + 1",
        "return np.zeros(len(items) + len(kept))",
        "return v",
    ],
)
def test_a_second_call_on_the_same_types_may_differ(body):
    source = f"""
        kept = []
        def g(v, items):
            {body}
        def f(x):
            {"kept.clear()" * ("kept" in body)}
            items, z = [], 1 - x
            first = x[x > 0], z[z > 0]
            a = g(x, items)
            b = g(z, items)
            c = z[z > 0]
            {"kept.append(1)" * ("kept" in body)}
            d = g(z, items)
            return a, b, c, d
    """
    assert check_everywhere(source, ARGUMENTS["x"])


def test_a_repeated_call_lists_its_calls_again():
    source = "def g(v): return np.exp(v) * 2\ndef f(x): return g(g(g(x)))"
    result = check_everywhere(source, ARGUMENTS["x"])
    assert [call.name for call in result.calls] == ["exp", "multiply"] * 3


def test_what_each_argument_stands_for():
    result = Program("""
        import typing
        from typeir import Tensor, int8
        def f(x: "Tensor[f16,(B,4)]", n: int, scale: np.float32, p, q, w=np.ones(4, "i2"), *,
              flag: bool, z: typing.Annotated[np.ndarray, Tensor(int8, ("B",))]):
            return x * p * scale + w, np.zeros((n, n, q)), z if flag else -z
    """).infer(named={"p": weak_float, "q": weak_int})
    wanted = "Tuple[Tensor[Float32,(B,4)],Tensor[Float64,(_1,_1,_2)],Tensor[Int8,(B)]]"
    assert str(result.result) == wanted


def test_types_calls_and_widenings():
    program = Program("""
        def half(v):
            w = v[
                ::2]
            return w
        def f(x, y):
            scaled = half(x) / np.sqrt(64)
            kept = half(y) * 0.5
            return x @ y
    """)
    result, file = program.infer(ARGUMENTS["x"], ARGUMENTS["y"]), program.file
    assert {place: str(t) for place, t in result.types.items()} == {
        (file, 2, "w"): "Tensor[Float32,((N+1)//2)]",
        (file, 6, "scaled"): "Tensor[Float64,((N+1)//2)]",
        (file, 7, "kept"): "Tensor[Float32,((N+1)//2)]",
    }
    calls = [(call.name, call.origin.line) for call in result.calls]
    assert calls[:3] == [("getitem", 2), ("sqrt", 6), ("divide", 6)]
    assert [(c.origin, c.column, str(a), str(b)) for c, a, b in result.widenings] == [
        ((file, 6), 13, "Float32", "Float64")
    ]
    assert [(str(c), c.origin) for c in result.sizes.conditions] == [("N == M", (file, 8))]
