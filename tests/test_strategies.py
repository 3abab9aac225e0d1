"""The strategies give what they promise, and shrink to simple types."""

import math

import pytest
from hypothesis import Phase, find, given, settings, strategies as st

import typeir as ti
from tests.strategies import CLASSES, NUMBERS
from typeir import strategies as ts
from typeir.buffers import decode, encode
from typeir.promotion import RULE_SETS


def test_a_broken_law_shrinks_to_the_simplest_types():
    add = RULE_SETS["numpy"].promote
    triples = st.tuples(*[ts.number_types(t for t in RULE_SETS["numpy"].types if not t.weak)] * 3)
    found = find(
        triples,
        lambda t: add(add(t[0], t[1]), t[2]) is not add(t[0], add(t[1], t[2])),
        settings=settings(max_examples=2000),
    )
    assert set(found) == {ti.int8, ti.uint8, ti.float16}


@pytest.mark.parametrize(
    ("strategy", "condition", "simplest"),
    [
        (ts.number_types(), lambda t: isinstance(t, ti.Int), ti.int8),
        (ts.number_types(), lambda t: isinstance(t, ti.Float), ti.float16),
        (ts.tensor_types(), lambda t: t.rank == 2, ti.Tensor(ti.bool_, (1, 1))),
        (ts.number_formats(), lambda t: True, ti.Int(1)),
        (ts.number_formats(), lambda t: isinstance(t, ti.UInt) and t.max > 9, ti.uint4),
        (ts.types(), lambda t: True, ti.bool_),
        (ts.values(ti.bfloat16), lambda x: x > 2, 3.0),
        (ts.values(ti.float16), lambda x: x == math.inf, math.inf),
    ],
)
def test_shrinking(strategy, condition, simplest):
    assert find(strategy, condition) == simplest


def test_types_reaches_every_class_and_its_fields():
    seen = set()

    def note(t):
        seen.add((type(t), t is type(t)()))
        return t.map_children(note)

    settings(max_examples=1500)(given(ts.types())(lambda t: note(t) and None))()
    assert {cls for cls, _ in seen} == set(CLASSES) - {ti.Object}
    assert {cls for cls, generic in seen if not generic} == {
        c for c in CLASSES if getattr(c, "__match_args__", ())
    }


@pytest.mark.parametrize("name", ti.kernel.__all__)
def test_a_subpackage_s_classes_are_drawn_on_request(name):
    cls = getattr(ti.kernel, name)
    inside = find(
        ts.types(include=["kernel"]),
        lambda t: cls in map(type, t.children),
        settings=settings(max_examples=2000, phases=[Phase.generate]),
    )
    assert f"kernel.{name}" in str(inside)


@given(ts.broadcastable_shapes(3), st.fixed_dictionaries(dict.fromkeys("NMK", st.integers(0, 5))))
def test_broadcastable_shapes(shapes, sizes):
    filled = [[7 if d is None else ti.substitute(d, sizes) for d in shape] for shape in shapes]
    assert len(pytest.importorskip("numpy").broadcast_shapes(*filled)) == max(map(len, shapes))


@given(ts.shapes(max_rank=2, symbolic=False))
def test_plain_shapes(shape):
    assert len(shape) <= 2
    assert all(type(size) is int for size in shape)


@given(st.sampled_from(sorted(RULE_SETS)), st.integers(1, 8), st.data())
def test_promotable(name, count, data):
    operands = data.draw(ts.promotable(name, count))
    assert len(operands) == count
    assert RULE_SETS[name].try_promote(*operands) is not None


@pytest.mark.parametrize("t", NUMBERS, ids=str)
@settings(max_examples=20)
@given(data=st.data())
def test_values_are_exact(t, data):
    value = data.draw(ts.values(t))
    if t.weak:
        assert f"weak_{type(value).__name__}" == t.name
    else:
        assert repr(decode(encode([value], t), t)) == repr([value])


@given(ts.number_formats(), st.data())
def test_values_of_any_format_are_exact(t, data):
    value = data.draw(ts.values(t))
    assert repr(decode(encode([value], t), t)) == repr([value])


@given(st.integers(1, 64), st.data())
def test_formats_keep_to_their_width(most, data):
    assert data.draw(ts.number_formats(max_bits=most)).bits <= most


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("number_types([])", "needs at least one number type"),
        ("number_types([ti.Int()])", "expected concrete or weak numbers"),
        ("shapes(max_rank=65)", "max_rank must be an integer from 0 to 64, got 65"),
        ("types(include='kernal')", "include takes .*kernel.*, got 'kernal'"),
        ("types(include=True)", "include takes .*, got True"),
        ("promotable('numpy', 0)", "count must be an integer from 1"),
        ("promotable('nmupy')", "did you mean numpy"),
        ("values(ti.Complex())", "must be a concrete number type"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(ti.TypeIRError, match=message):
        eval(f"ts.{source}")


def test_leaves_must_be_a_strategy():
    with pytest.raises(ti.InvalidTypeError, match="leaves must be a strategy"):
        ts.types(leaves=[ti.int8])
