"""One array API function, typed under each library, against a run in that system."""

import importlib

import pytest

from typeir import Tensor, float32, ops, substitute, type_of, uint8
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
