"""A user's name stays text wherever it is printed: no control character gets through."""

import enum
import shlex
import sys
import types

import pytest

import typeir as ti
from tests.user_types import Box
from typeir import Tensor, TypeIRError, float32, inference, int8, promotion, quant, shapes
from typeir.cli import main
from typeir.dialects import Dialect
from typeir.kernel import Literal, Opaque, Pointer, Struct

NAME = 'a\x1b[2J\x07\r\x9b\u202e"\\'
RULES = promotion.RuleSet.from_table(NAME, {(int8, int8): int8, (int8, float32): float32})
VARIABLE = ti.TypeVar(NAME, ti.Float())
NAMED = ti.Tuple(
    [
        Tensor(int8, [NAME]),
        ti.Class(NAME),
        ti.Keyword(NAME, VARIABLE),
        ti.Dictionary({NAME: Box(NAME)}),
    ]
)
OPAQUE = Opaque("mlir", f"!a.b<{NAME[:2]}[]{NAME[4:-2]}>")
STRUCT = Struct({NAME: int8, "b": Pointer(ti.Tuple([Literal(NAME), OPAQUE]), NAME)}, NAME)
SIGNATURE = inference.Signature(ti.Function([Tensor(VARIABLE, [NAME, NAME])], VARIABLE))
DIALECT = Dialect(NAME, {int8: NAME})
SIZES = shapes.Sizes({NAME: (1, 9)})
SIZES.require(ti.Dim(NAME) % 2, "==", 0)


def is_text(text):
    return text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "value",
    [
        *(NAMED, ti.Dim(NAME), RULES, SIGNATURE, DIALECT),
        *(STRUCT, Opaque(NAME, NAME), ti.dialects.c.layout(STRUCT)),
        *(SIZES, SIZES.conditions[0], ti.Dim.min(NAME, 3), inference.Overloads(SIGNATURE)),
        inference.Substitution({NAME: 1}),
        promotion.check_laws(RULES),
        promotion.explain(Tensor(int8, [NAME]), float32, rules=RULES),
    ],
    ids=lambda value: type(value).__name__,
)
def test_objects(value):
    assert is_text(f"{value} {value!r} {ti.pretty(NAMED, 10)}")


def test_what_a_user_s_field_holds():
    odd = enum.Enum("Odd", {NAME: 1, "two words": 2, "class": 3})
    for member in odd:
        assert eval(repr(Box(member)), {"Box": Box, "Odd": odd}) is Box(member)
    loud = type("Loud", (), {"__repr__": lambda self: NAME})
    box = Box((odd(1), enum.Enum(NAME, "A").A, loud()))
    assert is_text(f"{box} {box!r}")


@pytest.mark.parametrize(
    "call",
    [
        lambda: ti.parse(NAME),
        lambda: ti.storage_size(NAMED),
        lambda: ti.merge_dims(NAME, ti.Dim(NAME) + 1),
        lambda: ti.promote(int8, rules=NAME),
        lambda: RULES.promote(float32, int8),
        lambda: RULES.concrete(ti.weak_int),
        lambda: promotion.result_type("abs", int8, rules=RULES),
        lambda: SIGNATURE.infer(Tensor(float32, [2, 3])),
        lambda: SIGNATURE.infer(Tensor(int8)),
        lambda: inference.Signature(ti.Function([], VARIABLE)),
        lambda: inference.Signature.parse(NAME),
        lambda: inference.unify(VARIABLE, NAMED),
        lambda: inference.unify(ti.Dictionary({NAME: int8}), ti.Dictionary({NAME: float32})),
        lambda: DIALECT.spell(NAMED),
        lambda: DIALECT.read(NAME + "x"),
        lambda: ti.dialects.mlir.read(NAME),
        lambda: ti.dialects.mlir.read(f"!a.b<{NAME}>", opaque=True),
        lambda: ti.dialects.mlir.spell(Opaque("mlir", NAME)),
        lambda: ti.dialects.mlir.spell(Opaque(NAME, NAME)),
        lambda: ti.dialects.c.read(f"{NAME}*"),
        lambda: ti.dialects.cuda.spell(Pointer(int8, NAME)),
        lambda: ti.dialects.c.layout(Struct({NAME: NAMED})),
        lambda: Struct([(NAME, int8), (NAME, int8)]),
        lambda: inference.unify(STRUCT, Struct({NAME: float32, "b": int8}, NAME)),
        lambda: ti.Dim.parse(NAME),
        lambda: SIZES.require(NAME, ">", 9),
        lambda: SIZES.conditions[0].holds({}),
        lambda: shapes.Sizes({NAME: (3, 1)}),
        lambda: shapes.einsum(NAME, (1,)),
        lambda: shapes.matmul((2, NAME), (ti.Dim(NAME) + 1, 2)),
        lambda: inference.Overloads(SIGNATURE).infer(named={NAME: int8}),
        lambda: quant.Blocked(NAME),
        lambda: quant.quantize(bytes(4), Tensor(quant.Affine(int8), [1]), rules=NAME),
        lambda: ti.buffers.convert(b"", int8, int8, rounding=NAME),
        lambda: ti.type_of(type(NAME, (), {})()),
        lambda: ti.buffers.from_dlpack(type(NAME, (), {"__dlpack__": None})()),
    ],
)
def test_errors(call):
    with pytest.raises(TypeIRError) as caught:
        call()
    assert is_text(str(caught.value))


@pytest.mark.parametrize("flag", ["", "--json"])
@pytest.mark.parametrize(
    "line",
    [
        *(f"{command} --rules hostile:RULES" for command in ("table", "graph", "laws")),
        "promote i8 f32 --explain --rules hostile:RULES",
        "diff hostile:RULES numpy",
        f"show {shlex.quote(str(NAMED))}",
        f"show {shlex.quote(NAME)}",
        f"show {shlex.quote(str(STRUCT))}",
        f"show {shlex.quote(str(Struct({NAME: NAMED})))}",
        f"show --dialect mlir {shlex.quote(OPAQUE.text)}",
        f"show i8 --dialect {shlex.quote(NAME)}",
        f"cast {shlex.quote(NAME)} --to i8",
        f"convert {shlex.quote(NAME)} out --from i8 --to i8",
    ],
    ids=lambda line: line.split()[0],
)
def test_commands(line, flag, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "hostile", types.SimpleNamespace(RULES=RULES))
    main(shlex.split(f"{line} {flag}"))
    printed = "".join(capsys.readouterr())
    assert printed
    assert is_text(printed)
