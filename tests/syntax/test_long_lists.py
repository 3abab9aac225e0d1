"""The quick search for a list that is too long."""

import pytest

from typeir._syntax.long_lists import overlong_list

FULL = "a," * 999_999 + "a"


@pytest.mark.parametrize(
    ("template", "position"),
    [
        ("x[{}, ]", None),
        ("x[{},b]", 1),
        ("x[({0}),<{0}>]", None),
        ("x['{},b',c]", None),
        ("x[b,({},(c)->d)]", 4),
        ("x[{},'b']", 1),
        ("x[{},b", 1),
    ],
)
def test_only_a_bracket_s_own_commas_count(template, position):
    assert overlong_list(template.format(FULL)) == position
