"""`Overloads`: several signatures of one operator, tried in order."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final, TypeAlias

import attrs

from typeir._sizes.dims import Dim
from typeir._support.caches import Cache
from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir._types.base import Type
from typeir._types.meta_types import TypeVar
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir.inference._facets import TOP
from typeir.inference._lattice import join
from typeir.inference._order import choices
from typeir.inference._signatures.abstract import is_abstract
from typeir.inference._signatures.arguments import assigned
from typeir.inference._signatures.call import Call
from typeir.inference._signatures.signature import Signature
from typeir.inference._signatures.size_values import SizeValues
from typeir.inference._signatures.type_values import value_of
from typeir.kernel import Pointer
from typeir.promotion import RuleSet, get_rules
from typeir.shapes import Condition, Sizes
from typeir.shapes._sizes import checked_sizes

_Named: TypeAlias = Mapping[str, Type] | None
_Call: TypeAlias = tuple[Sequence[Type], _Named, RuleSet | None]
_TAKERS: Final[Cache[object, int]] = Cache(4096)


@attrs.frozen(init=False, repr=False, getstate_setstate=False)
class Overloads:
    """The `signatures` of one operator. A call takes the first that it fits.

    Raises `InvalidTypeError` unless it is given one or more `Signature`s.

    >>> from typeir import float32
    >>> Overloads(Signature.parse("(Int) -> Bool"), Signature.parse("(T) -> T")).infer(float32)
    float32
    """

    signatures: tuple[Signature, ...]
    _token: object = attrs.field(eq=False, init=False)

    def __init__(self, *signatures: Signature) -> None:
        for signature in signatures or [None]:
            if not isinstance(signature, Signature):
                got = brief(signature) if signatures else "none"
                hint = "Signature.parse reads one from text"
                raise InvalidTypeError(f"Overloads takes one or more Signatures, got {got}; {hint}")
        object.__setattr__(self, "signatures", signatures)
        object.__setattr__(self, "_token", object())

    def resolve(
        self,
        *arguments: Type,
        named: _Named = None,
        rules: str | RuleSet | None = None,
        sizes: Sizes | None = None,
    ) -> Signature:
        """Return the first signature that these arguments fit, taking what `Signature.infer` does.

        It requires nothing of `sizes`. Raises an `InferenceError` that gives each one's reason if
        there is none.
        """
        call = arguments, named, None if rules is None else get_rules(rules)
        return next(self._fits(call, Sizes() if sizes is None else checked_sizes(sizes)))[0]

    def infer(
        self,
        *arguments: Type,
        named: _Named = None,
        rules: str | RuleSet | None = None,
        sizes: Sizes | None = None,
    ) -> Type:
        """Return the result of the signature that `resolve` gives, or raise as it does.

        If what the arguments leave unknown decides which one fits, it is the join of the results,
        and nothing is required of `sizes`.
        """
        call = arguments, named, None if rules is None else get_rules(rules)
        if (candidates := self._candidates(arguments, named)).bit_count() == 1:
            with contextlib.suppress(InferenceError):  # There is no need for a trial.
                only = self.signatures[candidates.bit_length() - 1]
                return only.infer(*arguments, named=named, rules=call[2], sizes=sizes)
        scratch = Sizes() if sizes is None else checked_sizes(sizes)
        results, is_certain = [], False
        for signature, result, is_unconditional in self._fits(call, scratch):
            results.append(result)
            if is_certain := is_unconditional and _fits_all(signature, call, scratch):
                break
        if sizes is not None and len(results) == 1:
            return signature.infer(*arguments, named=named, rules=call[2], sizes=sizes)
        if sizes is not None and not is_certain:
            with sizes.trial():  # Under rigid sizes, the last must take all that the others leave.
                signature._infer(*call, sizes)
            sizes.drop("the sizes decide which overload fits")
        return join(*results)

    def __str__(self) -> str:
        return "\n".join(map(str, self.signatures))

    def __repr__(self) -> str:
        return f"Overloads({', '.join(map(repr, self.signatures))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Overloads, self.signatures

    def _candidates(self, arguments: Sequence[Type], named: _Named) -> int:
        """Return a bit for each signature that no argument rules out alone.

        Wording a refusal is slow, so the others are tried only for the sake of an error.
        """
        candidates, count = (1 << len(self.signatures)) - 1, len(arguments)
        if not (named is None or isinstance(named, dict)):
            return candidates
        names = tuple(named or ())
        t: Any
        for index, t in enumerate(arguments):
            is_tensor = type(t) is Tensor and t.shape is not None
            element = t.element if is_tensor else t
            if not isinstance(element, Number | Pointer):
                continue
            # A tensor's rank and its element are tried apart, so that few trials serve all pairs.
            for trait in (len(t.shape), element) if is_tensor else (element,):
                key = self._token, candidates, count, names, index, trait, is_tensor
                if (takers := _TAKERS.get(key)) is None:
                    takers = _TAKERS.keep(key, _takers(self.signatures, *key[1:]))
                candidates = takers
        return candidates

    def _fits(self, call: _Call, sizes: Sizes) -> Iterator[tuple[Signature, Type, bool]]:
        """Yield each signature that may fit, its result, and whether it needs nothing of the sizes.

        Raises `InferenceError` if there is none.
        """
        errors: list[InferenceError] = []
        for candidates in self._candidates(*call[:2]), -1:
            errors.clear()
            tried = [each for bit, each in enumerate(self.signatures) if candidates >> bit & 1]
            for signature in tried:
                try:
                    with sizes.trial(rigid=False) as required:
                        result = signature._infer(*call, sizes)
                except InferenceError as error:
                    errors.append(error)
                else:
                    yield signature, result, not any(isinstance(x, Condition) for x in required)
            if len(errors) < len(tried):
                return
        raise _refusal(self.signatures, errors)


def _refusal(signatures: Sequence[Signature], errors: list[InferenceError]) -> InferenceError:
    reasons = (f"\n  {each}\n    {error}" for each, error in zip(signatures, errors, strict=True))
    refusal = InferenceError(f"no overload fits:{''.join(reasons)}")
    for name in ("argument", "expected", "got"):  # Each is known where all the reasons agree.
        first, *others = (getattr(error, name) for error in errors)
        if all(value == first for value in others):
            setattr(refusal, name, first)
    return refusal


def _takers(
    signatures: Sequence[Signature],
    candidates: int,
    count: int,
    names: tuple[str, ...],
    index: int,
    trait: Type | int,
    is_tensor: bool,
) -> int:
    """Return the candidates that may take, at `index`, an argument of this element or rank."""
    if isinstance(trait, int):
        t: Type = Tensor(TOP, [None] * trait)
    else:
        t = Tensor(trait) if is_tensor else trait
    arguments = [t if n == index else TOP for n in range(count)]
    mask = 0
    for bit, signature in enumerate(signatures):
        if not candidates >> bit & 1:
            continue
        with contextlib.suppress(InferenceError):
            call, named = Call(SizeValues()), dict.fromkeys(names, TOP)
            for pattern, argument, place in assigned(signature._declaration, arguments, named):
                call.match(pattern, argument, place)
            for variable, uses in call.uses.items():
                # Under rules, a variable that is met again may be promoted into its bound,
                # but a tensor never becomes a number.
                if len(uses) > 1 and not _is_number(variable):
                    continue
                for use in uses:
                    if len(uses) == 1 or isinstance(use.type, Tensor):
                        value_of(variable, [use], None, call.sizes)
            mask |= 1 << bit
    return mask


def _is_number(variable: Any) -> bool:
    return bool(variable.bound) and all(isinstance(t, Number) for t in choices(variable))


def _fits_all(signature: Signature, call: _Call, sizes: Sizes) -> bool:
    """Whether every call that the arguments stand for is sure to fit.

    Each unknown is replaced by a name of its own, of which a signature can assume nothing.
    """
    arguments, named, rules = call
    names = (f"unknown {number}" for number in itertools.count())

    def opaque(t: Any) -> Type:
        if isinstance(t, Tensor) and t.shape is not None and t.element:
            shape = [Dim(next(names)) if size is None else size for size in t.shape]
            return attrs.evolve(t, element=opaque(t.element), shape=shape)
        if isinstance(t, Pointer):
            return Pointer(opaque(t.element), next(names) if t.space is None else t.space)
        return TypeVar(next(names), t) if is_abstract(t) else t

    by_name = {name: opaque(t) for name, t in (named or {}).items()}
    with sizes.trial(rigid=False) as required:
        try:
            signature._infer(list(map(opaque, arguments)), by_name, rules, sizes)
        except (InferenceError, InvalidTypeError):
            return False
    return not required
