"""Stored data keeps opening.

The files in `data/stored` are what users have on disk. Add to them, and never change a line.
"""

import base64
import itertools
import json
import pickle
import subprocess
import sys
from pathlib import Path

import attrs
import pytest

import typeir
from tests import user_types
from typeir import (
    Dim,
    Tensor,
    TypeId,
    TypeIRError,
    buffers,
    dialects,
    inference,
    kernel,
    parse,
    promotion,
    quant,
    shapes,
)

STORED = Path(__file__).parent / "data/stored"
PACKAGES = [buffers, dialects, inference, kernel, promotion, quant, shapes]


def requiring(*relation):
    sizes = shapes.Sizes({"N": (1, 512)})
    sizes.require(*relation)
    sizes.fresh(0, "N")
    return sizes


def after(sizes, *steps):
    """Return `sizes` after some calls, each a method's name and its arguments."""
    for method, *arguments in steps:
        getattr(sizes, method)(*arguments)
    return sizes


N, M = Dim("N"), Dim("M")
NAMESPACE = vars(typeir) | vars(user_types) | {"requiring": requiring, "after": after}
NAMESPACE |= {"N": N, "M": M, "Signature": inference.Signature, "RuleSet": promotion.RuleSet}
NAMESPACE |= {package.__name__.removeprefix("typeir."): package for package in PACKAGES}
ROWS = [
    json.loads(line)
    for path in sorted(STORED.glob("values-*.jsonl"))
    for line in path.read_text("utf-8").splitlines()
]


POINTS = [{"N": n, "M": m} for n in (0, 1, 3, 8, 16, 512, 600) for m in (1, 2, 4, 16, 17)]
ARGUMENTS = [
    *map(parse, ["i8", "f32", "None", "kernel.Literal[3]", "kernel.Pointer[f32,shared]"]),
    *(Tensor(typeir.float32, shape) for shape in [(3,), ("N", 3), (3, 1)]),
    Tensor(typeir.bool_, (3,)),
    user_types.Box(typeir.int8),
]
CALLS = [call for count in (1, 2) for call in itertools.product(ARGUMENTS, repeat=count)]


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except TypeIRError as error:
        return type(error)


def contents(value):
    """Return something to compare: for the classes that have no equality, what they do."""
    match value:
        case promotion.RuleSet():
            pairs = list(itertools.product(value.types, repeat=2))
            calls = [(op, *pair) for op in ("divide", "inplace") for pair in pairs]
            calls += [(op, t) for op in ("float_math", "sum", "abs") for t in value.types]
            return (
                (value.name, value.types, [value.try_promote(*pair) for pair in pairs]),
                [outcome(value.concrete, t) for t in value.types],
                value not in promotion.RULE_SETS.values()
                and [outcome(promotion.result_type, *call, rules=value) for call in calls],
            )
        case inference.Signature() | inference.Overloads():
            results = [outcome(value.infer, *call, rules="jax") for call in CALLS]
            assert any(isinstance(result, typeir.Type) for result in results)
            return type(value), results
        case dialects.Dialect():
            return value.name, [(value.spell(t), value.read(value.spell(t))) for t in value.types]
        case shapes.Condition():
            return [value.holds(point) for point in POINTS]
        case shapes.Sizes():
            sizes = [N, M, N - M, N % 8, Dim("_1"), Dim("_2")]
            return (
                (value.ranges, value.rigid, list(map(value.bounds, sizes)), value.simplify(sizes)),
                [all(condition.holds(point) for condition in value.conditions) for point in POINTS],
                value.bounds(value.fresh(3, 9_999)),  # A name that was in use would have its range.
            )
        case Exception():
            return type(value), value.args, vars(value)
    return type(value), value


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["python"][:40])
def test_what_was_stored_opens(row):
    value = eval(row["python"], NAMESPACE)
    assert [parse(text) for text in row["texts"]] == [value] * len(row["texts"])
    expected = contents(value)
    for stored in row["pickles"]:
        assert contents(pickle.loads(base64.b64decode(stored))) == expected


def test_a_program_opens_its_own_pointer_literal_and_int24():
    subprocess.run([sys.executable, STORED.parent / "own_names.py"], check=True)


def test_every_id_has_its_stored_number():
    assert {i.name: i.value for i in TypeId} == json.loads((STORED / "type_ids.json").read_bytes())


def test_every_id_has_a_stored_type():
    stored = {eval(row["python"], NAMESPACE).type_id for row in ROWS if row["texts"]}
    assert stored >= set(TypeId) - {TypeId.TYPE}


@pytest.mark.parametrize(
    "path",
    [
        "typeir._sizes.shapes optional_shape",
        "typeir._types.declaration validate_type",
        "typeir._types.layouts optional_layout",
    ],
)
def test_a_subclass_of_tensor_that_was_pickled_by_value_finds_its_converters(path):
    """dill and cloudpickle store the attrs fields of a class of `__main__`, which name these."""
    function = pickle.loads("c{}\n{}\n.".format(*path.split()).encode())
    assert any(function in (f.converter, f.validator) for f in attrs.fields(Tensor))
