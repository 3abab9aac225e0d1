import sys
from pathlib import Path

import pytest


def test_promote(shell):
    assert shell.output("promote i8 'tensor[F16, (N)]' WeakFloat") == "Tensor[Float16,(N)]\n"
    assert shell.facts("promote i8 u8") == {
        "rules": "widening",
        "operands": ["Int8", "UInt8"],
        "result": "Int16",
    }


def test_rules_from_the_current_directory(shell, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_language.py").write_text(
        "from typeir import int8, uint8, promotion\n"
        "RULES = promotion.RuleSet.from_priority('mine', [int8, uint8])"
    )
    assert shell.output("promote i8 u8 --rules my_language:RULES") == "UInt8\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("i8 u64", "under the widening rules"),
        ("i8 flaot32", "in 'flaot32', column 1: unknown type 'flaot32'; did you mean Float32?"),
        ("i8 --rules priorty", "did you mean priority?"),
        ("i8 --rules no_such_module:X", "cannot load 'no_such_module:X': ModuleNotFoundError"),
        ("i8 --rules math:pi", "'math:pi' must be a RuleSet, got 3.14"),
    ],
)
def test_refusals(shell, arguments, message):
    assert message in shell.refusal(f"promote {arguments}")


def test_explain(shell):
    assert shell.facts("promote i8 u32 --rules C --explain")["casts"] == [
        {"source": "Int8", "target": "UInt32", "witness": -1, "lossless": False},
        {"source": "UInt32", "target": "UInt32", "witness": None, "lossless": True},
    ]


def test_flags_may_stand_between_operands(shell):
    assert shell.output("promote i16 --rules numpy f16") == "Float32\n"


def test_the_labels_of_a_table_are_types(shell):
    assert shell.output("promote i* F* --rules jax") == "WeakFloat\n"
