"""Calls as people write them, which the sampler does not draw, against the real systems."""

import math

import pytest

import typeir as ti
from tests.ops.peers import agree, namespace, ours, theirs

# `f(2, 3)` is an array of float32 of that shape, `i` of int64, and `i8` of int8.
EVERYWHERE = """
    asarray([[1, 2.0], [3, 4]]); asarray([True, 1]); asarray([nan], dtype=int8);
    full((2,), nan, dtype=int8); full((2,), fill_value=1.0); arange(5, step=2); arange(1, 5, None);
    linspace(0, 1, num=5); permute_dims(f(2, 3), axes=(1, 0)); zeros((2,), int8);
    sort(f(2, 3), 0); getitem(f(3, 4), [0, 1]); getitem(f(3, 4), np.int64(1));
    linalg.vector_norm(f(3), ord=np.int64(2)); sum(f(2, 3), axis=np.int64(0))
"""
LIKE_NUMPY = """
    mean(f(2, 3), 0, None, None, True); var(f(2, 3), 0, None, None, 1); max(f(2, 3), 0, None, True);
    sum(f(2), out=None); transpose(f(2, 3), axes=None); reshape(f(2, 3), (3, 2), "F");
    ravel(f(2, 3), order="C"); concatenate([f(2), i(2)], dtype=int8); array([f(), 1.0]);
    linspace(0, 1, 5, False, True, int8); linspace(0, 1, 1, retstep=True); take(f(3), []);
    take(f(3), i(2), mode="clip"); take(f(3), 5, mode="wrap"); take(f(3), 0, mode="raise");
    isin(f(3), f(2), assume_unique=True); pad(f(3), 1, "mean"); clip(f(2), None, 1);
    pad(f(3), 1, constant_values=(1, 2)); pad(f(3, 2), np.array([[1, 2], [0, 0]]));
    split(f(4), np.array([1, 3])); repeat(f(2), np.array([1, 2])); linalg.qr(f(3, 2), mode="r");
    add.reduce(i8(3), dtype=int8, initial=0); setitem(f(3), slice(None), [1, 2, 3]);
    getitem(f(3, 4), np.array([0, 1])); arange(i8()); gradient(i8(3), 0.5); gradient(f(3), 2);
    gradient(f(3), i8(3)); gradient(f(3), f(4)); gradient(f(3, 4), 2, f(4));
    gradient(f(3), f(3, 1)); gradient(f(3, 3), f(3)); pad(f(3), 1, "median");
    pad(f(0), 0, "maximum"); take(f(0, 0), i(1), 0, mode="clip"); unique(f(0), size=1);
    take(f(3), i(2), mode="fill"); quantile(i8(3), 0.5, method="closest_observation");
    nonzero(f(2, 3), size=4); where(f(3), size=2, fill_value=0); unique(f(3), size=5);
    rot90(f(2, 3)); rot90(f(2, 3, 4), -2, (2, 0)); rot90(f(2, 3), 1, (0, -2)); rot90(f(3));
    dstack([f(), i8(1)]); dstack([f(2, 3), f(2, 3, 4)]); dstack([f(2), f(2, 1)]);
    bincount(i(3), length=2); linalg.pinv(f(2, 2), hermitian=True);
    linalg.svd(f(2, 3), hermitian=True); std(i(3), dtype=int8); std(i(3, 2), 0, int8)
"""
ONLY = {
    "bools": "var(np.ones(2, bool), dtype=bool_); var(i(2), dtype=bool_)",
    "means": "nanmean(i(3), dtype=int8); nanmean(f(3), dtype=int8); nanvar(i(3, 2), 0, int8)",
    "jax": "gradient(1, 1, 0.5); fft.rfftn(np.float16(1)); fft.rfft(np.ones(2, 'float16'));"
    "nonzero(f(2, 3), size=4, fill_value=(0, 1)); nanmedian(f(0, 0), 0); nanmedian(f(0, 2), 0);"
    "median(f(0, 0), 0); nanmedian(f(0, 0));"
    "add.accumulate(1); fft.rfftn(i8()); fft.irfftn(f()); full_like(1, 1j); unique(1j)",
    "numpy": 'arange(True); arange(np.float32(3)); histogram(f(3), "auto"); setitem(i(3), 0, nan)',
    "torch": "arange(True); arange(i8()); setitem(i(3), 0, nan); add(f(2), 2**70)",
    "array_api": "arange(True); asarray([[1, 2.0]]); asarray([True, 1]); take(f(3), [])",
}
CALLS = {
    "numpy": [EVERYWHERE, LIKE_NUMPY, ONLY["numpy"], ONLY["bools"], ONLY["means"]],
    "torch": [EVERYWHERE, ONLY["torch"]],
    "array_api": [ONLY["array_api"]],
    "jax": [EVERYWHERE, LIKE_NUMPY, ONLY["jax"]],
}


def read(text):
    def array(t):
        return lambda *shape: ti.Tensor(t, shape)

    scope = {"f": array(ti.float32), "i": array(ti.int64), "i8": array(ti.int8), "int8": ti.int8}
    scope |= {"np": pytest.importorskip("numpy"), "nan": math.nan, "given": lambda *a, **k: (a, k)}
    scope["bool_"] = ti.bool_
    name, _, rest = text.strip().partition("(")
    return name, *eval(f"given({rest}", scope)


@pytest.mark.parametrize("system", CALLS)
def test_a_written_call_agrees_with_the_real_one(system):
    wrong = []
    with namespace(system) as xp:
        for text in ";".join(CALLS[system]).split(";"):
            expected = ours(system, *read(text))
            real = theirs(xp, *read(text), trace_if=lambda traced: traced)
            if not agree(expected, real):
                wrong.append((text, expected, real))
    assert wrong == []


@pytest.mark.parametrize("name", ["linalg.det", "linalg.slogdet"])
def test_jax_has_determinants_of_16_bits_only_for_the_smallest_matrices(name):
    with namespace("jax") as xp:
        for size in range(5):  # Only a run shows that a kernel is missing.
            args = (ti.Tensor(ti.float16, (size, size)),)
            assert ours("jax", name, args, {}) is theirs(xp, name, args, {})
