"""Python's own functions."""

import copy
import enum
import itertools
import math
import operator
import random
import time
import types
import typing
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, MappingView
from functools import partial, reduce, wraps
from typing import Any

from typeir import Dim, InferenceError, Number
from typeir._support.limits import MAX_RANK
from typeir.passes.python import _containers as containers, _scalars as scalars, _values as v
from typeir.passes.python._attributes import attribute, find_attribute, pure, set_attribute
from typeir.passes.python._calls import BUILTINS, unknown_call
from typeir.passes.python._containers import collect, fold, iterate, like, sequence, update
from typeir.passes.python._contents import item_of, new_array
from typeir.passes.python._joins import Join
from typeir.passes.python._machine import Machine, refuse
from typeir.passes.python._operators import NAMES, any_of, operate, truth
from typeir.passes.python._scalars import computed
from typeir.passes.python._values import UNBOUND, UNKNOWN, Array, Box, Turns, Value, class_of

_NDARRAY = v.Namespace("ndarray", True)
_builtin, _family = BUILTINS.under, BUILTINS.under_each


def _number(m: Machine, x: Value) -> Value:
    """Return the number that Python takes an array for. Only in PyTorch may that have axes."""
    if type(x) is Array and x.type.rank and not m.is_torch:
        raise InferenceError("TypeError: only an array of rank 0 is a number; use its `item`")
    return m.call(attribute(m, x, "item")) if type(x) is Array else x


def _of_numbers(cls: Any, function: Any, m: Machine, /, *args: Value, **kwargs: Value) -> Value:
    takes_arrays = function.__name__ in ("fsum", "dist", "sumprod")
    return pure(cls, function, m, *[x if takes_arrays else _number(m, x) for x in args], **kwargs)


_family(*filter(callable, vars(math).values()))(partial(_of_numbers, float))
_family(math.isnan, math.isinf, math.isfinite, math.isclose)(partial(_of_numbers, bool))
_family(math.factorial, math.comb, math.perm, math.gcd, math.lcm)(partial(_of_numbers, int))
_family(ord, math.isqrt)(partial(_of_numbers, int))
_family(math.frexp, math.modf)(partial(_of_numbers, None))
_family(str, repr, format, chr)(partial(pure, str))
_family(complex)(partial(_of_numbers, complex))
_OPERATORS = [abs, operator.abs, *(getattr(operator, name) for name in NAMES.values())]
_family(*_OPERATORS)(lambda function, m, *operands: operate(m, function.__name__, *operands))
_builtin(pow)(lambda m, base, exp: operate(m, "pow", base, exp))
_builtin(print, warnings.warn, object.__init__)(lambda m, /, *args, **kwargs: None)
_builtin(time.time, time.perf_counter, random.random)(lambda m: v.Scalar(float))
_builtin(random.Random.uniform)(
    lambda m, own, a, b: m.call(random.Random.gauss, own, a, operate(m, "sub", b, a))
)
_builtin(random.Random.gauss)(  # It computes with its arguments, which may be arrays.
    lambda m, own, a=0.0, b=1.0: operate(m, "add", a, operate(m, "mul", b, v.Scalar(float)))
)
_builtin(typing.cast)(lambda m, cls, x: x)
_builtin(operator.index)(_number)
_builtin(iter)(lambda m, x: m.new_list(iterate(m, x), Iterator))
_builtin(len)(containers.length)
_builtin(setattr)(set_attribute)
_builtin(bool)(lambda m, x=False: truth(m, x))
_builtin(divmod)(lambda m, x, y: (operate(m, "floordiv", x, y), operate(m, "mod", x, y)))
_builtin(slice)(lambda m, *ends: computed(slice, *ends))
_builtin(list)(lambda m, x=(): m.new_list(collect(m, x)))
_builtin(tuple)(lambda m, x=(): sequence(m, tuple, collect(m, x)))
_family(dict, OrderedDict)(lambda cls, m, /, *a, **k: update(m, m.new_list({}, cls), *a, **k))
_builtin(any)(lambda m, x: any_of(m, x, partial(truth, m)))
_builtin(all)(lambda m, x: v.negation(any_of(m, x, lambda item: v.negation(truth(m, item)))))
_builtin(sum)(lambda m, x, start=0: fold(m, x, start, partial(operate, m, "add")))
_builtin(math.prod)(lambda m, x, start=1: fold(m, x, start, partial(operate, m, "mul")))
_builtin(partial)(Machine.bound)
_builtin(wraps)(lambda m, f: v.Builtin(lambda m, wrapper: wrapper))
_builtin(types.SimpleNamespace)(lambda m, /, **values: m.box(types.SimpleNamespace, values))


@_family(math.floor, math.ceil, math.trunc)
def _rounded(function: Any, m: Machine, x: Value) -> Value:
    return scalars.rounded(m, function.__name__, _number(m, x))


@_family(math.sqrt, math.log, math.log2, math.log10)
def _from_0(function: Any, m: Machine, x: Value, *others: Value) -> Value:
    result = _of_numbers(float, function, m, x, *others)
    if type(result) is v.Scalar and (ratio := scalars.as_ratio(x)):
        m.require(ratio.numerator * ratio.denominator, ">=" if function is math.sqrt else ">", 0)
        m.write(m.known, ("root of", result), ratio if function is math.sqrt else None)
    return result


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
        return new_array(m, x.type, x.is_scalar)
    if ndigits is not None or v.is_concrete(x := _number(m, x)):
        return pure(int if ndigits is None else v.scalar_class(x), round, m, x, ndigits)
    ratio = scalars.as_ratio(x)
    return ratio.numerator if ratio and ratio.denominator == 1 else v.Scalar(int)


@_builtin(range)
def _range(m: Machine, *ends: Value) -> Value:
    if v.is_concrete(given := tuple([item_of(m, end) for end in ends])):
        return computed(range, *given)
    as_size = scalars.as_size if len(ends) == 1 else scalars.as_integer
    span = v.span_of(*(as_size(m, end) for end in given))
    m.require(span.step, "!=", 0)
    return span


@_family(min, max)
def _extremum(
    pick: Any, m: Machine, *args: Value, key: Value = None, default: Value = UNBOUND
) -> Value:
    def better(a: Value, b: Value) -> Value:
        if key is None and {type(a), type(b)} in ({Dim}, {Dim, int}):
            return m.sizes.simplify(getattr(Dim, pick.__name__)(a, b))
        x, y = (each if key is None else m.call(key, each) for each in (a, b))
        is_better = truth(m, operate(m, "lt" if pick is min else "gt", y, x))
        return m.fork(is_better, lambda: b, lambda: a)

    items = m.new_list(args if len(args) > 1 else collect(m, *args))
    is_reduced = default is UNBOUND or truth(m, items)
    return m.fork(is_reduced, lambda: _reduce(m, better, items), lambda: default)


def _reduce(m: Machine, step: Callable[..., Value], x: Value, start: Value = UNBOUND) -> Value:
    if start is UNBOUND:
        m.require(containers.length(m, x := m.call(list, x)), ">=", 1)
    result = fold(m, x, start, lambda a, b: b if a is UNBOUND else step(a, b))
    return UNKNOWN if result is UNBOUND else result


_builtin(reduce)(lambda m, f, x, start=UNBOUND: _reduce(m, partial(m.call, f), x, start))


@_builtin(sorted)
def _sorted(m: Machine, x: Value, key: Value = None, reverse: Value = False) -> Value:
    if v.is_concrete((items := collect(m, x), key, reverse)):
        return m.new_list(tuple(computed(sorted, items, reverse=reverse)))
    if key is not None:
        fold(m, m.new_list(items), None, lambda _, item: m.call(key, item))
    return m.new_list(items if items is UNKNOWN else like(items, v.count_of(items)))


def _iterator(m: Machine, sources: list[Turns], count: Any, item: Callable[..., Value]) -> Value:
    is_listed = isinstance(count, int) and any(each.is_listed for each in sources)
    lists = tuple([pair for each in sources for pair in each.lists])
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


def _snapshot(m: Machine, x: Value) -> Turns:
    """Iterate as a function that reads all the items first, so that a list may change meanwhile."""
    return iterate(m, m.call(list, x) if class_of(x) is list else x)


@_builtin(itertools.product)
def _product(m: Machine, *iterables: Value, repeat: int = 1) -> Value:
    def item(i: Any) -> Value:
        strides = [math.prod(x.count for x in sources[n + 1 :]) for n in range(len(sources))]
        return tuple([x.item(i // s % x.count) for x, s in zip(sources, strides, strict=True)])

    sources = [_snapshot(m, x) for x in iterables] * repeat
    return _iterator(m, sources, math.prod(x.count for x in sources), item)


@_family(itertools.combinations, itertools.combinations_with_replacement, itertools.permutations)
def _selections(function: Any, m: Machine, iterable: Value, r: Value = None) -> Value:
    def item(_: object) -> Value:
        return tuple([x.item(m.fresh(0, x.count - 1)) for _ in range(r)])

    x = _snapshot(m, iterable)
    if type(r := x.count if r is None else r) is not int or not 0 <= r <= MAX_RANK:
        return unknown_call(m, f"itertools.{function.__name__}", iterable)
    step = 1 if function is itertools.combinations_with_replacement else -1
    orders = 1 if function is itertools.permutations else math.factorial(r)
    return _iterator(m, [], math.prod(x.count + step * n for n in range(r)) // orders, item)


@_family(copy.copy, copy.deepcopy)
def _copy(function: Any, m: Machine, x: Value) -> Value:
    def copy_of(box: Box) -> Box:
        if box not in copies and not issubclass(box.cls, enum.Enum):
            new = copies[box] = m.box(box.cls, {})
            new.is_summary = box.is_summary
            for name in [*box.slots, *(box.host or ())]:
                value = m.stored(box, name)
                new.slots[name] = join.slot(name, value, value) if is_deep else value
        return copies.get(box, box)

    copies: dict[Box, Box] = {}
    join, is_deep = Join(current=copy_of), function is copy.deepcopy  # A join makes all anew.
    return join(x, x) if is_deep or type(x) in (Array, Box) else x


@_builtin(getattr)
def _getattr(m: Machine, x: Value, name: Value, default: Value = UNBOUND) -> Value:
    if not isinstance(name, str):
        refuse("an attribute whose name is not known")
    if default is UNBOUND:
        return attribute(m, x, name)
    value = find_attribute(m, x, name)
    if type(x) is Array and type(value) is v.Builtin and (x.is_scalar or not m.is_numpy):
        return UNKNOWN  # Only the methods of NumPy's arrays are known.
    return default if value is UNBOUND else value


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
        return UNKNOWN if x.is_scalar else _NDARRAY  # Its class is not its dtype.
    cls = x.cls if type(x) is Box else v.scalar_class(x) or {v.Span: range}.get(type(x))
    cls = cls or (type(x) if v.is_concrete(x) or isinstance(x, tuple | slice) else UNKNOWN)
    return UNKNOWN if cls in (frozenset, Iterator, MappingView) else cls  # Each stands for several.


@_builtin(isinstance)
def _isinstance(m: Machine, x: Value, classes: Value) -> Value:
    own = x.type.element if type(x) is Array and x.is_scalar else m.call(type, x)
    is_open = own is UNKNOWN
    for cls in () if is_open else v.as_tuple(classes):
        if own == cls or (isinstance(own, type) and isinstance(cls, type) and issubclass(own, cls)):
            return True
        is_open |= not isinstance(cls, type | Number | v.Namespace)  # Such as `typing.Sequence`.
        # NumPy's scalars have a hierarchy of their own, in which float64 is a float.
        is_open |= isinstance(own, Number) and cls != _NDARRAY
        is_open |= type(x) is Array and isinstance(cls, type) and cls.__module__ != "builtins"
    return v.Scalar(bool) if is_open else False


@_builtin(super)
def _super(m: Machine, cls: Value, instance: Value) -> Value:
    order = (instance if isinstance(instance, type) else instance.cls).__mro__
    return m.box(super, {"classes": order[order.index(cls) + 1 :], "instance": instance})
