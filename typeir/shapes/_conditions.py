"""`Condition`: what a run needs of its sizes, as a clause and in words."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Final, NamedTuple, TypeAlias

import attrs

from typeir._sizes import polynomial
from typeir._sizes.claims import Claim, Clause, is_true, opposite
from typeir._sizes.dims import Dim, as_integer, from_polynomial, name_of, to_polynomial
from typeir._sizes.polynomial import Polynomial, negate, shift, subtract
from typeir._support.coercion import exact_int
from typeir._support.errors import InvalidTypeError, brief, one_of

_Form: TypeAlias = tuple[Dim | int, str, Dim | int]


class Relation(NamedTuple):
    """What a relation means, and how it is said."""

    words: str
    clause: Callable[[Polynomial, Polynomial], Clause]
    mirror: str = ""
    negation: str = ""


def _equal(p: Polynomial, q: Polynomial | None = None) -> Claim:
    return shift(p, -1) if q is None else subtract(p, q), "=="


def _at_least(p: Polynomial, q: Polynomial, margin: int = 0) -> Clause:
    return ((shift(subtract(p, q), -margin), ">="),)


COMPARISONS: Final = {
    "==": Relation("{} must equal {}", lambda p, q: (_equal(p, q),), "==", "!="),
    "!=": Relation("{} must differ from {}", lambda p, q: (opposite(_equal(p, q)),), "!=", "=="),
    "<": Relation("{} must be less than {}", lambda p, q: _at_least(q, p, 1), ">", ">="),
    "<=": Relation("{} must be at most {}", lambda p, q: _at_least(q, p), ">=", ">"),
    ">": Relation("{} must be more than {}", lambda p, q: _at_least(p, q, 1), "<", "<="),
    ">=": Relation("{} must be at least {}", _at_least, "<=", "<"),
}
BROADCASTS_WITH: Final = "broadcasts with"
BROADCASTS_TO: Final = "broadcasts to"
RELATIONS: Final = COMPARISONS | {
    BROADCASTS_WITH: Relation(
        "{} and {} must be equal, or one must be 1",
        lambda p, q: (_equal(p), _equal(q), _equal(p, q)),
        BROADCASTS_WITH,
    ),
    BROADCASTS_TO: Relation("{} must be 1 or {}", lambda p, q: (_equal(p), _equal(p, q))),
}


def checked_relation(text: str, among: Mapping[str, Relation] = RELATIONS) -> str:
    if type(text) is str and text in among:
        return text
    if isinstance(text, str) and (word := " ".join(text.lower().split())) in among:
        return word
    raise InvalidTypeError(f"a relation must be {one_of(among)}, got {brief(text)}")


def integer_values(values: Mapping[Any, Any]) -> dict[str, int]:
    """Return a mapping of names or their `Dim`s to integers, or raise `InvalidTypeError`."""
    if not isinstance(values, Mapping):
        raise InvalidTypeError(f"expected a mapping such as {{'N': 8}}, got {brief(values)}")
    result = {}
    for key, value in values.items():
        if (number := exact_int(value)) is None:
            raise InvalidTypeError(f"{brief(key)} must be an integer, got {brief(value)}")
        result[name_of(key)] = number
    return result


def _guards(guards: Iterable[Condition]) -> tuple[Condition, ...]:
    for guard in (guards := tuple(guards)):
        if not isinstance(guard, Condition) or guard.guards or guard.relation not in COMPARISONS:
            raise InvalidTypeError(f"a guard must be a plain comparison, got {brief(guard)}")
    return guards


@attrs.frozen(getstate_setstate=False)
class Condition:
    """A relation between two sizes, such as `seq <= 512`, that no successful run breaks.

    `relation` is `==`, `!=`, `<`, `<=`, `>`, `>=`, `broadcasts with` (they are equal, or either is
    1) or `broadcasts to` (they are equal, or `left` is 1). It applies only where all its `guards`
    hold, which are comparisons. `origin` is what `Sizes.at` was given, and does not count in
    equality. Raises `InvalidTypeError` for any other relation or guard.

    >>> print(Condition("M", ">=", "L", guards=[Condition("L", ">", 1)]))
    if L > 1: M >= L
    """

    left: Dim | int = attrs.field(converter=as_integer)
    relation: str = attrs.field(converter=checked_relation)
    right: Dim | int = attrs.field(converter=as_integer)
    guards: tuple[Condition, ...] = attrs.field(default=(), converter=_guards)
    origin: Any = attrs.field(default=None, eq=False)

    @property
    def symbols(self) -> frozenset[str]:
        """The names in it, and in its guards."""
        return frozenset(polynomial.symbols(terms_of(self)))

    def holds(self, values: Mapping[str, Any]) -> bool:
        """Whether it is true when each name has the integer that `values` gives it.

        It is false where it would divide by 0. Raises `InvalidTypeError` if a name has no value.
        """
        try:
            return is_true(clause_of(self), integer_values(values))
        except KeyError as error:
            cause = f"{brief(error.args[0])} has no value"
            raise InvalidTypeError(f"cannot evaluate {self}: {cause}") from None

    def __str__(self) -> str:
        guards = f"if {' and '.join(map(str, self.guards))}: " if self.guards else ""
        return f"{guards}{self.left} {self.relation} {self.right}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Condition, (self.left, self.relation, self.right, self.guards, self.origin)


def terms_of(condition: Condition) -> Polynomial:
    """Return the terms of every side, in its guards too, to look through for atoms."""
    sides = [side for c in (*condition.guards, condition) for side in (c.left, c.right)]
    return tuple([term for side in sides for term in to_polynomial(side)])


def brief_condition(c: Condition) -> str:
    text = str(c)
    return text if len(text) <= 200 else f"{text[:200]}..."


def clause_of(c: Condition) -> Clause:
    """Return the claims of which a condition needs one: that a guard fails, or its relation."""
    body = RELATIONS[c.relation].clause(to_polynomial(c.left), to_polynomial(c.right))
    return (*[opposite(*clause_of(guard)) for guard in c.guards], *body) if c.guards else body


def negated(c: Condition, guards: Iterable[Condition] = (), origin: object = None) -> Condition:
    """Return the opposite of a comparison."""
    return Condition(c.left, COMPARISONS[c.relation].negation, c.right, guards, origin)


def rewritten(c: Condition, rewrite: Callable[[Polynomial], Polynomial]) -> Condition:
    """Return a condition with each side rewritten, in its guards too."""
    left, right = (from_polynomial(rewrite(to_polynomial(side))) for side in (c.left, c.right))
    return Condition(left, c.relation, right, [rewritten(g, rewrite) for g in c.guards], c.origin)


def worded(c: Condition, is_guard: bool = False) -> Condition:
    """Return a condition as it was given, or in a form that is much shorter or is solved."""
    form = c.left, c.relation, c.right
    if c.relation == BROADCASTS_WITH:
        form = _number_last(form)
    elif c.relation in COMPARISONS and not _is_solved(c):
        best = min(map(_number_last, _forms(*clause_of(c)[-1])), key=_clutter)
        has_number = isinstance(c.left, int) or isinstance(c.right, int)
        slack = 4 / 3 if c.relation in ("==", "!=") else 1  # An equation is often best as it is.
        is_kept = (is_guard or not has_number) and _clutter(form) <= slack * _clutter(best)
        form = _number_last(form) if is_kept else best
    return Condition(*form, [worded(guard, is_guard=True) for guard in c.guards], c.origin)


def _is_solved(c: Condition) -> bool:
    is_strict = c.relation in ("<", ">")
    return not is_strict and isinstance(c.right, int) and {*"+-*"}.isdisjoint(str(c.left))


def _forms(p: Polynomial, relation: str) -> Iterator[_Form]:
    """Yield ways to write a claim: with no minus sign, and then with only a number on the right."""
    is_order = relation == ">="
    for q, word in [(p, relation)] + [(shift(p, 1), ">")] * (is_order and len(p) > 2):
        plus = from_polynomial(tuple([term for term in q if term[1] > 0]))
        minus = from_polynomial(tuple([(monomial, -n) for monomial, n in q if n < 0]))
        yield (minus, RELATIONS[word].mirror, plus) if is_order else (plus, word, minus)
    for q, word in (p, relation), (negate(p), RELATIONS[relation].mirror):
        for number in polynomial.constant_term(q), 0:
            yield from_polynomial(shift(q, -number)), word, -number


def _number_last(form: _Form) -> _Form:
    left, relation, right = form
    return (right, RELATIONS[relation].mirror, left) if isinstance(left, int) else form


def _clutter(form: _Form) -> int:
    text = f"{form[0]}{form[2]}"
    return len(text) + 2 * text.count("(-")
