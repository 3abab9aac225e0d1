"""Stored data keeps opening.

The files in `data/stored` are what users have on disk. Add to them, and never change a line.
"""

import base64
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import typeir
from tests import user_types
from typeir import TypeId, buffers, dialects, inference, kernel, parse, promotion, quant, shapes

STORED = Path(__file__).parent / "data/stored"
PACKAGES = [buffers, dialects, inference, kernel, promotion, quant, shapes]


def requiring(*relation):
    sizes = shapes.Sizes({"N": (1, 512)})
    sizes.require(*relation)
    sizes.fresh(0, "N")
    return sizes


NAMESPACE = vars(typeir) | vars(user_types) | {"requiring": requiring}
NAMESPACE |= {package.__name__.removeprefix("typeir."): package for package in PACKAGES}
ROWS = [
    json.loads(line)
    for path in sorted(STORED.glob("values-*.jsonl"))
    for line in path.read_text("utf-8").splitlines()
]


def contents(value):
    """Return something to compare, for the classes that compare by identity."""
    match value:
        case promotion.RuleSet():
            results = [value.try_promote(a, b) for a in value.types for b in value.types]
            return value.name, value.types, results
        case dialects.Dialect():
            return value.name, [(value.spell(t), value.read(value.spell(t))) for t in value.types]
        case shapes.Sizes():
            return value.ranges, value.conditions, value.bounds("_1"), str(value.fresh()) != "_1"
        case Exception():
            return type(value), value.args, vars(value)
    return type(value), value


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["python"][:40])
def test_what_was_stored_opens(row):
    value = eval(row["python"], NAMESPACE)
    assert [parse(text) for text in row["texts"]] == [value] * len(row["texts"])
    for stored in row["pickles"]:
        assert contents(pickle.loads(base64.b64decode(stored))) == contents(value)


WITH_EVERY_CLASS_LOADED = """
import runpy, sys, typeir
typeir.__path__.append(sys.argv[1] + "/subpackages")
typeir._types.vocabulary.SUBPACKAGES.append("gadgets")
for name in typeir._types.vocabulary.SUBPACKAGES:
    __import__(f"typeir.{name}")
runpy.run_path(sys.argv[1] + "/own_names.py", run_name="__main__")
"""


def test_a_program_keeps_its_own_pointer_literal_and_int24():
    stored = (STORED / "own_names.jsonl").read_text("utf-8")
    command = [sys.executable, "-c", WITH_EVERY_CLASS_LOADED, STORED.parent]
    printed = subprocess.check_output(command, input=stored, text=True)
    for line, recorded in zip(printed.splitlines(), stored.splitlines(), strict=True):
        assert json.loads(line) | {"pickles": None} == json.loads(recorded) | {"pickles": None}


def test_every_id_has_its_stored_number():
    assert {i.name: i.value for i in TypeId} == json.loads((STORED / "type_ids.json").read_bytes())


def test_every_id_has_a_stored_type():
    stored = {eval(row["python"], NAMESPACE).type_id for row in ROWS if row["texts"]}
    assert stored >= set(TypeId) - {TypeId.TYPE}
