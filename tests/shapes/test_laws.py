"""The two laws, against NumPy and against Python's own `for` and `if`, at sizes from 0."""

import itertools
from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from tests.shapes import programs
from typeir import Dim, InferenceError
from typeir.shapes import Sizes

WORLDS = [
    dict(zip(programs.NAMES, v, strict=True)) for v in itertools.product([0, 1, 2, 3, 5], repeat=3)
]


def meets(sizes, world):
    try:
        sizes.check(world)
    except InferenceError:
        return False
    return True


def check_both_laws(type_it, run_it):
    """Return whether the conditions are complete, or None if the program is refused."""
    sizes, runs = Sizes(), []
    for world in WORLDS:
        try:
            runs.append(run_it(programs.REAL | world))
        except (ValueError, IndexError, TypeError):
            runs.append(None)
    try:
        ours = type_it(programs.typed(sizes), sizes)
    except InferenceError:
        assert runs == [None] * len(WORLDS)
        return None
    decidable = [c for c in sizes.conditions if c.symbols <= set(programs.NAMES)]
    for world, real in zip(WORLDS, runs, strict=True):
        is_met = all(c.holds(world) for c in decidable)
        if real is None:
            assert not (is_met and sizes.complete), (world, sizes)
            continue
        assert is_met, (world, sizes)
        sizes.check(world)
        for size, value in zip(itertools.chain(*ours), itertools.chain(*real), strict=True):
            is_formula = isinstance(size, Dim) and size.symbols <= world.keys()
            assert (
                size.evaluate(world) == value
                if is_formula
                else type(size) is not int or size == value
            )
    if any(run is not None for run in runs):
        assert meets(sizes, sizes.example())
    return sizes.complete


def straight_line(seed):
    random, lines = Random(seed), []
    for _ in range(random.randint(1, 6)):
        for _ in range(4):  # Most random calls are refused for their ranks, which shows little.
            lines.append(programs.call(random, [f"v{n}" for n in range(len(lines))]))
            try:
                evaluate(lines, programs.typed(Sizes()))
                break
            except InferenceError:
                if random.random() < 0.05:
                    return lines
                lines.pop()
    return lines


def evaluate(lines, scope):
    for n, line in enumerate(lines):
        scope[f"v{n}"] = eval(line, scope)
    return [getattr(scope[f"v{n}"], "shape", scope[f"v{n}"]) for n in range(len(lines))]


def check_straight_line(seed):
    lines = straight_line(seed)
    print(*lines, sep="\n")
    return check_both_laws(lambda scope, _: evaluate(lines, scope), lambda s: evaluate(lines, s))


def check_nest(seed):
    nest = programs.nest(Random(seed))
    print(nest)
    return check_both_laws(
        lambda scope, sizes: programs.type_nest(nest, scope, sizes) or [],
        lambda scope: programs.run_nest(nest, scope) or [],
    )


@pytest.mark.parametrize("check", [check_straight_line, check_nest])
@settings(max_examples=40)
@given(seed=st.integers(0))
def test_sizes_meet_complete_conditions_exactly_when_the_program_runs(check, seed):
    check(seed)


@pytest.mark.large
@pytest.mark.parametrize("check", [check_straight_line, check_nest])
def test_nearly_all_conditions_are_complete(check):
    results = [result for result in map(check, range(400)) if result is not None]
    assert len(results) > 250
    assert sum(results) >= 0.95 * len(results)
