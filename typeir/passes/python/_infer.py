"""`infer`, and what it gives."""

import ast
import contextlib
import inspect
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import attrs

import typeir as ti
from typeir import InferenceError, Number, Tensor, Type, UnsupportedTypeError, ops
from typeir.passes.python import _builtins, _statements  # noqa: F401  They enter their handlers.
from typeir.passes.python._contents import new_array
from typeir.passes.python._lifting import Lifter
from typeir.passes.python._machine import Machine
from typeir.passes.python._source import Line, PlacedCall, Sources, pointed_at
from typeir.passes.python._values import joined, type_of
from typeir.shapes import Sizes

_CALLERS_SHOWN = 8
_MISFITS = AttributeError, LookupError, TypeError, ValueError
"""The program's arguments go straight to what stands for a function, and may not fit it."""
_WRAPPED = "__func__", "__wrapped__", "func"


@attrs.frozen
class Result:
    """What is true of every run of a function that succeeds."""

    parameters: Mapping[str, Type]
    """The type of each argument that was given, or taken from an annotation."""
    result: Type
    """The type of what it returns."""
    types: Mapping[tuple[str, int, str], Type]
    """By file, line and name, what an assignment gives that name on all its visits."""
    calls: tuple[PlacedCall, ...]
    """Each array operation, in order. One in a loop that is not unrolled stands for all turns."""
    sizes: Sizes
    """The conditions, each with its `Line` as its origin, and whether they are complete."""
    unknown: tuple[str, ...]
    """The functions that the pass could not see into, and the modules that were not loaded."""
    widenings: tuple[tuple[PlacedCall, Number, Number], ...]
    """Each call in which a scalar widens an array, with the element before and after."""


def infer(
    function: Callable[..., Any],
    /,
    *arguments: object,
    named: Mapping[str, object] | None = None,
    library: ops.Library = ops.numpy,
    sizes: Sizes | None = None,
) -> Result:
    """Type a Python function of arrays from its source, without running it.

    A `Tensor` stands for any array of that type, a `Dim` for an int, and a weak type for any Python
    scalar of that kind. Any other argument stands for itself, and a missing one for its default or
    its annotation. `named` has the arguments that are passed by name. Names are from 0, unless
    `sizes` has ranges for them.

    Raises `InferenceError` or `PromotionError` if no run can succeed, and `UnsupportedTypeError`
    for what cannot be typed soundly. Each shows the line, and the calls that led there.
    """
    if not isinstance(library, ops.Library) or not isinstance(sizes, Sizes | None):
        raise ti.InvalidTypeError("library must be an ops.Library, and sizes a shapes.Sizes")
    if inspect.isfunction(call := type(function).__call__):
        function = types.MethodType(call, function)  # Asking an object anything may run its code.
    inner = _own_function(function)
    m = Machine(library, Sizes() if sizes is None else sizes, Sources(inner.__module__ or ""))
    m.lift, m.node = Lifter(m), m.sources.definition(inner)
    if m.node is None:
        raise UnsupportedTypeError(f"cannot type {inner.__qualname__}: it has no source")
    m.frame.file, signature = inner.__code__.co_filename, inspect.signature(function)
    with _located(m), m.sizes:
        args, kwargs = _arguments(m, signature, inner.__globals__, arguments, named or {})
        bound = signature.bind(*args, **kwargs).arguments
        parameters = {name: type_of(x) for name, x in bound.items()}
        result = type_of(m.call(m.lift(function), *args, **kwargs))
    steps = {id(step): step for step in m.log}.values()  # A call that is repeated logs the same.
    visits: dict[tuple[str, int, str], list[Type]] = {}
    for place, t in dict.fromkeys(step for step in steps if type(step) is tuple):
        visits.setdefault(place, []).append(_simplified(m.sizes, t))
    of_names = {place: joined(*each) for place, each in visits.items()}
    of_names |= {place: new_array(m, t).type for place, t in of_names.items() if type(t) is Tensor}
    calls = tuple([step for step in m.log if type(step) is PlacedCall])
    widenings = tuple(_widenings(library, (step for step in steps if type(step) is PlacedCall)))
    result = _simplified(m.sizes, result)
    return Result(parameters, result, of_names, calls, m.sizes, tuple(m.unknown), widenings)


def _own_function(function: Any) -> Any:
    """Return the Python function that a method, a wrapper or a partial comes down to."""
    while inner := next(filter(None, (getattr(function, n, None) for n in _WRAPPED)), None):
        function = inner
    if not inspect.isfunction(function):
        raise UnsupportedTypeError("cannot type a function that has no Python source")
    return function


def _arguments(
    m: Machine, signature: inspect.Signature, variables: Any, arguments: Any, named: Any
) -> tuple[Any, Any]:
    """Return the arguments' values, with one from its annotation for each that is missing."""
    try:
        given = signature.bind_partial(*arguments, **named).arguments
    except TypeError as error:
        raise InferenceError(f"{error}; it takes {', '.join(signature.parameters)}") from None
    args, kwargs = list(map(m.lift, arguments)), {k: m.lift(x) for k, x in named.items()}
    for name, p in signature.parameters.items():
        if name in given or p.default is not p.empty or p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            continue
        if (annotation := p.annotation) is p.empty:
            raise InferenceError(f"the argument {name} is missing, with no default or annotation")
        if isinstance(annotation, str):
            with contextlib.suppress(Exception):  # Then it is no Python, and may be a type's text.
                annotation = eval(annotation, variables.copy())
        t = ti.parse(annotation) if isinstance(annotation, str) else annotation
        value = m.lift.any_of(t if isinstance(t, ti.Dim) else ti.from_annotation(t))
        if p.kind is not p.KEYWORD_ONLY and list(signature.parameters).index(name) == len(args):
            args.append(value)
        else:
            kwargs[name] = value
    return args, kwargs


@contextlib.contextmanager
def _located(m: Machine) -> Iterator[None]:
    """Add to an error its line, a caret, and the calls that led there."""
    try:
        yield
    except (ti.TypeIRError, RecursionError, *_MISFITS) as error:
        *callers, (file, node, _) = vars(error).pop("trace", [(m.frame.file, m.node, None)])
        origin = Line(file, node.lineno)
        if isinstance(node, ast.stmt) and isinstance(inner := vars(error).get("origin"), Line):
            origin = inner  # What a loop's body requires fails only as the loop ends.
        where = pointed_at(origin, node)
        for file, node, _ in callers[:0:-1][:_CALLERS_SHOWN]:
            where += f"\n  called from {(line := Line(file, node.lineno))}{pointed_at(line, node)}"
        if isinstance(error, RecursionError):
            error = UnsupportedTypeError("cannot type what nests this deep")
        elif not isinstance(error, ti.TypeIRError):
            error = UnsupportedTypeError(f"cannot type this use of its values: {error}")
        error.args, vars(error)["origin"] = (f"{origin}: {error}{where}",), origin
        raise error.with_traceback(None) from None


def _simplified(sizes: Sizes, t: Type) -> Type:
    with contextlib.suppress(ti.InvalidTypeError):  # A size is negative where no run gets to.
        return sizes.simplify(t)
    return t


def _widenings(library: ops.Library, calls: Iterable[PlacedCall]) -> Iterator[Any]:
    for call in {(c.origin, c.column, c.name, c.operands): c for c in calls}.values():
        arrays: list[Any] = [x.element for x in call.args if isinstance(x, Tensor) and x.rank]
        if 0 < len(arrays) < len(call.operands) and isinstance(call.result, Tensor):
            before, after = library.rules.try_promote(*arrays), call.result.element
            is_wider = before is not after and type(before) is type(after) is not ti.Bool
            if is_wider and after in call.operands:
                yield call, before, after
