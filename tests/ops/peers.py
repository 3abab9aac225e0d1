"""The real systems, and what they make of a call."""

import contextlib
import re
import warnings

import pytest

import typeir as ti
from typeir import Tensor, ops
from typeir.ops import _running
from typeir.ops._arguments import by_kind, mapped

MODULES = {
    "numpy": "numpy",
    "array_api": "array_api_strict",
    "torch": "torch",
    "jax": "jax.numpy",
    "jax32": "jax.numpy",
}
SKIPPED = object()


def efforts(default, large, everything, *, jax=1):
    """Parametrize a test over the libraries and `count`. JAX's samples are `jax` times smaller."""
    levels = [(default, ()), (large, pytest.mark.large), (everything, pytest.mark.exhaustive)]
    cases = []
    for name in MODULES:
        for count, marks in levels:
            is_slow = name.startswith("jax") and count < everything
            cases.append(pytest.param(name, count // jax if is_slow else count, marks=marks))
    return pytest.mark.parametrize(("system", "count"), cases)


@contextlib.contextmanager
def namespace(system):
    xp = pytest.importorskip(MODULES[system])
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if system.startswith("jax"):
            jax = pytest.importorskip("jax")
            jax.config.update("jax_disable_most_optimizations", True)  # It compiles each call.
            stack.callback(jax.config.update, "jax_disable_most_optimizations", False)
            stack.enter_context(jax.enable_x64(system == "jax"))
            stack.callback(jax.clear_caches)
        yield xp


def ours(system, name, args, kwargs, sizes=None):
    try:
        return ops.LIBRARIES[system].infer(name, *args, sizes=sizes, **kwargs)
    except ti.TypeIRError:
        return None


def theirs(xp, name, args, kwargs, *, trace_if=None):
    """Return the type of the real result, None if it is refused, or `SKIPPED` for a missing kernel.

    In JAX, tracing is twenty times faster than running, and misses only what fails to compile.
    The traced type is given if `trace_if` is true of it.
    """
    if trace_if and xp.__name__ == "jax.numpy":
        traced = None
        with contextlib.suppress(Exception):
            traced = _running.type_in(xp, _traced(xp, name, args, kwargs))
        if trace_if(traced):
            return traced
    try:
        return _running.type_in(xp, _running.run(xp, name, args, kwargs))
    except Exception as error:
        is_rare = re.search(r"not implemented for .*(UInt(16|32|64)|ComplexHalf)", str(error))
        return SKIPPED if is_rare else None


def _traced(xp, name, args, kwargs):
    jax, arrays = pytest.importorskip("jax"), []

    def placed(kind, x):
        if not isinstance(x, Tensor) or not x.shape:  # JAX reads the value of some of rank 0.
            return _running.real_value(xp, kind, x)
        dtype = jax.dtypes.canonicalize_dtype(ops.jax.rules.concrete(x.element).name)
        arrays.append(jax.ShapeDtypeStruct(x.shape, dtype, weak_type=x.element.weak))
        return range(len(arrays))

    def call(*tracers):
        given, named = mapped(arguments, lambda x: tracers[x[-1]] if type(x) is range else x)
        return _running.looked_up(xp, name)(*given, **named)

    arguments = by_kind(name, args, kwargs, placed)
    try:
        return jax.eval_shape(call, *arrays)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError):  # It needs values.
        return _running.run(xp, name, args, kwargs)


def agree(expected, real):
    """Whether a real result has the expected type, in which a size or the element may be open."""
    if real is SKIPPED or expected is real:
        return True
    return None not in (expected, real) and ti.inference.is_subtype(real, expected)
