"""Calls of the program's functions and classes, and of those that cannot be entered."""

import ast
import dataclasses
import enum
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, MappingView
from types import SimpleNamespace
from typing import Any, Final

import attrs

from typeir import InferenceError, Number
from typeir.passes.python import _arrays as arrays, _values as v
from typeir.passes.python._lifting import home_of, slots_of
from typeir.passes.python._loops import FLAGS
from typeir.passes.python._machine import Machine, handles, refuse
from typeir.passes.python._repeats import once
from typeir.passes.python._scalars import computed
from typeir.passes.python._values import UNBOUND, UNKNOWN, Box, Closure, Frame, Value

BUILTINS: Final[dict[object, Callable[..., Value]]] = {}
"""What the pass does in the place of each of Python's own functions and classes."""
RESULT: Final = "<result>"

_PLAIN_CLASSES: Final = {list, tuple, dict, Iterator, MappingView, SimpleNamespace}
_MAX_DEPTH: Final = 24
_MAX_RECURSIONS: Final = 2000


def class_member(m: Machine, classes: Iterable[type], name: str, instance: Value) -> Value:
    """Return an attribute from the first of some classes that has it, bound to an instance."""
    cls, own = (instance, None) if isinstance(instance, type) else (instance.cls, instance)
    for owner in classes:
        raw = vars(owner).get(name)
        if own and type(raw) is property:
            return m.call(m.lift(raw.fget), own)
        if own and type(raw) is functools.cached_property:
            m.write(own, name, value := m.call(m.lift(raw.func), own))
            return value
        if type(raw) in (staticmethod, classmethod):
            return v.bound(m.lift(raw.__func__), *[cls] * (type(raw) is classmethod))  # type: ignore[union-attr]
        if (member := m.read(m.lift.scope(owner), name)) is not UNBOUND:
            if type(member) is Box and m.sources.has(member.cls):
                getter = special_method(m, member, "get")
                return m.call(getter, own, cls) if getter else member
            if own and type(raw) is enum.property:
                return m.read(own, f"_{name}_")  # Its `name` or its `value`.
            if own and type(member) is Box and hasattr(member.cls, "__get__"):
                return unknown_call(m, None, own)
            is_method = type(member) is Closure or hasattr(type(member), "__get__")
            return v.bound(member, own) if own and is_method else member
    return UNBOUND


def special_method(m: Machine, x: Value, name: str) -> Value:
    """Return a method such as `__add__` of an object that is no container, or None."""
    if type(x) is not Box or x.cls in _PLAIN_CLASSES:
        return None
    classes = (cls for cls in x.cls.__mro__ if cls not in (tuple, object))
    method = class_member(m, classes, f"__{name.rstrip('_')}__", x)
    return None if method is UNBOUND else method


def escape(m: Machine, *values: Value) -> Value:
    """Forget all that code which the pass cannot see may do to these values, now or later."""
    pending, seen = list(values), set()
    for x in pending:
        if id(x) in seen:
            continue
        seen.add(id(x))
        # Another package's object, such as a logger, holds none of the program's values.
        if type(x) is Box and (x.host is None or m.sources.has(x.cls) or "Namespace" in str(x.cls)):
            pending += [m.stored(x, name) for name in [*x.slots, *(x.host or ())]]
            if v.class_of(x) is not tuple:
                m.write(x, v.ITEMS, UNKNOWN)
        elif function := x if type(x) is Closure else inspect.isfunction(x) and closure_of(m, x):
            nodes = list(ast.walk(function.node))
            if any(isinstance(node, ast.Nonlocal | ast.Global) for node in nodes):
                refuse("a function that rebinds outer variables, given to code that has no source")
            own = m.sources.outline(function.node).names
            names = {node.id for node in nodes if isinstance(node, ast.Name)} - own
            pending += [function.defaults, *(m.stored(function.frame.box_of(n), n) for n in names)]
        elif isinstance(x, tuple | dict):
            pending += x.values() if isinstance(x, dict) else x
        elif isinstance(x, v.Either | v.Builtin | v.Many):
            pending += attrs.astuple(x, recurse=False)
    arrays.overwrite(m)
    return UNKNOWN


def unknown_call(m: Machine, name: str | None, *arguments: Value) -> Value:
    """Go on past a function that the pass cannot see into."""
    m.unknown.update({name: None} if name else {})
    m.drop(f"nothing is known of what {name or 'an unknown value'} needs")
    return escape(m, *arguments)


handles(v.Builtin)(lambda m, builtin, args, kwargs: builtin.function(m, *args, **kwargs))


@handles(object)
def _call(m: Machine, f: Any, args: Any, kwargs: Any) -> Value:
    if f is v.LOST:
        refuse("a function that an earlier turn of a loop made")
    if f in BUILTINS:
        return BUILTINS[f](m, *args, **kwargs)
    if isinstance(f, Number):
        return arrays.cast(m, f, *args)
    if function := special_method(m, f, "call") or closure_of(m, f):
        return m.call(function, *args, **kwargs)
    if isinstance(f, type) and m.sources.has(f) and (made := _instance(m, f, args, kwargs)):
        return made
    if f is not UNKNOWN and not (inspect.isroutine(f) or isinstance(f, type)):
        raise InferenceError("TypeError: this is not callable")
    name = None if f is UNKNOWN else f"{home_of(f)}.{getattr(f, '__qualname__', f)}"
    return unknown_call(m, name and name.removeprefix("builtins."), args, kwargs)


def _instance(m: Machine, cls: Any, args: Any, kwargs: Any) -> Value:
    """Return a new instance of one of the program's classes, or None if it is made unusually."""
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        given = computed(inspect.signature(cls).bind, *args, **kwargs).arguments
        defaults = {name: m.lift(value) for name, value in cls._field_defaults.items()}
        return m.new_list(tuple(map((defaults | given).get, cls._fields)), cls)
    if cls.__new__ is not object.__new__ or type(cls).__call__ is not type.__call__:
        return None
    instance, initializer = m.box(cls, {}), "init"
    if not closure_of(m, cls.__init__) and hasattr(cls, "__dataclass_fields__"):
        given = computed((signature := inspect.signature(cls)).bind, *args, **kwargs).arguments
        for field in (f for f in cls.__dataclass_fields__.values() if f.name not in given):
            if field.default_factory is not dataclasses.MISSING:
                given[field.name] = m.call(m.lift(field.default_factory))
            elif field.default is not dataclasses.MISSING:
                given[field.name] = m.lift(field.default)
        instance.slots |= {
            f.name: given[f.name] for f in dataclasses.fields(cls) if f.name in given
        }
        args = [given[name] for name in signature.parameters if name not in instance.slots]
        initializer, kwargs = "post_init", {}
    if method := special_method(m, instance, initializer):
        m.call(method, *args, **kwargs)
    return instance


def closure_of(m: Machine, function: Any) -> Closure | None:
    """Return one of the program's functions as the pass runs it, or None if it has no source."""
    if known := m.closures.get(function):
        return known
    if not (inspect.isfunction(function) and (node := m.sources.definition(function))):
        return None
    code, variables = function.__code__, function.__globals__
    frame = Frame(m.lift.scope(variables, variables), code.co_filename)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        contents = dict(zip([name], slots_of(cell, "cell_contents").values(), strict=False))
        frame = Frame(m.lift.scope(cell, contents), frame.file, frame, frozenset([name]))
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    defaults |= function.__kwdefaults__ or {}
    closure = Closure(node, frame, {name: m.lift(value) for name, value in defaults.items()})
    return m.closures.setdefault(function, closure)


@handles(Closure)
def _enter(m: Machine, closure: Closure, args: Any, kwargs: Any) -> Value:
    signature, names, declared, body = m.sources.outline(closure.node)
    given, parameters = computed(signature.bind, *args, **kwargs).arguments, closure.node.args
    variables = dict.fromkeys(FLAGS, False) | closure.defaults | given
    if parameters.vararg:
        variables.setdefault(parameters.vararg.arg, ())
    if parameters.kwarg:
        variables[parameters.kwarg.arg] = m.new_list(given.get(parameters.kwarg.arg, {}), dict)
    if len(m.callers) > _MAX_DEPTH:
        refuse(f"calls that nest more than {_MAX_DEPTH} deep, as a recursion on sizes or data does")
    if any(closure.node is node for *_, node in m.callers):
        m.spend("recursive calls", _MAX_RECURSIONS)

    def run() -> Value:
        m.callers.append((m.frame.file, m.node, closure.node))
        frame = Frame(m.box(object, variables), closure.frame.file, closure.frame, names, declared)
        try:
            m.run_in(frame, body)
        finally:
            m.callers.pop()
        if RESULT not in frame.box.slots:
            raise InferenceError("this function never returns")
        return frame.box.slots[RESULT]

    return once(m, closure, variables, run)
