"""Giving each argument of a call its parameter, as Python does."""

import functools
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from typeir._support.errors import InferenceError, Place, brief, error_at, quote, suggestion
from typeir._types.base import Type, require_type
from typeir.inference._signatures.declaration import Declaration, Parameter
from typeir.inference._signatures.patterns import Pattern

Assignment: TypeAlias = tuple[Pattern, Type, Place]


def assigned(
    declaration: Declaration, arguments: Sequence[Type], named: Mapping[str, Type] | None
) -> list[Assignment]:
    """Return each argument and default with its pattern and place, or raise `InferenceError`."""
    parameters = declaration.parameters
    if named is None and declaration.is_positional and len(arguments) == len(parameters):
        return [_checked(parameters[n], t, n + 1) for n, t in enumerate(arguments)]
    if not isinstance(named := {} if named is None else named, Mapping):
        raise InferenceError(f"named must be like {{'mask': bool_}}, got {brief(named)}")
    names = {p.name: p.name for p in parameters if p.name and not p.is_variadic}
    for given in named:
        if given not in names:
            key = given if isinstance(given, str) else brief(given)
            cause = f"no parameter has this name{suggestion(key, names)}"
            raise error_at((None, "argument", key), cause)

    assignments: list[Assignment] = []
    taken = 0
    for number, parameter in enumerate(parameters, 1):
        name = parameter.name
        end = len(arguments) if parameter.is_variadic else min(taken + 1, len(arguments))
        if parameter.is_variadic or taken < end:
            if name in names and name in named:
                raise error_at((None, "argument", name), "it is also given by position")
            assignments += [_checked(parameter, arguments[n], n + 1) for n in range(taken, end)]
            taken = end
        elif name and name in named:
            assignments.append(_checked(parameter, named[name], name))
        elif parameter.default:
            assignments.append(_checked(parameter, parameter.default, name or number))
        elif name:
            raise error_at((None, "argument", name), "it is missing, and has no default")
        else:
            raise _wrong_count(parameters, len(arguments))
    if taken < len(arguments):
        raise _wrong_count(parameters, len(arguments))
    return assignments


def _checked(parameter: Parameter, argument: Type, key: int | str) -> Assignment:
    if not isinstance(argument, Type):
        cause = f"argument {quote(key) if isinstance(key, str) else key}"
        require_type(argument, cause, functools.partial(_error_about, key))
    return parameter.pattern, argument, (None, "argument", key)


def _error_about(key: int | str, message: str) -> InferenceError:
    error = InferenceError(message)
    error.argument = key
    return error


def _wrong_count(parameters: Sequence[Parameter], count: int) -> InferenceError:
    star = next((n for n, parameter in enumerate(parameters) if parameter.is_variadic), None)
    positional = parameters[:star]
    least = sum(parameter.default is None for parameter in positional)
    expected = str(least)
    if star is not None:
        expected += " or more"
    elif least < len(positional):
        expected += f" to {len(positional)}"
    noun = "argument" if expected == "1" else "arguments"
    return InferenceError(f"expected {expected} {noun}, got {count}")
