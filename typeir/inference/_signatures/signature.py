"""`Signature`: the type of an operator, from which the result of a call is inferred."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from typeir._support.errors import InferenceError, InvalidTypeError
from typeir._support.writer import brief
from typeir._types.base import Type, require_type
from typeir._types.meta_types import TypeVar
from typeir._types.objects import Function
from typeir.inference._facets import BOTTOM
from typeir.inference._signatures.call import Call
from typeir.inference._signatures.patterns import FlawError, Patterns
from typeir.inference._signatures.text import read_signature, signature_text
from typeir.promotion import RuleSet, get_rules


@attrs.frozen(getstate_setstate=False)
class Signature:
    """A `Function` whose `TypeVar`s and `Dim`s are filled in anew at each call.

    In the shape of a tensor, a `Dim` named like `"*B"` stands for any number of dimensions.
    """

    function: Function
    _patterns: Patterns = attrs.field(init=False, eq=False, repr=False)

    @_patterns.default
    def _survey(self) -> Patterns:
        if not isinstance(self.function, Function) or self.function.result is None:
            raise InvalidTypeError(
                "a Signature needs a Function with parameters and a result, got "
                f"{brief(self.function)}; Signature.parse reads one from text"
            )
        try:
            return Patterns(self.function)
        except FlawError as flaw:
            raise InvalidTypeError(str(flaw)) from None

    @classmethod
    def parse(
        cls, text: str, where: Mapping[str, Type | Iterable[Type] | None] | None = None
    ) -> Signature:
        """Read text such as `(Tensor[T,(*B,M,K)], Tensor[T,(*B,K,N)]) -> Tensor[T,(*B,M,N)]`.

        A type variable is one capital letter, perhaps with digits, or a key of `where`, which
        gives it a bound: a type, or a tuple of types to choose from. Raises `ParseError`.
        """
        return cls(read_signature(text, {} if where is None else where))

    def infer(self, *arguments: Type, rules: str | RuleSet | None = None) -> Type:
        """Return the type of the result, or raise an `InferenceError` that says what does not fit.

        A type variable must meet one type everywhere, unless there are `rules` to promote by.
        An argument may leave things unknown, as a generic does. The result is then above that of
        every call that it stands for, and an error means that all of those calls are refused.
        """
        rule_set = None if rules is None else get_rules(rules)
        function: Any = self.function
        parameters = function.parameters
        if len(arguments) != len(parameters):
            expected = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
            raise InferenceError(f"expected {expected}, got {len(arguments)}")
        call = Call(self._patterns)
        for number, argument in enumerate(arguments, 1):
            if not isinstance(argument, Type):
                require_type(argument, f"argument {number}", InferenceError)
            call.match(parameters[number - 1], argument, (None, "argument", number))
        # No value has the type Never, so a call with such an argument cannot happen.
        return BOTTOM if BOTTOM in arguments else call.result(function.result, rule_set)

    def __str__(self) -> str:
        variables = [v for v in self._patterns.bound if isinstance(v, TypeVar)]
        return signature_text(self.function, sorted(variables, key=str))

    def __reduce__(self) -> tuple[Any, ...]:
        return Signature, (self.function,)
