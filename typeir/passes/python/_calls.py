"""Calls of the program's functions and classes, and of those that cannot be entered."""

import ast
import dataclasses
import enum
import functools
import inspect
from collections import OrderedDict
from collections.abc import Iterable, Iterator, MappingView
from types import SimpleNamespace
from typing import Any, Final

import attrs

from typeir import Dim, InferenceError, Number
from typeir._support.caches import memoized
from typeir.passes.python import _arrays as arrays, _contents as contents, _values as v
from typeir.passes.python._lifting import home_of
from typeir.passes.python._loops import FLAGS
from typeir.passes.python._machine import Arm, Machine, Table, handles, refuse
from typeir.passes.python._scalars import computed
from typeir.passes.python._values import UNBOUND, UNKNOWN, Array, Box, Closure, Frame, Value

BUILTINS: Final = Table()
"""What the pass does in the place of each of Python's own functions. None gets an `Either`."""
RESULT: Final = "<result>"

_PLAIN_CLASSES: Final = {list, tuple, dict, OrderedDict, Iterator, MappingView, SimpleNamespace}
_MAX_DEPTH: Final = 24
_MAX_RECURSIONS: Final = 2000
_MAX_PARTS: Final = 200


def class_member(m: Machine, classes: Iterable[type], name: str, instance: Value) -> Value:
    """Return an attribute from the first of some classes that has it, bound to an instance."""
    cls, own = (instance, None) if isinstance(instance, type) else (instance.cls, instance)
    for owner in classes:
        raw: Any = vars(owner).get(name)
        if own and type(raw) is property:
            return m.call(m.lift(raw.fget), own)
        if own and type(raw) is functools.cached_property:
            m.write(own, name, value := m.call(m.lift(raw.func), own))
            return value
        if type(raw) in (staticmethod, classmethod):
            function = m.lift(raw.__func__)
            return m.bound(function, cls) if type(raw) is classmethod else function
        if (member := m.read(m.lift.scope(owner), name)) is not UNBOUND:
            if type(member) is Box and m.sources.has(member.cls):
                getter = special_method(m, member, "get")
                return m.call(getter, own, cls) if getter else member
            if own and type(raw) is enum.property:
                return m.read(own, f"_{name}_")  # Its `name` or its `value`.
            if own and type(member) is Box and hasattr(member.cls, "__get__"):
                return unknown_call(m, None, own)
            is_method = type(member) is Closure or hasattr(type(member), "__get__")
            return m.bound(member, own) if own and is_method else member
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
        elif type(x) is Closure:
            nodes = list(ast.walk(x.node))
            if any(isinstance(node, ast.Nonlocal | ast.Global) for node in nodes):
                refuse("a function that rebinds outer variables, given to code that has no source")
            names = {node.id for node in nodes if isinstance(node, ast.Name)}
            outer = names - m.sources.outline(x.node).names
            pending += [x.defaults, *(m.stored(x.frame.box_of(name), name) for name in outer)]
        elif isinstance(x, tuple | dict):
            pending += x.values() if isinstance(x, dict) else x
        elif isinstance(x, v.Either | v.Builtin | v.Many):
            pending += attrs.astuple(x, recurse=False)
    contents.overwrite(m)
    return UNKNOWN


def unknown_call(m: Machine, name: str | None, *arguments: Value) -> Value:
    """Go on past a function that the pass cannot see into."""
    m.unknown.update({name: None} if name else {})
    m.drop(f"nothing is known of what {name or 'an unknown value'} needs")
    return escape(m, *arguments)


handles(v.Builtin)(lambda m, f, args, kwargs: f.function(m, *f.first, *args, **f.named | kwargs))


@handles(object)
def _call(m: Machine, f: Any, args: Any, kwargs: Any) -> Value:
    if f is v.LOST:
        refuse("a function that an earlier turn of a loop made")
    if f in BUILTINS and takes(BUILTINS[f], 1 + len(args), *kwargs):  # Not `int(text, 2)`.
        return m.each(lambda *args: BUILTINS[f](m, *args, **kwargs), *args)
    if isinstance(f, Number):
        return arrays.cast(m, f, *args)
    if function := special_method(m, f, "call"):
        return m.call(function, *args, **kwargs)
    if isinstance(f, type) and m.sources.has(f) and (made := _instance(m, f, args, kwargs)):
        return made
    if f is not UNKNOWN and not (inspect.isroutine(f) or isinstance(f, type)):
        raise InferenceError("TypeError: this is not callable")
    name = "" if f is UNKNOWN else f"{home_of(f)}.{getattr(f, '__qualname__', f)}"
    if "._" in name and any(x is m.callee[0] for x in (f, *args[:1])):
        name = ast.unparse(m.callee[1])  # The program's own spelling says more than a private one.
    return unknown_call(m, name.removeprefix("builtins."), args, kwargs)


@memoized()
def takes(function: Any, count: int, *keywords: str) -> bool:
    try:
        return bool(inspect.signature(function).bind(*range(count), **dict.fromkeys(keywords)))
    except TypeError:
        return False


def _instance(m: Machine, cls: Any, args: Any, kwargs: Any) -> Value:
    """Return a new instance of one of the program's classes, or None if it is made unusually."""
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        given = computed(inspect.signature(cls).bind, *args, **kwargs).arguments
        defaults = {name: m.lift(value) for name, value in cls._field_defaults.items()}
        return m.new_list(tuple(map((defaults | given).get, cls._fields)), cls)
    if cls.__new__ is not object.__new__ or type(cls).__call__ is not type.__call__:
        return None
    instance, initializer = m.box(cls, {}), "init"
    if hasattr(cls, "__dataclass_fields__") and type(m.lift(cls.__init__)) is not Closure:
        given = computed((signature := inspect.signature(cls)).bind, *args, **kwargs).arguments
        for field in (f for f in cls.__dataclass_fields__.values() if f.name not in given):
            if field.default_factory is not dataclasses.MISSING:
                given[field.name] = m.call(m.lift(field.default_factory))
            elif field.default is not dataclasses.MISSING:
                given[field.name] = m.lift(field.default)
        names = (field.name for field in dataclasses.fields(cls))
        instance.slots |= {name: given[name] for name in names if name in given}
        args = [given[name] for name in signature.parameters if name not in instance.slots]
        initializer, kwargs = "post_init", {}
    if method := special_method(m, instance, initializer):
        m.call(method, *args, **kwargs)
    return instance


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

    can_repeat = closure.born < 0 and not (m.nest or m.has_changed_inputs)
    key = can_repeat and _key_of(variables)
    return _once(m, (closure, *m.trusted.slots.values(), *key), run) if key else run()


def _once(m: Machine, key: object, run: Arm) -> Value:
    """Run a call, unless one on the same types had no effect and learnt nothing from its data.

    So the layers of a network are typed once.
    """
    if earlier := m.recall(key):
        t, is_apart, log, has_stores = earlier
        m.log += log
        if has_stores:
            contents.overwrite(m)
        return Array(t, scope=m.scope, is_apart=is_apart)
    mark, names = m.mark(), m.names_used
    result = run()
    written = m.written_since(mark) - {m.known, m.trusted}
    is_new = _is_opaque(result) and result.scope is m.scope and result.number > mark.time
    if is_new and not result.is_given and names == m.names_used and written <= {m.epochs}:
        m.write(m.known, key, (result.type, result.is_apart, m.log[mark.log :], bool(written)))
    return result


def _is_opaque(x: Value) -> bool:
    """Whether a value is an array of whose contents nothing is ever known."""
    return type(x) is Array and bool(x.type.rank) and contents.kind_of(x) is float


def _key_of(arguments: dict[str, Value]) -> list[object] | None:
    """Return all that a call can tell of some arguments, or None if that is much or not plain."""
    parts: list[Value] = [arguments]
    key: list[object] = []
    places: dict[int, int] = {}
    for x in parts:
        if _is_opaque(x):
            key += x.type, x.is_given, x.is_apart, places.setdefault(id(x), len(places))
        elif type(x) is Box and x.host is None and not x.is_summary:
            key += x.cls, places.setdefault(id(x), len(places))
            parts.append(x.slots)
        elif isinstance(x, tuple | dict) and len(parts) + len(x) < _MAX_PARTS:
            key += type(x), tuple(x) if isinstance(x, dict) else len(x)
            parts += x.values() if isinstance(x, dict) else x
        elif isinstance(x, Dim | Number | v.Namespace | int | float | str | None):
            key += type(x), x
        else:
            return None
    return key
