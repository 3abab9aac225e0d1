"""The limits on elements, as the commas of a text show them before it is read."""

import pytest

from typeir import ParseError, UnsupportedTypeError, parse
from typeir._support import limits
from typeir.dialects import mlir

MOST, IN_ALL = 100, 400


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ELEMENTS", MOST)
    monkeypatch.setattr(limits, "MAX_PARSED_ELEMENTS", IN_ALL)


def listed(item, count):
    return ",".join([item] * count)


@pytest.mark.parametrize(
    "text",
    [
        f"List[{listed('i8', MOST)}, ]",
        f"List[{listed('Vector[i8,2]', MOST)}]",
        f"List[{listed(f'Tensor[i8,({listed(str(1), 64)},)]', MOST)}]",
        f"Class['{',' * 2 * IN_ALL}']",
    ],
    ids=["a last comma", "inner commas", "shapes", "a string"],
)
def test_other_commas_are_no_elements(text):
    assert parse(str(parse(text))) is parse(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (listed("i8", MOST + 1), limits.TOO_MANY_ELEMENTS),
        (listed("(i8) -> i8", MOST + 1), limits.TOO_MANY_ELEMENTS),
        (listed(f"({listed('i8', MOST)})", 5), limits.TOO_MANY_PARSED),
    ],
    ids=["flat", "nested", "in all"],
)
def test_a_long_list_is_refused_before_its_first_item_is_read(text, cause):
    with pytest.raises(ParseError, match=cause):
        parse(f"Tuple[unread[], List[{text}]]")
    with pytest.raises(UnsupportedTypeError, match=cause):
        mlir.read(f"tuple<unread, tuple<{text}>>")


def test_short_lists_count_as_they_are_read():
    with pytest.raises(ParseError, match=limits.TOO_MANY_PARSED):
        parse(f"List[{listed('List[i8,i8,i8,i8]', 81)}]")
    with pytest.raises(UnsupportedTypeError, match=limits.TOO_MANY_PARSED):
        mlir.read(f"tuple<{listed('tuple<i8,i8,i8,i8>', 81)}>")
