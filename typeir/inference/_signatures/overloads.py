"""`Overloads`: several signatures of one operator, tried in order."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import attrs

from typeir._sizes.dims import Dim
from typeir._support.caches import Cache
from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir._types.base import Type
from typeir._types.meta_types import Problem, TypeVar
from typeir._types.numbers import Number
from typeir._types.rewriting import Rewriter
from typeir._types.tensors import Tensor
from typeir.inference._facets import TOP
from typeir.inference._lattice import choices, join
from typeir.inference._signatures.call import Matcher
from typeir.inference._signatures.fitting import is_abstract
from typeir.inference._signatures.patterns import Named
from typeir.inference._signatures.signature import Signature
from typeir.inference._signatures.size_values import SizeValues
from typeir.inference._signatures.type_values import UNKNOWN, Solver
from typeir.kernel import Pointer
from typeir.promotion import RuleSet, get_rules
from typeir.shapes import Condition, Sizes
from typeir.shapes._sizes import checked_sizes

_Call: TypeAlias = tuple[Sequence[Type], Named, RuleSet | None]


@attrs.frozen(init=False, repr=False, getstate_setstate=False)
class Overloads:
    """The `signatures` of one operator. A call takes the first that it fits.

    Raises `InvalidTypeError` unless it is given one or more `Signature`s.

    >>> from typeir import float32
    >>> Overloads(Signature.parse("(Int) -> Bool"), Signature.parse("(T) -> T")).infer(float32)
    float32
    """

    signatures: tuple[Signature, ...]
    _takers: Cache[object, tuple[int, ...]] = attrs.field(eq=False, init=False)

    def __init__(self, *signatures: Signature) -> None:
        for signature in signatures or [None]:
            if not isinstance(signature, Signature):
                got = brief(signature) if signatures else "none"
                hint = "Signature.parse reads one from text"
                raise InvalidTypeError(f"Overloads takes one or more Signatures, got {got}; {hint}")
        object.__setattr__(self, "signatures", signatures)
        object.__setattr__(self, "_takers", Cache(4096))

    def resolve(
        self,
        *arguments: Type,
        named: Named = None,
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
        named: Named = None,
        rules: str | RuleSet | None = None,
        sizes: Sizes | None = None,
    ) -> Type:
        """Return the result of the signature that `resolve` gives, or raise as it does.

        If what the arguments leave unknown decides which one fits, it is the join of the results,
        and nothing is required of `sizes`.
        """
        call = arguments, named, None if rules is None else get_rules(rules)
        if len(candidates := self._candidates(arguments, named)) == 1:
            with contextlib.suppress(InferenceError):  # There is no need for a trial.
                only = self.signatures[candidates[0]]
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

    def _candidates(self, arguments: Sequence[Type], named: Named) -> Sequence[int]:
        """Return the index of each signature that no argument rules out alone, till one is left.

        Wording a refusal is slow, so the others are tried only for the sake of an error.
        """
        candidates: Sequence[int] = range(len(self.signatures))
        if not (named is None or isinstance(named, dict)):
            return candidates
        count, names = len(arguments), tuple(named or ())
        t: Any
        for index, t in enumerate(arguments):
            is_tensor = type(t) is Tensor and t.shape is not None
            element = t.element if is_tensor else t
            if len(candidates) < 2 or not isinstance(element, Number | Pointer):
                continue
            # A tensor's rank and its element are tried apart, so that few trials serve all pairs.
            for trait in (len(t.shape), element) if is_tensor else (element,):
                key = candidates, count, names, index, trait, is_tensor
                if (takers := self._takers.get(key)) is None:
                    vague: list[Type] = [TOP] * count
                    vague[index] = _any_tensor(trait) if is_tensor else t
                    fitting = (n for n in candidates if _may_take(self.signatures[n], vague, names))
                    takers = self._takers.keep(key, tuple(fitting))
                candidates = takers
        return candidates

    def _fits(self, call: _Call, sizes: Sizes) -> Iterator[tuple[Signature, Type, bool]]:
        """Yield each signature that may fit, its result, and whether it needs nothing of the sizes.

        Raises `InferenceError` if there is none.
        """
        for tried in [self.signatures[n] for n in self._candidates(*call[:2])], self.signatures:
            errors = []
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


def _any_tensor(trait: Type | int) -> Tensor:
    """Return the type of every tensor of an element, or of a rank."""
    return Tensor(TOP, [None] * trait) if isinstance(trait, int) else Tensor(trait)


def _may_take(signature: Signature, arguments: list[Type], names: tuple[str, ...]) -> bool:
    """Whether a signature may take these arguments and some by these names, under any rules."""
    declaration = signature._declaration
    matcher = Matcher(SizeValues(declaration))
    try:
        for assignment in declaration.assign(arguments, dict.fromkeys(names, TOP)):
            matcher.match(*assignment)
        for variable, uses in matcher.uses.items():
            # Under rules, a variable that is met again may be promoted into its bound,
            # but a tensor never becomes a number.
            is_number = all(isinstance(t, Number) for t in choices(variable))
            for use in uses:
                if len(uses) == 1 or (is_number and isinstance(use.type, Tensor)):
                    Solver(variable, None, matcher.sizes).value([use])
    except InferenceError:
        return False
    return True


class _UnknownAsAny(Rewriter):
    def replace(self, part: Type | Dim) -> object:
        return TOP if part is UNKNOWN else super().replace(part)


def _fits_all(signature: Signature, call: _Call, sizes: Sizes) -> bool:
    """Whether every call that the arguments stand for is sure to fit.

    Each unknown is replaced by a name of its own, of which a signature can assume nothing.
    """
    arguments, named, rules = call
    if Problem() in (*arguments, *(named or {}).values()):
        return True  # It follows an error, and so stands for no call.
    names = (f"unknown {number}" for number in itertools.count())

    def opaque(t: Any) -> Type:
        if isinstance(t, Tensor) and t.shape is not None and t.element:
            shape = [Dim(next(names)) if size is None else size for size in t.shape]
            return attrs.evolve(t, element=opaque(t.element), shape=shape)
        if isinstance(t, Pointer):
            return Pointer(opaque(t.element), next(names) if t.space is None else t.space)
        t = t if isinstance(t, Number) else _UnknownAsAny()(t)
        return TypeVar(next(names), t) if is_abstract(t) else t

    by_name = {name: opaque(t) for name, t in (named or {}).items()}
    with sizes.trial(rigid=False) as required:
        try:
            signature._infer(list(map(opaque, arguments)), by_name, rules, sizes)
        except (InferenceError, InvalidTypeError):
            return False
    return not required
