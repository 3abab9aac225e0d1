"""Line breaking."""

import pytest
from hypothesis import given, strategies as st

import typeir as ti
from tests.strategies import numbers, types
from typeir import parse, pretty

plain_types = st.recursive(
    numbers,
    lambda parts: (
        st.builds(ti.Tuple, st.lists(parts, max_size=4))
        | st.builds(ti.Function, st.lists(parts, max_size=3), parts)
        | st.builds(ti.Tensor, parts, st.lists(st.integers(0, 9999), max_size=6))
    ),
    max_leaves=12,
)


def test_only_what_does_not_fit_is_broken():
    t = parse("Func[(Tensor[f32,(N,784)], Tuple[Tensor[f32,(784,10)],i8*2]), Tensor[f32,(N,10)]]")
    assert pretty(t, 40).splitlines() == [
        "Func[",
        "  (",
        "    Tensor[Float32,(N,784)],",
        "    Tuple[",
        "      Tensor[Float32,(784,10)],",
        "      Int8*2",
        "    ]",
        "  ),",
        "  Tensor[Float32,(N,10)]",
        "]",
    ]


@given(types)
def test_what_fits_stays_on_one_line(t):
    assert pretty(t, len(str(t))) == str(t)


@given(plain_types, st.integers(50, 80))
def test_lines_keep_to_the_width(t, width):
    assert max(map(len, pretty(t, width).splitlines())) <= width


@pytest.mark.parametrize("width", [0, None, 8.5])
def test_the_width_is_a_positive_integer(width):
    with pytest.raises(ti.InvalidTypeError, match="the width must be a positive integer"):
        pretty(ti.int8, width)
