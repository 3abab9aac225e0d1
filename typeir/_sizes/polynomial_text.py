"""A polynomial as an expression with Python's precedence, for both `str` and `repr`."""

import itertools
from collections.abc import Callable, Iterator

import attrs

from typeir._sizes.polynomial import (
    SIGNED,
    Application,
    Polynomial,
    applications,
    is_constant,
    lone_atom,
)
from typeir._sizes.readable import readable
from typeir._support.errors import quote

_INFIX = {"floordiv": "//", "mod": "%"}


@attrs.frozen
class Style:
    """How to write names, and what to put around an operator and before a function."""

    name: Callable[[str], str]
    gap: str
    prefix: str

    def spell(self, p: Polynomial) -> Iterator[str]:
        """Yield the pieces of the text."""
        # A sum without operations has been stored with its terms in their own order.
        return self._sum(_as_written(p) if applications(p) else p)

    def _sum(self, p: Polynomial) -> Iterator[str]:
        gap = self.gap
        if not p:
            yield "0"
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
                    yield self.name(atom)
                elif atom.operation is SIGNED:
                    yield from self._sum(*atom.operands)
                elif atom.operation.name not in _INFIX:
                    yield from self._call(atom)
                else:
                    yield from _enclosed(self._infix(atom), scaled or negated or len(monomial) > 1)

    def _call(self, atom: Application) -> Iterator[str]:
        for index, operand in enumerate(atom.operands):
            yield f",{self.gap}" if index else f"{self.prefix}{atom.operation.name}("
            yield from self._sum(_as_written(operand))
        yield ")"

    def _infix(self, atom: Application) -> Iterator[str]:
        left, right = map(_as_written, atom.operands)
        yield from _enclosed(self._sum(left), len(left) > 1 or left[0][1] < 0)
        yield f"{self.gap}{_INFIX[atom.operation.name]}{self.gap}"
        yield from _enclosed(self._sum(right), not _is_one_word(right))


TEXT = Style(quote, gap="", prefix="")
SOURCE = Style(lambda name: f"Dim({name!r})", gap=" ", prefix="Dim.")


def _as_written(p: Polynomial) -> Polynomial:
    """Return the readable form with a positive term first, as in `5-N`."""
    p = readable(p)
    first = next((index for index, (_, c) in enumerate(p) if c > 0), 0)
    return p[first : first + 1] + p[:first] + p[first + 1 :]


def _is_one_word(p: Polynomial) -> bool:
    atom = lone_atom(p)
    if isinstance(atom, Application):
        return atom.operation.name not in _INFIX
    return atom is not None or (len(p) == 1 and is_constant(p))


def _enclosed(pieces: Iterator[str], is_needed: bool) -> Iterator[str]:
    return itertools.chain("(", pieces, ")") if is_needed else pieces
