"""A polynomial as an expression with Python's precedence, for both `str` and `repr`."""

from collections.abc import Callable, Iterator

from typeir._sizes.polynomial import Floor, Polynomial

NameSpeller = Callable[[str], str]


def spell_polynomial(p: Polynomial, spell_name: NameSpeller, gap: str = "") -> Iterator[str]:
    """Yield the pieces of the text, with `gap` on either side of each operator."""
    for index, (monomial, coefficient) in enumerate(p):
        negated = index == 0 and coefficient < 0
        if negated:
            yield "-"
        elif index:
            yield f"{gap}{'-' if coefficient < 0 else '+'}{gap}"
        scaled = abs(coefficient) != 1 or not monomial
        if scaled:
            yield str(abs(coefficient))
        for position, atom in enumerate(monomial):
            if scaled or position:
                yield f"{gap}*{gap}"
            if isinstance(atom, str):
                yield spell_name(atom)
            elif scaled or negated or len(monomial) > 1:
                yield from _parenthesized(_spell_floor(atom, spell_name, gap))
            else:
                yield from _spell_floor(atom, spell_name, gap)


def _spell_floor(floor: Floor, spell_name: NameSpeller, gap: str) -> Iterator[str]:
    numerator = spell_polynomial(floor.numerator, spell_name, gap)
    yield from _parenthesized(numerator) if len(floor.numerator) > 1 else numerator
    yield f"{gap}//{gap}{floor.divisor}"


def _parenthesized(pieces: Iterator[str]) -> Iterator[str]:
    yield "("
    yield from pieces
    yield ")"
