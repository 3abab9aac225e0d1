"""Types of every class, with names chosen to trouble a parser."""

import operator

from hypothesis import strategies as st

import typeir as ti
from tests.user_types import Box, Pointer, Quantized, Space, Token
from typeir import strategies

PUBLIC_CLASSES = [value for value in vars(ti).values() if isinstance(value, type)]
CLASSES = [cls for cls in PUBLIC_CLASSES if issubclass(cls, ti.Type) and cls is not ti.Type]
GENERICS = [cls() for cls in CLASSES if cls is not ti.Object]
NUMBERS = [*ti.NUMBER_TYPES, ti.weak_int, ti.weak_float, ti.weak_complex]

AWKWARD = ["", " ", "?", "None", "none", "3", "a b", "a,b", "]", "'", '"', "\\", "\n", "\x00"]
AWKWARD += ["NCHW", "Int32", "element", "N*2", "b", "Dim", "é", "\ud800", "\u212a", "\U0001f600"]

names = st.sampled_from(["N", "M", "n"]) | st.sampled_from(AWKWARD) | st.text(max_size=4)


def _arithmetic(parts):
    operators = st.sampled_from([operator.add, operator.sub, operator.mul])
    return st.builds(operator.call, operators, parts, parts | st.integers(0, 9)) | st.builds(
        operator.floordiv, parts, st.integers(1, 9)
    )


def _is_dimension(size):
    try:
        ti.merge_dims(size, None)
    except ti.InvalidTypeError:
        return False
    return True


symbolic = st.recursive(names.map(ti.Dim), _arithmetic, max_leaves=4)
dimensions = st.integers(0, 2**63 - 1) | st.none() | names | symbolic.filter(_is_dimension)
shapes = st.lists(dimensions, max_size=4)
numbers = st.sampled_from(NUMBERS)


def values(types):
    """What the field of a user's class may hold and still be read back from text."""
    plain = st.none() | st.booleans() | st.integers() | st.floats() | names | st.binary(max_size=3)
    return st.recursive(
        plain | symbolic | st.sampled_from(Space) | types,
        lambda items: st.lists(items, max_size=3).map(tuple) | st.frozensets(items, max_size=3),
        max_leaves=4,
    )


def _awkward(types):
    runs = st.lists(st.tuples(types, st.sampled_from([1, 2, 9])), max_size=3)
    return st.one_of(
        st.builds(ti.Tensor, types, shapes),
        runs.map(lambda runs: ti.List(t for t, count in runs for _ in range(count))),
        st.builds(ti.Dictionary, st.dictionaries(names, types, max_size=3)),
        st.builds(ti.Keyword, names, types),
        st.builds(ti.TypeVar, names),
        st.builds(Pointer, types, st.sampled_from(Space)),
        st.builds(Quantized, storage=types, scale=st.floats(0.001, 1000)),
        st.builds(Box, values(types)),
    )


_inner = strategies.types(leaves=st.just(Token()) | _awkward(numbers))
types = _inner | _awkward(_inner)
