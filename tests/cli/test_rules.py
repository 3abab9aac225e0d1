"""`table`, `graph`, `diff` and `laws`."""

import itertools
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from typeir import int8, int16
from typeir.promotion import RULE_SETS, RuleSet

AWKWARD = RuleSet.from_table('a"b\\N&lt;\x1b[2J', {(int8, int16): int16, (int16, int8): int8})
AWKWARD_RULES = f"{__name__}:AWKWARD"


def test_table(shell):
    assert shell.output("table u16 i16 f16 --rules torch").splitlines()[:4] == [
        "    u16  i16  f16",
        "u16 u16  -    f16!",
        "i16 -    i16  f16!",
        "f16 f16! f16! f16",
    ]
    facts = shell.facts("table u8 i8 --rules priority")
    assert facts["table"]["UInt8"] == {"UInt8": "UInt8", "Int8": "Int8"}
    assert facts["lossy"] == [["UInt8", "Int8"], ["Int8", "UInt8"]]
    assert "the widening rules lack UInt16" in shell.refusal("table u16")
    assert "leave out ml_dtypes" in shell.refusal("table bf16 --rules numpy")


@pytest.mark.parametrize("width", [40, 80, 200])
def test_a_table_keeps_to_the_width_and_loses_no_cell(shell, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    *blocks, _ = shell.output("table --rules jax").split("\n\n")
    assert max(len(line) for block in blocks for line in block.splitlines()) <= width
    rows = [row.split()[1:] for block in blocks for row in block.splitlines()[1:]]
    assert sum(map(len, rows)) == len(RULE_SETS["jax"].types) ** 2


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(no_color, coloured):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "typeir", "table", "i64", "f16"]
    subprocess.run(command, stdout=terminal, env=os.environ | {"NO_COLOR": no_color}, check=True)
    os.close(terminal)
    assert (b"\x1b[" in os.read(screen, 1000)) is coloured
    os.close(screen)


def test_the_graph_of_an_order_is_a_chain(shell):
    order = "Bool WeakInt UInt8 Int8 Int16 Int32 Int64 WeakFloat Float16 Float32 Float64 BFloat16"
    facts, chain = shell.facts("graph --rules priority"), order.split()
    assert sorted(facts["edges"]) == sorted(map(list, itertools.pairwise(chain)))
    assert ["Float64", "BFloat16"] in facts["lossy"]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_a_name_as_text(shell):
    dot = shell.output(f"graph --rules {AWKWARD_RULES}")
    svg = ElementTree.fromstring(subprocess.check_output(["dot", "-Tsvg"], input=dot.encode()))
    texts = {node.text for node in svg.iterfind(".//{*}text")}
    assert texts == {r'a"b\N&lt;\x1b[2J', "Int8", "Int16"}


def test_diff(shell):
    assert ["Int32,", "Float16", "Float64", "Float16"] in [
        line.split() for line in shell.output("diff numpy torch").splitlines()
    ]
    refused = {"operands": ["Int8", "UInt16"], "results": ["Int32", None]}
    assert refused in shell.facts("diff numpy torch")["differences"]
    assert shell.output("diff c c").startswith("0 of 289 ordered pairs differ")
    assert "\x1b" not in shell.output(f"diff numpy {AWKWARD_RULES}")


def test_diff_at_rank_0(shell):
    output = shell.output("diff torch tests.promotion.test_open_rules:TORCH_ON_NUMBERS")
    assert "Float16, Tensor[Float64,()]" in output
    assert "\n0 of " in output
    assert "more differ where one operand is a tensor of rank 0" in shell.output("diff numpy torch")


def test_laws(shell):
    assert shell.facts("laws --rules jax")["ok"] is True
    assert ["Int8"] in shell.facts("laws --rules c")["counterexamples"]["idempotent"]
    lines = [line.strip() for line in shell.output(f"laws --rules {AWKWARD_RULES}").splitlines()]
    assert lines[1:3] == ["Int8 + Int16 is Int16", "Int16 + Int8 is Int8"]


def test_laws_with_a_users_number(shell):
    output = shell.output("laws --rules 'tests.promotion.test_explain : WITH_OWN_NUMBER'")
    assert "Int8 to Unum[2] may change values" in output


def test_a_rule_set_in_place_of_a_type(shell):
    assert "is a rule set; use --rules numpy" in shell.refusal("table NumPy")


def test_diff_of_functions(shell):
    text = shell.output("diff numpy torch --functions --only exp --only ' Mean'")
    assert "exp: bool array gives float32, not float16" in text
    assert {line.partition(":")[0] for line in text.splitlines()} == {"exp", "mean"}
    facts = shell.facts("diff numpy torch --functions --only exp")
    assert (facts["ok"], facts["differences"][0]["function"]) == (False, "exp")
    assert "did you mean exp" in shell.refusal("diff numpy torch --functions --only expp")


def test_diff_with_a_namespace(shell):
    pytest.importorskip("numpy")
    assert shell.output("diff numpy --namespace numpy --only exp").startswith("no differences")
    assert "not a refusal" in shell.output("diff array_api --namespace numpy --only exp")
    assert "missing" in shell.output("diff array_api --namespace json --only exp")
    assert "cannot load" in shell.refusal("diff numpy --namespace no.such.module")
    assert "either two" in shell.refusal("diff numpy")
    assert "either two" in shell.refusal("diff numpy torch --namespace numpy")
