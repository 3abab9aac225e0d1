"""Python's operators and truth, on values of every sort."""

import ast
import functools
from collections.abc import Callable, Iterator, MappingView
from typing import Final

from typeir import Dim, InferenceError, Number
from typeir.passes.python import _containers as containers, _scalars as scalars, _values as v
from typeir.passes.python._arrays import apply, as_dtype
from typeir.passes.python._calls import special_method, unknown_call
from typeir.passes.python._containers import items_of
from typeir.passes.python._contents import holding, item_of, overwrite
from typeir.passes.python._loops import MAX_UNROLLED
from typeir.passes.python._machine import Arm, Machine, refuse
from typeir.passes.python._values import ITEMS, UNKNOWN, Array, Box, Value, class_of, negation

_OPERATORS: Final[dict[type, tuple[str, str]]] = {
    ast.Add: ("add", "add"),
    ast.Sub: ("sub", "subtract"),
    ast.Mult: ("mul", "multiply"),
    ast.Div: ("truediv", "divide"),
    ast.FloorDiv: ("floordiv", "floor_divide"),
    ast.Mod: ("mod", "remainder"),
    ast.Pow: ("pow", "pow"),
    ast.MatMult: ("matmul", "matmul"),
    ast.BitAnd: ("and_", "bitwise_and"),
    ast.BitOr: ("or_", "bitwise_or"),
    ast.BitXor: ("xor", "bitwise_xor"),
    ast.LShift: ("lshift", "bitwise_left_shift"),
    ast.RShift: ("rshift", "bitwise_right_shift"),
    ast.Eq: ("eq", "equal"),
    ast.NotEq: ("ne", "not_equal"),
    ast.Lt: ("lt", "less"),
    ast.LtE: ("le", "less_equal"),
    ast.Gt: ("gt", "greater"),
    ast.GtE: ("ge", "greater_equal"),
    ast.USub: ("neg", "negative"),
    ast.UAdd: ("pos", "positive"),
    ast.Invert: ("invert", "bitwise_invert"),
}
"""The name of each operator in `operator`, and in the array API."""
NAMES: Final = {node: name for node, (name, _) in _OPERATORS.items()}
_FUNCTIONS: Final = dict(_OPERATORS.values()) | {"abs": "abs"}
_MIRRORED: Final = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def operate(m: Machine, name: str, *operands: Value) -> Value:
    """Apply a function of `operator`, such as `add`."""
    classes, a, b = set(map(type, operands)), operands[0], operands[-1]
    if v.Either in classes:
        return m.each(functools.partial(operate, m, name), *operands)
    if name == "mod" and v.scalar_class(a) is str:
        return scalars.apply(m, name, a, b) if v.is_concrete(operands) else v.Scalar(str)
    if Box in classes and (result := _on_objects(m, name, *operands)) is not NotImplemented:
        return result
    if Array in classes:
        array, other = (a, b) if type(a) is Array else (b, a)
        is_sequence = (v.scalar_class(other) or class_of(other)) in (list, tuple, str)
        if name == "mul" and is_sequence and array.is_scalar:  # It repeats, as Python's int does.
            return operate(m, name, other, item_of(m, array))
        return _on_arrays(m, name, operands)
    if UNKNOWN in operands:
        return unknown_call(m, None, *operands)
    if all(v.scalar_class(x) or v.is_concrete(x) for x in operands) and tuple not in classes:
        return scalars.apply(m, name, *operands)
    if {list, tuple} & {class_of(a), class_of(b)}:
        return _on_sequences(m, name, a, b)
    if name == "or_" and class_of(a) is class_of(b) is dict:
        return containers.update(m, m.call(b.cls if a.cls is dict else a.cls, a), b)
    if name not in ("eq", "ne"):
        return unknown_call(m, None, *operands)
    if isinstance(a, Number) or isinstance(b, Number):
        is_equal = as_dtype(a) == as_dtype(b)
        # `int` equals the dtype int64, but not NumPy's class, for which the same value stands.
        return v.Scalar(bool) if is_equal and isinstance(a, type) else is_equal == (name == "eq")
    has_entries = class_of(a) is class_of(b) is dict or MappingView in (class_of(a), class_of(b))
    is_same = v.Scalar(bool) if has_entries else identical(a, b)
    return is_same if name == "eq" else negation(is_same)


def _on_objects(m: Machine, name: str, a: Value, *others: Value) -> Value:
    sides = [(a, name, others), *((b, _MIRRORED.get(name, f"r{name}"), [a]) for b in others)]
    for x, method_name, args in sides:
        if method := special_method(m, x, method_name):
            # An array on the left may apply the method to each of its items.
            may_be_array = type(a) is Array or a is UNKNOWN
            result = unknown_call(m, None, x) if may_be_array else m.call(method, *args)
            if result is not NotImplemented:
                return result
        elif name == "ne" and special_method(m, x, "eq"):
            return negation(truth(m, operate(m, "eq", a, *others)))
    return NotImplemented


def _on_arrays(m: Machine, name: str, operands: tuple[Value, ...]) -> Value:
    result = apply(m, _FUNCTIONS[name], *operands)
    if type(result) is Array and result.is_scalar and name != "matmul":
        items = [item_of(m, x) for x in operands]
        ratios = list(map(scalars.as_ratio, items))
        # NumPy only warns of a division by 0, so none is worked out that may be one.
        divisor = ratios[-1] if name in ("truediv", "floordiv", "mod", "pow") else None
        if all(ratios) and (not divisor or m.sizes.proves(divisor.numerator, ">", 0)):
            return holding(m, result, scalars.apply(m, name, *items))
    return result


def _on_sequences(m: Machine, name: str, a: Value, b: Value) -> Value:
    a, b = (b, a) if name == "mul" and items_of(m, a) is None else (a, b)
    first, second, cls = items_of(m, a), items_of(m, b), class_of(a)
    if name == "mul" and first is not UNKNOWN:
        times = Dim.max(scalars.as_size(m, b), 0)
        count = v.count_of(first) * times
        is_short = isinstance(first, tuple) and isinstance(times, int) and count <= MAX_UNROLLED
        items = first * times if is_short else containers.like(first, count)
        return containers.sequence(m, cls, items)
    if name == "mul" or (name == "add" and cls is class_of(b)):
        return containers.sequence(m, cls, containers.concatenated(m, first, second))
    if name not in scalars.RELATIONS or (cls is not class_of(b) and name not in ("eq", "ne")):
        raise InferenceError(f"TypeError: {name} does not take these operands")
    if cls is not class_of(b) or v.is_concrete((first, second)):
        return scalars.apply(m, name, first, second) if cls is class_of(b) else name == "ne"
    if isinstance(first, tuple) and isinstance(second, tuple) and name in ("eq", "ne"):
        return all_equal(m, first, second, lambda: name == "eq", lambda: name == "ne")
    return v.Scalar(bool)


def operate_in_place(m: Machine, name: str, target: Value, operand: Value) -> Value:
    """Return what `target += operand`, or its like, binds."""
    if v.Either in (type(target), type(operand)):
        return m.each(functools.partial(operate_in_place, m, name), target, operand)
    if type(target) is Array and not target.is_scalar:
        result = apply(m, f"i{name.rstrip('_')}", target, operand)
        overwrite(m, target, result)
        return result if m.is_jax else target
    if type(target) is frozenset:
        refuse("a change to a set")
    if class_of(target) in (list, dict):
        # An array's operator comes before the list's own, and gives a new array.
        extends = name == "add" and type(operand) is not Array and operand is not UNKNOWN
        result = operate(m, name, target, m.call(list, operand) if extends else operand)
        if class_of(result) is not class_of(target):
            return result
        m.write(target, ITEMS, m.read(result))
        return target
    method = special_method(m, target, f"i{name}")
    return m.call(method, operand) if method else operate(m, name, target, operand)


def all_equal(m: Machine, a: tuple[Value, ...], b: tuple[Value, ...], yes: Arm, no: Arm) -> Value:
    """Fork on whether two tuples are equal, with a fork for each pair, to guard a condition."""
    if len(a) != len(b) or not a:
        return no() if a or b else yes()
    rest = functools.partial(all_equal, m, a[1:], b[1:], yes, no)
    return m.fork(truth(m, operate(m, "eq", a[0], b[0])), rest, no)


def identical(a: Value, b: Value) -> Value:
    """Return `a is b`. Objects that the pass keeps apart are not the same."""
    # A dtype is not the class of its scalars, though one value stands for both.
    if UNKNOWN in (a, b) or (a is b and getattr(a, "is_summary", isinstance(a, Number))):
        return v.Scalar(bool)
    if a is b or type(a) is type(b) is bool or type(a) is type(b) is v.Namespace:
        return a == b
    sorts = [v.scalar_class(x) or type(x) for x in (a, b)]
    is_kept_apart = isinstance(a, Box | v.Closure) or v.is_class(a)
    return v.Scalar(bool) if sorts[0] is sorts[1] and not is_kept_apart else False


def contains(m: Machine, x: Value, item: Value) -> Value:
    """Return `item in x`."""
    if method := special_method(m, x, "contains"):
        return truth(m, m.call(method, item))
    if v.is_concrete((x, item)):
        return scalars.computed(lambda: item in x)
    if class_of(x) is dict and isinstance(entries := m.read(x), dict) and containers.is_key(item):
        may_hold = item in entries or UNKNOWN in entries
        return may_hold and (v.PARTIAL not in entries or v.Scalar(bool))
    if not isinstance(items := tuple(x) if isinstance(x, frozenset) else items_of(m, x), tuple):
        return v.Scalar(bool)
    return any_of(m, items, lambda each: truth(m, operate(m, "eq", each, item)))


def any_of(m: Machine, x: Value, test: Callable[[Value], Value]) -> Value:
    def step(is_found: Value, item: Value) -> Value:
        return m.fork(is_found, lambda: True, lambda: test(item))

    return containers.fold(m, x, False, step)


def truth(m: Machine, x: Value) -> Value:
    """Return `bool(x)`."""
    if type(x) in (bool, v.Test):
        return x
    if type(x) is v.Either:
        return m.each(functools.partial(truth, m), x)
    if type(x) is Array:
        m.require(x.type.size, "==", 1)
        return truth(m, item_of(m, x)) if x.type.shape == () else v.Scalar(bool)
    if isinstance(x, Dim | v.Ratio):
        return v.Test(x if isinstance(x, Dim) else x.numerator, "!=", 0)
    if method := special_method(m, x, "bool") or special_method(m, x, "len"):
        return truth(m, m.call(method))
    if class_of(x) in (list, tuple, dict, MappingView, v.Span):
        return truth(m, containers.length(m, x))
    is_open = x is UNKNOWN or class_of(x) in (v.Scalar, Iterator)  # A progress bar may be false.
    return v.Scalar(bool) if is_open else bool(x)
