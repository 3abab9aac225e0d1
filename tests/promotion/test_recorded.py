"""Every cell of the tables recorded from the real systems."""

import functools
import itertools

import pytest

from tests.reference import PROMOTION
from typeir import PromotionError, Tensor, parse, promote
from typeir.promotion import get_rules, result_type

SYSTEMS = sorted(set(PROMOTION) - {"operators"})
TABLES = PROMOTION["operators"] | {"triton": PROMOTION["triton"]["operators"]}
OPERATORS = [(name, op) for name, ops in TABLES.items() if name != "about" for op in ops]


def read(name):
    return name and parse(f"weak_{name.removesuffix('_literal')}" if "literal" in name else name)


def cells(table):
    """Yield the operands and the result of each cell, in a table of one dimension or two."""
    for a, row in table.items():
        if isinstance(row, dict):
            yield from (((read(a), read(b)), read(result)) for b, result in row.items())
        else:
            yield (read(a),), read(row)


def outcome(function, *operands, **options):
    try:
        return function(*operands, **options)
    except PromotionError:
        return None


@pytest.mark.parametrize("name", SYSTEMS)
def test_pairs(name):
    for operands, result in cells(PROMOTION[name]["pairs"]):
        assert get_rules(name).try_promote(*operands) is result, operands
        assert outcome(promote, *operands, rules=name) is result, operands


@pytest.mark.parametrize("name", SYSTEMS)
def test_types_and_defaults(name):
    rules, recorded = get_rules(name), PROMOTION[name]
    accepted = [read(a) for a, row in recorded["pairs"].items() if any(row.values())]
    assert sorted(rules.types, key=str) == sorted(accepted, key=str)
    for weak, default in recorded["defaults"].items():
        assert rules.concrete(read(weak)) is read(default)


@pytest.mark.parametrize("name", ["numpy", "triton"])
def test_three_operands_differ_from_a_fold_on_just_the_recorded_triples(name):
    rules = get_rules(name)
    recorded = {tuple(map(read, row[:3])): read(row[3]) for row in PROMOTION[name]["triples"]}
    for triple in itertools.product(rules.types, repeat=3):
        fold = functools.reduce(lambda a, b: a and rules.try_promote(a, b), triple)
        assert rules.try_promote(*triple) is recorded.get(triple, fold), triple


def test_torch_with_rank_0():
    rules = get_rules("torch")
    for (a, b), result in cells(PROMOTION["torch"]["with_rank_0"]):
        scalar = Tensor(b, ())
        assert rules.try_promote(Tensor(a, [2]), scalar) is (result and Tensor(result, [2]))
        assert rules.try_promote(scalar, Tensor(a)) is (result and Tensor(result))
        assert rules.try_promote(a, scalar) is (result and Tensor(result, ()))


@pytest.mark.parametrize(("name", "op"), OPERATORS)
def test_operators(name, op):
    for operands, result in cells(TABLES[name][op]):
        assert outcome(result_type, op, *operands, rules=name) is result, operands
