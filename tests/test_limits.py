"""At each limit everything works, and past it there is an error that names it."""

import copy
import itertools
import math
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import attrs
import pytest

import typeir as ti
from tests.limits import nested
from tests.user_types import Box
from typeir import Dim, List, Tensor, Tuple, TypeIRError, inference, int8, parse, pretty

WRAPPERS = {
    "tuple": lambda t: Tuple([t]),
    "function": lambda t: ti.Function([t], int8),
    "dictionary": lambda t: ti.Dictionary({"a": t}),
    "variable": lambda t: ti.TypeVar("T", [t, int8]),
    "user's": Box,
}


def refused(limit):
    return pytest.raises(TypeIRError, match=f"past the limit of {limit}")


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_depth(wrap):
    t = nested(wrap, 63, Tensor(int8, ["N"]))
    assert parse(str(t)) is parse(pretty(t)) is pickle.loads(pickle.dumps(t)) is t
    assert eval(repr(t), vars(ti) | {"Box": Box}) is t
    assert ti.substitute(t, {"N": 2}) is nested(wrap, 63, Tensor(int8, [2]))
    with refused("64 levels"):
        wrap(t)


@pytest.mark.large
def test_the_deepest_dim_in_the_deepest_type():
    dim = nested(lambda d: (d * Dim("M") + 1) // 2, 64, Dim("N"))
    t = nested(WRAPPERS["dictionary"], 63, Tensor(int8, [dim]))
    assert parse(str(t)) is parse(pretty(t)) is pickle.loads(pickle.dumps(t)) is t
    with refused("64 levels"):
        (dim * Dim("M")) // 2


@pytest.mark.parametrize(
    "text", ["List[" * 10**5, "Tensor[i8,(" + "(" * 10**5, "Box[" + "(" * 10**5]
)
def test_depth_in_text(text):
    with refused("64 levels"):
        parse(text)


def test_rank():
    assert parse(str(Tensor(int8, [1] * 64))).rank == 64
    for shape in ((1,) * 65, itertools.repeat(1)):
        with refused("64"):
            Tensor(int8, shape)
    with refused("64"):
        parse(f"Tensor[i8,({'1,' * 65})]")


def test_elements():
    assert parse("List[i8*1000000]") is List([int8] * 1_000_000)
    with refused("1,000,000 elements"):
        List(itertools.repeat(int8))
    with refused("1,000,000 elements"):
        parse("List[i8*999999999999]")
    with refused("4,000,000 elements"):
        parse(f"Tuple[{'List[i8*1000000],' * 5}]")


def test_dimension():
    assert parse(f"Tensor[i8,({2**63 - 1})]").size == 2**63 - 1
    with refused(r"2\*\*63 - 1"):
        Tensor(int8, (2**63,))
    with refused(r"2\*\*63 - 1"):
        Tensor(int8, (Dim("N") + 2**63,))
    with refused("8,192 bits"):
        parse(f"Tensor[i8,({'9' * 5000})]")


def test_terms():
    dim = math.prod(Dim(f"N{index}") + 1 for index in range(10))
    assert parse(str(Tensor(int8, [dim]))).size == dim
    with refused("1,024 terms"):
        dim + Dim("M")
    with refused("65,536 pairs"):
        dim * dim
    with refused("256 factors"):
        nested(lambda d: d * d, 9, Dim("N"))


def test_a_shared_type_costs_its_distinct_nodes():
    def doubled(size):
        return nested(lambda t: Tuple([t, List([t])]), 31, Tensor(int8, [size]))

    t = doubled("N")
    assert ti.substitute(t, {"N": 3}) is doubled(3)
    assert ti.storage_size(t) == 2**31 * Dim("N")
    assert pickle.loads(pickle.dumps(t)) is t
    for show in (str, repr, pretty):
        with refused("16 MB"):
            show(t)
    with pytest.raises(ti.PromotionError) as caught:
        ti.promote(t, int8)
    assert len(str(caught.value)) < 400


def test_nested_sets_and_runs_print_in_linear_time():
    sets = nested(lambda t: Box(frozenset([t, ti.bool_])), 32)
    bare_sets = Box(nested(lambda value: frozenset([value, 1]), 63))
    for t in (sets, bare_sets, nested(lambda t: Tuple([t] * 7), 30)):
        assert parse(str(t)) is eval(repr(t), vars(ti) | {"Box": Box}) is t


@pytest.mark.large
def test_every_way_to_every_limit_within_1_gb():
    subprocess.run(
        [sys.executable, "-m", "tests.limits"], cwd=Path(__file__).parents[1], check=True
    )


def test_a_shared_type_goes_through_every_operation():
    """It has 2**31 leaves, so that any operation that walked them would never end."""
    t, other = (nested(lambda t: Tuple([t, List([t])]), 31, leaf) for leaf in (int8, ti.weak_int))
    pattern = nested(lambda t: Tuple([t, List([t])]), 31, ti.TypeVar("T"))
    results = [
        *(copy.deepcopy(t), attrs.evolve(t), t.map_children(lambda child: child)),
        *(inference.meet(t, inference.join(t, other)), inference.widen(t, other, "numpy")),
        inference.unify(pattern, t).apply(pattern),
        inference.Signature(ti.Function([pattern], pattern)).infer(t),
        ti.promotion.RuleSet.from_priority("r", [int8], {ti.weak_int: int8}).concrete(other),
        *(Box(t).value, ti.from_annotation(t)),
    ]
    assert [result is t for result in results] == [True] * len(results)
    assert (ti.type_byte(t), ti.is_same_object_type(t, other)) == (0, True)
    refusals = [
        *(partial(dialect.spell, t) for dialect in ti.dialects.DIALECTS.values()),
        *(partial(f, t, other) for f in (ti.can_cast, ti.promotion.explain, inference.unify)),
        partial(ti.buffers.convert, b"", t, int8),
        partial(ti.format_types, [t]),
        partial(inference.Signature.parse("(i8) -> i8").infer, t),
    ]
    for call in refusals:
        with pytest.raises(TypeIRError) as caught:
            call()
        assert len(str(caught.value)) < 600
