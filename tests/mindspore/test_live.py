"""Text, against a real MindSpore."""

import random

import pytest

import typeir as ti
from typeir import parse

ms = pytest.importorskip("mindspore._c_expression").typing


@pytest.fixture
def leaves():
    """Pairs of their type and ours, but for the generics that the last test is about."""
    widths = {"Int": [4, 8, 16, 32, 64], "UInt": [8, 16, 32, 64], "Float": [16, 32, 64]}
    widths |= {"BFloat": [16], "Complex": [64, 128]}
    alike = [*widths, "Bool", "Number", "String", "Slice", "TypeType", "EnvType"]
    renamed = {"TensorType": ti.Tensor, "RefType": ti.Ref, "RefKeyType": ti.RefKey}
    renamed |= {"TypeAny": ti.AnyType, "TypeNone": ti.NoneType, "TypeNull": ti.NullType}
    renamed |= {"TypeEllipsis": ti.EllipsisType, "SymbolicKeyType": ti.SymbolicKey}
    renamed |= {"COOTensorType": ti.COOTensor, "CSRTensorType": ti.CSRTensor}
    renamed |= {"RowTensorType": ti.RowTensor, "UndeterminedType": ti.Undetermined}
    renamed |= {"Dict": ti.Dictionary}
    return [
        *((getattr(ms, n)(b), getattr(ti, n)(b)) for n, bits in widths.items() for b in bits),
        *((getattr(ms, name)(), getattr(ti, name)()) for name in alike),
        *((getattr(ms, name)(), cls()) for name, cls in renamed.items()),
        (ms.kFloat8E4M3FN, ti.float8_e4m3fn),
        (ms.kFloat8E5M2, ti.float8_e5m2),
    ]


def build(leaves, rng, depth):
    """Return one random type, as MindSpore's and as ours."""
    kind = rng.choice(["leaf", "Tensor", "Tuple", "List", "Function"]) if depth else "leaf"
    if kind == "leaf":
        return rng.choice(leaves)
    theirs, ours = build(leaves, rng, depth - 1)
    if kind == "Tensor":
        return ms.TensorType(theirs), ti.Tensor(ours)
    parts = [build(leaves, rng, depth - 1) for _ in range(rng.randint(0, 3))]
    parts = [part for part in parts for _ in range(rng.choice([1, 1, 2, 3]))]
    all_theirs, all_ours = [part[0] for part in parts], [part[1] for part in parts]
    if kind == "Function":
        return ms.Function(all_theirs, theirs), ti.Function(all_ours, ours)
    return getattr(ms, kind)(all_theirs), getattr(ti, kind)(all_ours)


def test_random_nested_types_print_alike_and_parse_back(leaves):
    rng = random.Random(0)
    for _ in range(2000):
        theirs, ours = build(leaves, rng, depth=4)
        assert str(ours) == str(theirs)
        assert parse(str(theirs)) is ours


def test_we_keep_apart_what_mindspore_merges_into_one_run():
    assert str(ms.List([ms.Tuple(), ms.Tuple([])])) == "List[Tuple[]*2]"
    assert str(ti.List([ti.Tuple(), ti.Tuple([])])) == "List[Tuple,Tuple[]]"
