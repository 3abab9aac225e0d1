"""`Overloads`: several signatures of one operator, tried in order."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Final, TypeAlias

import attrs

from typeir._sizes.dims import Dim
from typeir._support.errors import InferenceError, InvalidTypeError
from typeir._support.writer import brief
from typeir._types.base import Type
from typeir._types.meta_types import TypeVar
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir.inference._facets import TOP
from typeir.inference._lattice import join
from typeir.inference._signatures.abstract import is_abstract
from typeir.inference._signatures.arguments import assigned
from typeir.inference._signatures.call import Call
from typeir.inference._signatures.signature import Signature
from typeir.inference._signatures.size_values import SizeValues
from typeir.inference._signatures.type_values import value_of
from typeir.kernel import Pointer
from typeir.promotion import RuleSet, get_rules

_Named: TypeAlias = Mapping[str, Type] | None
_Outline: TypeAlias = tuple[type[Type], Type | None, int | None]
"""The class of a number or a tensor, the number, and the rank."""
_OUTLINES_KEPT: Final = 1024


@attrs.frozen(init=False, repr=False, getstate_setstate=False)
class Overloads:
    """The `signatures` of one operator. A call takes the first that it fits.

    Raises `InvalidTypeError` unless it is given one or more `Signature`s.
    """

    signatures: tuple[Signature, ...]
    _takers: Callable[[int, int, _Outline], int] = attrs.field(eq=False, init=False)

    def __init__(self, *signatures: Signature) -> None:
        for signature in signatures or [None]:
            if not isinstance(signature, Signature):
                got = brief(signature) if signatures else "none"
                hint = "Signature.parse reads one from text"
                raise InvalidTypeError(f"Overloads takes one or more Signatures, got {got}; {hint}")
        takers = functools.lru_cache(_OUTLINES_KEPT)(functools.partial(_takers, signatures))
        object.__setattr__(self, "signatures", signatures)
        object.__setattr__(self, "_takers", takers)

    def resolve(
        self, *arguments: Type, named: _Named = None, rules: str | RuleSet | None = None
    ) -> Signature:
        """Return the first signature that these arguments fit, taking what `Signature.infer` does.

        Raises an `InferenceError` that gives each one's reason if there is none.
        """
        return next(self._fits(arguments, named, None if rules is None else get_rules(rules)))[0]

    def infer(
        self, *arguments: Type, named: _Named = None, rules: str | RuleSet | None = None
    ) -> Type:
        """Return the result of the signature that `resolve` gives, or raise as it does.

        If what the arguments leave unknown decides which one fits, it is the join of the results.
        """
        rule_set = None if rules is None else get_rules(rules)
        fits = self._fits(arguments, named, rule_set)
        signature, result = next(fits)
        for following, other in fits:
            if _always_fits(signature, arguments, named, rule_set):
                break
            signature, result = following, join(result, other)
        return result

    def __str__(self) -> str:
        return "\n".join(map(str, self.signatures))

    def __repr__(self) -> str:
        return f"Overloads({', '.join(map(repr, self.signatures))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Overloads, self.signatures

    def _fits(
        self, arguments: Sequence[Type], named: _Named, rules: RuleSet | None
    ) -> Iterator[tuple[Signature, Type]]:
        """Yield each signature that fits, with its result. Raise if there is none."""
        # Wording a refusal is slow, so those that one argument alone rules out are not tried.
        candidates = -1
        for index, argument in enumerate(arguments if named is None else ()):
            if outline := _outline(argument):
                candidates &= self._takers(len(arguments), index, outline)
        has_fit = False
        for number, signature in enumerate(self.signatures):
            if candidates >> number & 1:
                try:
                    result = signature._infer(arguments, named, rules, SizeValues())
                except InferenceError:
                    continue
                has_fit = True
                yield signature, result
        if not has_fit:
            raise self._refusal(arguments, named, rules)

    def _refusal(
        self, arguments: Sequence[Type], named: _Named, rules: RuleSet | None
    ) -> InferenceError:
        lines, errors = ["no overload fits:"], []
        for signature in self.signatures:
            try:
                signature._infer(arguments, named, rules, SizeValues())
            except InferenceError as error:
                errors.append(error)
                lines += [f"  {signature}", f"    {error}"]
        refusal = InferenceError("\n".join(lines))
        for name in ("argument", "expected", "got"):  # Each is known where all the reasons agree.
            first, *others = (getattr(error, name) for error in errors)
            if all(value == first for value in others):
                setattr(refusal, name, first)
        return refusal


def _outline(t: Type) -> _Outline | None:
    if isinstance(t, Number):
        return Number, t, None
    if type(t) is Tensor and isinstance(t.element, Number):
        return Tensor, t.element, t.rank
    return None


def _takers(signatures: Sequence[Signature], count: int, index: int, outline: _Outline) -> int:
    """Return a bit for each signature that may take such an argument, at this place of `count`."""
    cls, number, rank = outline
    t: Any = number if cls is Number else Tensor(number, None if rank is None else [None] * rank)
    arguments = [t if n == index else TOP for n in range(count)]
    mask = 0
    for bit, signature in enumerate(signatures):
        with contextlib.suppress(InferenceError):
            call = Call(SizeValues())
            for pattern, argument, place in assigned(signature._declaration, arguments, None):
                call.match(pattern, argument, place)
            # Under rules, a variable that is met again may be promoted into its bound.
            for variable, uses in call.uses.items():
                if len(uses) == 1:
                    value_of(variable, uses, None, call.sizes)
            mask |= 1 << bit
    return mask


def _always_fits(
    signature: Signature, arguments: Sequence[Type], named: _Named, rules: RuleSet | None
) -> bool:
    """Whether every call that the arguments stand for is sure to fit.

    Each unknown is replaced by a name of its own, of which a signature can assume nothing.
    """
    names = (f"unknown {number}" for number in itertools.count())

    def opaque(t: Any) -> Type:
        if isinstance(t, Tensor) and t.shape is not None and t.element:
            shape = [Dim(next(names)) if size is None else size for size in t.shape]
            return attrs.evolve(t, element=opaque(t.element), shape=shape)
        if isinstance(t, Pointer):
            return Pointer(opaque(t.element), next(names) if t.space is None else t.space)
        return TypeVar(next(names), t) if is_abstract(t) else t

    sizes = SizeValues()
    by_name = {name: opaque(t) for name, t in (named or {}).items()}
    try:
        signature._infer(list(map(opaque, arguments)), by_name, rules, sizes)
    except (InferenceError, InvalidTypeError):
        return False
    return sizes.are_certain()
