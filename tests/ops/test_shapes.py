"""Each function on symbolic shapes, against the real one at sizes from 0 to 4."""

import functools
import itertools
import random
import re

import typeir as ti
from tests.ops.peers import agree, efforts, namespace, theirs
from typeir import Dim, Tensor, ops, substitute
from typeir.ops._arguments import mapped
from typeir.ops._declaration import NUMPY
from typeir.ops._samples import Sampler
from typeir.shapes import Sizes


def fixed(arguments, values):
    def fix(x):
        if isinstance(x, slice):
            return slice(*map(fix, (x.start, x.stop, x.step)))
        return substitute(x, values) if isinstance(x, Dim | Tensor) else x

    return mapped(arguments, fix)


def symbolic_calls(library, count):
    """Go round the functions. Most elementwise ones share their shape rule, so few are tried."""
    rng = random.Random(0)
    names = sorted({name for name in library.names if name == NUMPY[name].keys[0]})
    names = [name for name in names if "UFUNC" not in NUMPY[name].keys or rng.random() < 0.1]
    sampler = Sampler(library, rng.choice)
    sampler.sizes = Dim("N"), Dim("M"), Dim("N"), Dim("M"), 2, 3, 1
    for name in itertools.islice(itertools.cycle(rng.sample(names, len(names))), count):
        tries = (sampler.valid(name, Sizes()) for _ in range(30))
        if found := next(filter(None, tries), None):
            yield name, (found.args, found.kwargs)


def disagreements(system, count):
    library = ops.LIBRARIES[system]
    with namespace(system) as xp:
        for name, (args, kwargs) in symbolic_calls(library, count):
            sizes = Sizes()
            result = library.infer(name, *args, sizes=sizes, **kwargs)
            names = sorted({*re.findall("'([NM])'", str((args, kwargs)))})
            for numbers in itertools.product(range(5), repeat=len(names)):
                values = dict(zip(names, numbers, strict=True))
                is_right = functools.partial(fits, result, values, sizes)
                real = theirs(xp, name, *fixed((args, kwargs), values), trace_if=is_right)
                if not is_right(real):
                    yield name, args, kwargs, values, result, *map(str, sizes.conditions), real
                    break


def fits(result, values, sizes, real):
    """Whether a run failed as the conditions say, or else has the type, within its bounds."""
    if not all(condition.holds(values) for condition in sizes.conditions):
        return real is None
    expected, known = substitute(result, values), sizes.copy()
    if agree(expected, real) or real is None:
        return real is not None
    try:
        for name, value in values.items():
            known.require(name, "==", value)
        for name, size in ti.inference.unify(expected, real).items():
            known.require(name, "==", size)
    except ti.InferenceError:
        return False
    return True


@efforts(60, 900, 2500, jax=30)
def test_the_conditions_hold_exactly_when_the_real_function_runs(system, count):
    assert list(disagreements(system, count)) == []
