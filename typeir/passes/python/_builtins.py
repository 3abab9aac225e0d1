"""Python's own functions."""

import copy
import functools
import inspect
import itertools
import math
import operator
import random
import time
import types
import typing
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from typeir import Dim, Number
from typeir.passes.python import (
    _arrays as arrays,
    _attributes as attributes,
    _containers as containers,
    _scalars as scalars,
    _values as v,
)
from typeir.passes.python._attributes import attribute, pure
from typeir.passes.python._calls import BUILTINS, unknown_call
from typeir.passes.python._containers import collect, fold, iterate, like, sequence, unpack
from typeir.passes.python._machine import Machine, refuse
from typeir.passes.python._operators import OPERATORS, any_of, negation, operate, truth
from typeir.passes.python._scalars import computed
from typeir.passes.python._values import UNBOUND, UNKNOWN, Array, Box, Turns, Value, class_of

_NDARRAY = v.Namespace("ndarray", True)


def _builtin(*functions: object) -> Callable[[Callable[..., Value]], None]:
    """Enter what stands for some functions. It gets one value at a time for each argument."""

    def enter(body: Callable[..., Value]) -> None:
        def call(m: Machine, /, *args: Value, **kwargs: Value) -> Value:
            try:
                bind(m, *args, **kwargs)
            except TypeError:  # Such as `int(text, 2)`.
                return unknown_call(m, getattr(functions[0], "__name__", None), args, kwargs)
            return m.each(lambda *args: body(m, *args, **kwargs), *args)

        bind = inspect.signature(body).bind
        BUILTINS.update(dict.fromkeys(functions, call))

    return enter


def _number(m: Machine, x: Value) -> Value:
    return m.call(attribute(m, x, "item")) if type(x) is Array else x


_RESULTS: dict[Any, Any] = {
    **dict.fromkeys(filter(callable, vars(math).values()), float),
    **dict.fromkeys([math.isnan, math.isinf, math.isfinite, math.isclose], bool),
    **dict.fromkeys([math.factorial, math.comb, math.perm, math.gcd, math.lcm, math.isqrt], int),
    **dict.fromkeys([str, repr, format, chr], str),
    **{math.frexp: None, math.modf: None, complex: complex, ord: int},
}
BUILTINS.update({function: partial(pure, function, cls) for function, cls in _RESULTS.items()})
for _name in (*dict(OPERATORS.values()), "abs"):
    _builtin(getattr(operator, _name))(partial(lambda name, m, *x: operate(m, name, *x), _name))
for _name in ("floor", "ceil", "trunc"):
    _rounded = partial(lambda how, m, x: scalars.rounded(m, how, _number(m, x)), _name)
    _builtin(getattr(math, _name))(_rounded)

BUILTINS[abs] = BUILTINS[operator.abs]
_builtin(pow)(lambda m, base, exp: operate(m, "pow", base, exp))
_builtin(print, warnings.warn, object.__init__)(lambda m, /, *args, **kwargs: None)
_builtin(time.time, time.perf_counter, random.random)(lambda m: v.Scalar(float))
_builtin(typing.cast)(lambda m, cls, x: x)
_builtin(operator.index)(lambda m, x: _number(m, x))
_builtin(iter)(lambda m, x: m.new_list(iterate(m, x), Iterator))
_builtin(len)(containers.length)
_builtin(setattr)(attributes.set_attribute)
_builtin(object.__setattr__)(attributes.store_attribute)
_builtin(bool)(lambda m, x=False: truth(m, x))
_builtin(divmod)(lambda m, x, y: (operate(m, "floordiv", x, y), operate(m, "mod", x, y)))
_builtin(slice)(lambda m, *ends: computed(slice, *ends))
_builtin(list)(lambda m, x=(): m.new_list(collect(m, x)))
_builtin(tuple)(lambda m, x=(): sequence(m, tuple, collect(m, x)))
_builtin(any)(lambda m, x: any_of(m, x, partial(truth, m)))
_builtin(all)(lambda m, x: negation(any_of(m, x, lambda item: negation(truth(m, item)))))
_builtin(sum)(lambda m, x, start=0: fold(m, x, start, partial(operate, m, "add")))
_builtin(math.prod)(lambda m, x, start=1: fold(m, x, start, partial(operate, m, "mul")))
_builtin(partial)(lambda m, f, /, *args, **kwargs: v.bound(f, *args, **kwargs))
_builtin(functools.wraps)(lambda m, f: v.Builtin(lambda m, wrapper: wrapper))
_builtin(types.SimpleNamespace)(lambda m, /, **values: m.box(types.SimpleNamespace, values))


def _from_0(function: Any, m: Machine, x: Value, *others: Value) -> Value:
    result = pure(function, float, m, x, *others)
    if type(result) is v.Scalar and (ratio := scalars.as_ratio(x)):
        m.require(ratio.numerator * ratio.denominator, ">=" if function is math.sqrt else ">", 0)
        m.write(m.known, ("root of", result), ratio if function is math.sqrt else None)
    return result


BUILTINS.update({f: partial(_from_0, f) for f in (math.sqrt, math.log, math.log2, math.log10)})


@_builtin(int)
def _int(m: Machine, x: Value = 0) -> Value:
    return computed(int, x) if v.is_concrete(x := _number(m, x)) else scalars.rounded(m, "trunc", x)


@_builtin(float)
def _float(m: Machine, x: Value = 0.0) -> Value:
    if v.is_concrete(x := _number(m, x)):
        return computed(float, x)
    return scalars.as_ratio(x) or scalars.unknown(m, float, x)


@_builtin(round)
def _round(m: Machine, x: Value, ndigits: Value = None) -> Value:
    if ndigits is not None and type(x) is Array:
        return arrays.new_array(m, x.type, x.is_scalar)
    if ndigits is not None or v.is_concrete(x := _number(m, x)):
        return pure(round, v.scalar_class(x) if ndigits is not None else int, m, x, ndigits)
    ratio = scalars.as_ratio(x)
    return ratio.numerator if ratio and ratio.denominator == 1 else v.Scalar(int)


@_builtin(range)
def _range(m: Machine, *ends: Value) -> Value:
    if v.is_concrete(given := tuple([arrays.item_of(m, end) for end in ends])):
        return computed(range, *given)
    as_size = scalars.as_size if len(ends) == 1 else scalars.as_integer
    span = arrays.span_of(*(as_size(m, end) for end in given))
    m.require(span.step, "!=", 0)
    return span


def _extremum(
    pick: Any, m: Machine, *args: Value, key: Value = None, default: Value = UNBOUND
) -> Value:
    def better(a: Value, b: Value) -> Value:
        if a is UNBOUND:
            return b
        if key is None and Dim in (type(a), type(b)) and v.is_size(a) and v.is_size(b):
            return m.sizes.simplify(getattr(Dim, pick.__name__)(a, b))
        x, y = (each if key is None else m.call(key, each) for each in (a, b))
        is_better = truth(m, operate(m, "lt" if pick is min else "gt", y, x))
        return m.fork(is_better, lambda: b, lambda: a)

    def of_nothing() -> Value:
        return computed(pick, ()) if default is UNBOUND else default

    items = m.new_list(args if len(args) > 1 else collect(m, *args))
    return m.fork(truth(m, items), lambda: _reduce(m, items, UNBOUND, better), of_nothing)


def _reduce(m: Machine, x: Value, start: Value, step: Callable[[Value, Value], Value]) -> Value:
    result = fold(m, x, start, lambda a, b: b if a is UNBOUND else step(a, b))
    return UNKNOWN if result is UNBOUND else result


BUILTINS.update({pick: partial(_extremum, pick) for pick in (min, max)})
_builtin(functools.reduce)(lambda m, f, x, start=UNBOUND: _reduce(m, x, start, partial(m.call, f)))


@_builtin(sorted)
def _sorted(m: Machine, x: Value, key: Value = None, reverse: Value = False) -> Value:
    if v.is_concrete((items := collect(m, x), key, reverse)):
        return m.new_list(tuple(computed(sorted, items, reverse=reverse)))
    if key is not None:
        fold(m, m.new_list(items), None, lambda _, item: m.call(key, item))
    return m.new_list(items if items is UNKNOWN else like(items, v.count_of(items)))


def _iterator(m: Machine, sources: list[Turns], count: Any, item: Callable[..., Value]) -> Value:
    is_listed = isinstance(count, int) and any(each.is_listed for each in sources)
    lists = tuple([box for each in sources for box in each.lists])
    return m.new_list(Turns(count, item, is_listed, lists), Iterator)


@_builtin(zip)
def _zip(m: Machine, *iterables: Value, strict: bool = False) -> Value:
    sources = [iterate(m, x) for x in iterables]
    for each in sources if strict is True else ():
        m.require(each.count, "==", sources[0].count)
    count = m.sizes.simplify(Dim.min(*(each.count for each in sources))) if sources else 0
    return _iterator(m, sources, count, lambda i: tuple([each.item(i) for each in sources]))


@_builtin(enumerate)
def _enumerate(m: Machine, iterable: Value, start: Value = 0) -> Value:
    x = iterate(m, iterable)
    return _iterator(m, [x], x.count, lambda i: (operate(m, "add", start, i), x.item(i)))


@_builtin(map)
def _map(m: Machine, function: Value, *iterables: Value) -> Value:
    x = iterate(m, m.call(zip, *iterables))
    return _iterator(m, [x], x.count, lambda i: m.call(function, *x.item(i)))


@_builtin(itertools.pairwise)
def _pairwise(m: Machine, iterable: Value) -> Value:
    x = iterate(m, m.call(list, iterable))
    return _iterator(m, [x], Dim.max(x.count - 1, 0), lambda i: (x.item(i), x.item(i + 1)))


@_builtin(reversed)
def _reversed(m: Machine, sequence: Value) -> Value:
    x = iterate(m, sequence)
    return _iterator(m, [x], x.count, lambda i: x.item(x.count - 1 - i))


@_builtin(itertools.product)
def _product(m: Machine, *iterables: Value, repeat: int = 1) -> Value:
    def item(i: Any) -> Value:
        strides = [math.prod(x.count for x in sources[n + 1 :]) for n in range(len(sources))]
        return tuple([x.item(i // s % x.count) for x, s in zip(sources, strides, strict=True)])

    sources = [iterate(m, x) for x in iterables] * repeat
    return _iterator(m, sources, math.prod(x.count for x in sources), item)


@_builtin(dict)
def _dict(m: Machine, x: Value = (), /, **named: Value) -> Value:
    result = m.new_list(m.read(x) if class_of(x) is dict else {}, dict)
    for pairs in () if class_of(x) is dict else x, tuple(named.items()):
        fold(m, pairs, None, lambda _, pair: containers.set_item(m, result, *unpack(m, pair, 2)))
    return result


def _copy(is_deep: bool, m: Machine, x: Value, copies: dict[Box, Box] | None = None) -> Value:
    copies = {} if copies is None else copies

    def part(value: Value) -> Value:
        if isinstance(value, dict):
            return {key: part(item) for key, item in value.items()}
        if isinstance(value, v.Many):
            return UNKNOWN if is_deep and type(value.item) is not Array else value
        return m.each(lambda y: _copy(True, m, y, copies), value) if is_deep else value

    if type(x) is Array:
        return Array(x.type, x.is_scalar, scope=m.scope)
    if type(x) is Box and x not in copies:
        copies[x] = m.box(x.cls, {})
        copies[x].slots |= {name: part(m.read(x, name)) for name in [*x.slots, *(x.host or ())]}
    if isinstance(x, tuple):
        return tuple(map(part, x))
    return copies[x] if type(x) is Box else x


_builtin(copy.copy)(partial(_copy, False))
_builtin(copy.deepcopy)(partial(_copy, True))


@_builtin(getattr)
def _getattr(m: Machine, x: Value, name: Value, default: Value = UNBOUND) -> Value:
    if not isinstance(name, str):
        refuse("an attribute whose name is not known")
    if default is UNBOUND:
        return attribute(m, x, name)
    value = attributes.find_attribute(m, x, name)
    is_guess = type(x) is Array and type(value) is v.Builtin  # Any name is taken for a method.
    return UNKNOWN if is_guess else default if value is UNBOUND else value


@_builtin(hasattr)
def _hasattr(m: Machine, x: Value, name: Value) -> Value:
    value = m.call(getattr, x, name, missing := Box(object, {}))
    return v.Scalar(bool) if value is UNKNOWN else value is not missing


@_builtin(callable)
def _callable(m: Machine, x: Value) -> Value:
    if type(x) is Box or x is UNKNOWN:
        return m.call(hasattr, x, "__call__")
    return isinstance(x, v.Closure | v.Builtin | v.Namespace | Number) or callable(x)


@_builtin(type)
def _type(m: Machine, x: Value) -> Value:
    if type(x) is Array:
        return x.type.element if x.is_scalar else _NDARRAY
    cls = x.cls if type(x) is Box else range if type(x) is v.Span else v.scalar_class(x)
    return cls or (type(x) if v.is_concrete(x) or isinstance(x, tuple | slice) else UNKNOWN)


@_builtin(isinstance)
def _isinstance(m: Machine, x: Value, classes: Value) -> Value:
    own, answer = m.call(type, x), False
    for cls in classes if isinstance(classes, tuple) else [classes]:
        if own == cls or (isinstance(own, type) and isinstance(cls, type) and issubclass(own, cls)):
            return own is not UNKNOWN or v.Scalar(bool)
        # NumPy's scalars have a hierarchy of their own, in which float64 is a float.
        is_array = (
            not isinstance(own, type) and isinstance(cls, type) and cls.__module__ != "builtins"
        )
        if UNKNOWN in (own, cls) or is_array or (isinstance(own, Number) and cls != _NDARRAY):
            answer = v.Scalar(bool)  # type: ignore[assignment]
    return answer


@_builtin(super)
def _super(m: Machine, cls: Value, instance: Value) -> Value:
    order = (instance if isinstance(instance, type) else instance.cls).__mro__
    return m.box(super, {"classes": order[order.index(cls) + 1 :], "instance": instance})
