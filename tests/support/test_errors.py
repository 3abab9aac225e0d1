"""The exceptions."""

import pickle

import pytest

import typeir as ti


@pytest.mark.parametrize(
    ("error", "built_in"),
    [
        (ti.InvalidTypeError, TypeError),
        (ti.InvalidTypeError, ValueError),
        (ti.PromotionError, TypeError),
        (ti.UnsupportedTypeError, TypeError),
        (ti.InferenceError, TypeError),
        (ti.ParseError, ValueError),
        (ti.ConversionError, ValueError),
    ],
)
def test_each_is_also_a_built_in(error, built_in):
    assert issubclass(error, ti.TypeIRError)
    assert issubclass(error, built_in)


def test_details_cross_processes():
    errors = [ti.ParseError("a", 3), ti.ConversionError("b", 1, 2.5)]
    parsing, converting = pickle.loads(pickle.dumps(errors))
    assert (str(parsing), parsing.position) == ("a", 3)
    assert (str(converting), converting.index, converting.value) == ("b", 1, 2.5)
