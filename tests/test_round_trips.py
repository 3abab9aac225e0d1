"""Every way of writing a type down gives the same object back."""

import copy
import pickle
import pickletools

import attrs
from hypothesis import given, settings, strategies as st

import typeir
from tests import user_types
from tests.strategies import types
from typeir import parse, pretty

NAMESPACE = vars(typeir) | vars(user_types)
thorough = settings(max_examples=300)


@thorough
@given(types)
def test_str(t):
    assert parse(str(t)) is t


@thorough
@given(types, st.integers(1, 100), st.sampled_from(["\n", "\r\n", "\r"]))
def test_pretty(t, width, line_end):
    assert parse(pretty(t, width).replace("\n", line_end)) is t


@thorough
@given(types)
def test_repr(t):
    assert eval(repr(t), NAMESPACE) is t


@thorough
@given(types, st.integers(0, pickle.HIGHEST_PROTOCOL))
def test_pickle(t, protocol):
    assert pickle.loads(pickle.dumps(t, protocol)) is t


@given(types)
def test_a_pickle_names_no_private_module(t):
    stored = pickle.dumps(t, protocol=3)
    paths = [path for op, path, _ in pickletools.genops(stored) if op.name == "GLOBAL"]
    assert paths
    assert not [path for path in paths if path.startswith(("typeir.", "typeir _"))]


@given(types)
def test_copies(t):
    assert copy.copy(t) is copy.deepcopy(t) is attrs.evolve(t) is t.map_children(lambda c: c) is t
