"""The quick search for a list that is too long."""

import pytest

from typeir._support.limits import TOO_MANY_ELEMENTS, TOO_MANY_PARSED
from typeir._support.long_lists import overlong_list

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
    assert overlong_list(template.format(FULL)) == (position and (TOO_MANY_ELEMENTS, position))


def test_lists_that_are_too_long_together():
    assert overlong_list(f"[{FULL}]" * 4) is None
    assert overlong_list(f"[{FULL}]" * 5) == (TOO_MANY_PARSED, 4 * (len(FULL) + 2))
