"""Python's built-ins, containers and operators, and NumPy's helpers, against real runs."""

import pytest

from tests.passes.python.test_semantics import checked, is_exact

# Each is known exactly. It becomes a size, so a wrong value shows as a wrong shape.
INTEGERS = """
    int(float(k)); int(float("2")); round(2.6); round(k); round(k / 1); max([], default=2);
    sorted([3, 1, 2])[0]; len(list(zip(x, m, strict=True))); len(list(itertools.product(x, y)));
    getattr(a, "ndim"); hasattr(types.SimpleNamespace(n=1), "n");
    callable(len); callable(k); type(k) is int;
    type((k,)) is tuple; isinstance(x, np.ndarray); isinstance(k, (float, int));
    isinstance([x], tuple); isinstance(x.sum(), np.ndarray); isinstance(True, int);
    len([x] + [y]); len((x,) * k); [1] == (1,); [1] < [2]; a.shape == (len(x), len(y));
    len({"a": x} | {"b": y}); x.dtype == np.float32; x.dtype != p.dtype;
    2 in (1, 2); "a" in {"a": x}; "b" in {"a": x}; [1, 2, 1].count(1); [1, 2].index(2);
    len([x, y].copy()); {"a": k}.get("a"); {"a": k}.get("b", 2); len(([x] * k)[1:]); k == None;
    np.issubdtype(x.dtype, np.floating); np.isdtype(p.dtype, ("bool", "real floating"));
    np.isscalar(k); np.isscalar(x); np.iscomplexobj(x); np.isrealobj(x);
    len(list(np.ndindex(a.shape))); len(list(np.ndindex(2, k))); int(k > 1); k << 1; k >> 1;
    k & 3; k**2; int(-(k / 2) * -2); int((k / 2) * (4 / 1))
"""
# Each has an exact type.
ARRAYS = """
    round(x.sum(), 1); copy.copy(x); copy.deepcopy((x, [a])); copy.deepcopy({"a": x})["a"];
    copy.copy(types.SimpleNamespace(v=x)).v; np.mgrid[:k, 0:4:2]; np.mgrid[1:k]; np.r_[x, y];
    np.c_[x, p]; np.random.permutation(x); np.random.default_rng().integers(3); a.transpose();
    a.flatten(); np.lib.stride_tricks.as_strided(x, (0, 2), (4, 4));
    np.random.choice(3, 2, p=np.ones(3) / 3); [t for t in (x if k else x.copy())][:0]
"""
# Nothing is claimed that a run contradicts.
VAGUE = """
    round(k / 3); round(k / 3, 1); float(x.sum()); getattr(x, "mine", 1); hasattr(x, "shape");
    isinstance(x.sum(), float); "%d" % k; "a" + "b"; [k] < [2]; k in [1, len(x)]; [k].count(1);
    {"a": 1} == {"a": k}; {k: x}.get(1); np.mgrid[0:1:0.5]; np.r_[x, 1]; (k - 2) ** 0.5;
    np.random.choice(x, 1, replace=False); np.random.dirichlet([1, 1]); x.tolist();
    [x, y][int(x.sum() > 0)]; x.dtype.metadata; [*([x] if k > 1 else (y, y))];
    np.iscomplexobj(x.tolist()); np.zeros(int(a.shape != (1, 4)));
    np.zeros(getattr(types.SimpleNamespace(), "n", 3)); callable(types.SimpleNamespace());
    np.zeros(int(isinstance([k], typing.Sequence))); np.zeros(int(isinstance({1}, set)));
    np.zeros(int(isinstance(zip(x), zip))); np.zeros(int(type(p.sum()) == int));
    np.zeros(int(type(k) == np.int64))
"""
STATEMENTS = [
    "r = [x]; r.extend([y, a]); r[0] = m; del r[1]; return r",
    "r = [x]; r += [y]; r *= 2; return r",
    "r = [x] * (k + 1); r[0] = x.copy(); return r[-1]",
    "r = {'a': x, 'b': y}; del r['a']; z = 1; del z; return [*r.values()]",
    "z, w = (x, 1) if k > 1 else [x, 2]; return z",
    "x.fill(0); x.sort(); np.random.shuffle(x); return x",
    """
    class Rows:
        def __init__(self, v): self.v = v
        def __len__(self): return len(self.v)
        def __iter__(self): return iter([self.v, self.v])
        def __setitem__(self, key, v): self.v = v
        def __contains__(self, key): return key == 1
        def __bool__(self): return True
    rows = Rows(x); rows[0] = y
    return np.zeros(len(rows) + (1 in rows)), [v for v in rows], x if rows else a
    """.replace("\n    ", "\n"),
]


def each(text):
    return [item.strip() for item in text.split(";")]


@pytest.mark.parametrize(
    "body",
    [
        *(f"return np.zeros(int({text}))" for text in each(INTEGERS)),
        *(f"import copy; return {text}" for text in each(ARRAYS)),
        *STATEMENTS,
    ],
)
def test_it_is_exact(body):
    result = checked(body)
    assert is_exact(result.result), result.result


@pytest.mark.parametrize("text", each(VAGUE))
def test_it_is_sound(text):
    assert checked(f"return {text}")


@pytest.mark.parametrize(
    "body",
    [
        "x.garbage",
        "np.iinfo(np.float32)",
        "np.finfo(p.dtype)",
        "return [*x.sum()]",
        "return [*k]",
        "(x, y)[0] = 1",
        "return [x] - [y]",
        "[x] < (y,)",
    ],
)
def test_what_no_run_gets_through_is_refused(body):
    assert checked(body) is None
