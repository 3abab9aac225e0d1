"""`Signature`: the type of an operator, from which the result of a call is inferred."""

from __future__ import annotations

import contextlib
import copyreg
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir._types.base import Type
from typeir._types.meta_types import TypeVar
from typeir._types.objects import Function
from typeir.inference._signatures.call import Matcher, result_of
from typeir.inference._signatures.patterns import Declaration, MalformedError
from typeir.inference._signatures.shortcut import Shortcut
from typeir.inference._signatures.size_values import SizeValues
from typeir.inference._signatures.text import fail_at, read_signature, signature_text
from typeir.promotion import RuleSet, get_rules
from typeir.shapes._sizes import Sizes, checked_sizes


@attrs.frozen(getstate_setstate=False, repr=False)
class Signature:
    """A `Function` whose `TypeVar`s and `Dim`s are filled in anew at each call.

    In the shape of a tensor, a `Dim` named like `"*B"` stands for any number of dimensions. Text
    can say more than a `Function` can, and `function` is then the nearest one. Raises
    `InvalidTypeError` if the result has a variable that no parameter binds.

    >>> from typeir import parse
    >>> transpose = Signature.parse("(Tensor[T,(M,N)]) -> Tensor[T,(N,M)]")
    >>> print(transpose.infer(parse("Tensor[f32,(batch,3)]")))
    Tensor[Float32,(3,batch)]
    """

    function: Function
    _declaration: Declaration = attrs.field(init=False, eq=signature_text, hash=False)
    _shortcut: Shortcut = attrs.field(init=False, eq=False)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.function, Function) or self.function.result is None:
            raise InvalidTypeError(
                "a Signature needs a Function with parameters and a result, got "
                f"{brief(self.function)}; Signature.parse reads one from text"
            )
        try:
            self._adopt(Declaration.of_function(self.function), self.function)
        except MalformedError as error:
            raise InvalidTypeError(str(error)) from None

    @classmethod
    def parse(
        cls, text: str, where: Mapping[str, Type | Iterable[Type] | None] | None = None
    ) -> Signature:
        """Read text such as `(Tensor[T,(*B,M,K)], Tensor[T,(*B,K,N)]) -> Tensor[T,(*B,M,N)]`.

        A variable is one capital letter, perhaps with digits, or is declared: after `where` in the
        text, or as a key of `where`, which gives it a bound: a type, or a tuple of types to choose
        from. Raises `ParseError`.
        """
        declaration = read_signature(text, {} if where is None else where)
        for number, parameter in enumerate(declaration.parameters, 1):
            place = None, "the default of parameter", parameter.name or number
            try:
                if default := parameter.default:
                    Matcher(SizeValues(declaration)).match(parameter.pattern, default, place)
            except InferenceError as error:
                fail_at(text, parameter.name, str(error))
        signature = object.__new__(cls)
        signature._adopt(declaration)
        return signature

    def infer(
        self,
        *arguments: Type,
        named: Mapping[str, Type] | None = None,
        rules: str | RuleSet | None = None,
        sizes: Sizes | None = None,
    ) -> Type:
        """Return the type of the result, or raise an `InferenceError` that says what does not fit.

        `named` has the arguments that are passed by name. A type variable must meet one type
        everywhere, unless there are `rules` to promote by. Sizes that must agree are required to in
        `sizes`, which a refused call leaves unchanged.

        An argument may leave things unknown, as a generic does. The result is then above that of
        every call that it stands for, and an error means that all of those calls are refused.
        """
        if sizes is None:
            return self._infer(arguments, named, rules)
        with checked_sizes(sizes):
            return self._infer(arguments, named, rules, sizes, is_kept=True)

    def _infer(
        self,
        arguments: Sequence[Type],
        named: Mapping[str, Type] | None,
        rules: str | RuleSet | None,
        sizes: Sizes | None = None,
        is_kept: bool = False,
    ) -> Type:
        rules = None if rules is None else get_rules(rules)
        key = self._shortcut.key(arguments, rules) if named is None or named == {} else None
        if key and (result := self._shortcut.recall(key, arguments, sizes is not None)):
            return result if sizes is None else sizes.simplify(result)
        result = result_of(SizeValues(self._declaration, sizes, is_kept), arguments, named, rules)
        if key:
            self._shortcut.remember(key, result)
        return result

    def __str__(self) -> str:
        return signature_text(self._declaration)

    def __repr__(self) -> str:
        return f"Signature.parse({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        declaration = self._declaration
        with contextlib.suppress(InvalidTypeError):
            if Signature(self.function) == self:  # A type may hold a value that has no text.
                return Signature, (self.function,)
        where = {v.name: v.bound for v in declaration.variables if isinstance(v, TypeVar)}
        # Loading the types and classes first imports the modules that define the words of the text.
        defaults = [parameter.default for parameter in declaration.parameters]
        needed = [self.function, *defaults, *{node.cls for node in declaration.nodes}]
        state = needed, signature_text(declaration, with_bounds=False), where
        return copyreg.__newobj__, (Signature,), state  # type: ignore[attr-defined]

    def __setstate__(self, state: tuple[object, str, dict[str, Any]]) -> None:
        self._adopt(read_signature(*state[1:]))

    def _adopt(self, declaration: Declaration, function: Function | None = None) -> None:
        object.__setattr__(self, "function", function or declaration.function)
        object.__setattr__(self, "_declaration", declaration)
        object.__setattr__(self, "_shortcut", Shortcut(declaration))
