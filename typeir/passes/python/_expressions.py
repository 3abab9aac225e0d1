"""The value of each kind of expression."""

import ast
import builtins
import functools
from typing import Any

from typeir import InferenceError
from typeir.passes.python import _containers as containers, _operators as operators, _values as v
from typeir.passes.python._attributes import attribute
from typeir.passes.python._calls import escape
from typeir.passes.python._loops import FLAGS
from typeir.passes.python._machine import Arm, Machine, handles, refuse
from typeir.passes.python._operators import NAMES, operate, truth
from typeir.passes.python._values import UNBOUND, UNKNOWN, Value, negation


@handles(ast.Name)
def _name(m: Machine, node: ast.Name) -> Value:
    value = m.stored(box := m.frame.box_of(node.id), node.id)
    if value is UNBOUND and box.host is not None and hasattr(builtins, node.id):
        return m.lift(getattr(builtins, node.id))
    may_be_unset = type(value) is v.Either and v.UNSET in value.options
    return m.each(_value_of, node.id, value) if may_be_unset else _value_of(node.id, value)


def _value_of(name: str, value: Value) -> Value:
    if value is UNBOUND or value is v.UNSET:
        raise InferenceError(f"NameError: {name} has no value")
    return value


handles(ast.Constant)(lambda m, node: node.value if v.is_concrete(node.value) else UNKNOWN)
handles(ast.Attribute)(lambda m, node: attribute(m, m.run(node.value), node.attr))
handles(ast.Subscript)(lambda m, node: containers.get_item(m, m.run(node.value), m.run(node.slice)))
handles(ast.Slice)(lambda m, n: slice(*[end and m.run(end) for end in (n.lower, n.upper, n.step)]))
handles(ast.BinOp)(lambda m, n: operate(m, NAMES[type(n.op)], m.run(n.left), m.run(n.right)))
handles(ast.IfExp)(lambda m, n: branch(m, n.test, lambda: m.run(n.body), lambda: m.run(n.orelse)))
handles(ast.Tuple)(lambda m, node: containers.sequence(m, tuple, _items(m, node.elts)))
handles(ast.List)(lambda m, node: m.new_list(_items(m, node.elts)))
handles(ast.Set)(lambda m, node: _set_of(m, _items(m, node.elts)))


def _items(m: Machine, nodes: list[ast.expr]) -> Value:
    items: Value = ()
    for node in nodes:
        starred = node.value if isinstance(node, ast.Starred) else None
        row = containers.collect(m, consumed(m, starred)) if starred else (m.run(node),)
        items = containers.concatenated(m, items, row)
    return items


def _set_of(m: Machine, items: Value) -> Value:
    return frozenset(items) if v.is_concrete(items) else escape(m, items)


def consumed(m: Machine, node: ast.expr) -> Value:
    """Return the value of an expression that is iterated at once, and to its end."""
    return _comprehension(m, node) if isinstance(node, ast.GeneratorExp) else m.run(node)


@handles(ast.Dict)
def _dict(m: Machine, node: ast.Dict) -> Value:
    result = m.new_list({}, dict)
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            containers.update(m, result, m.run(value))
        else:
            containers.set_item(m, result, m.run(key), m.run(value))
    return result


@handles(ast.JoinedStr)
def _text(m: Machine, node: ast.JoinedStr) -> Value:
    fields = [x for x in node.values if isinstance(x, ast.FormattedValue)]
    parts = tuple([m.run(x.value if x in fields else x) for x in node.values])
    is_plain = all(x.conversion < 0 and not x.format_spec for x in fields)
    return "".join(map(format, parts)) if is_plain and v.is_concrete(parts) else v.Scalar(str)


@handles(ast.UnaryOp)
def _unary(m: Machine, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return negation(truth(m, m.run(node.operand)))
    return operate(m, NAMES[type(node.op)], m.run(node.operand))


@handles(ast.BoolOp)
def _and_or(m: Machine, node: ast.BoolOp, start: int = 0) -> Value:
    value = m.run(node.values[start])
    if start + 1 == len(node.values):
        return value
    is_true, is_and = truth(m, value), isinstance(node.op, ast.And)
    arms = [lambda: _and_or(m, node, start + 1), lambda: not is_and if is_true is value else value]
    return m.fork(is_true, *arms if is_and else arms[::-1])


@handles(ast.Compare)
def _comparisons(m: Machine, node: ast.Compare) -> Value:
    if len(node.ops) == 1:
        return _compare(m, node.ops[0], m.run(node.left), m.run(node.comparators[0]))
    return branch(m, node, lambda: True, lambda: False)


def _compare(m: Machine, op: ast.cmpop, a: Value, b: Value) -> Value:
    if type(op) in NAMES:
        return operate(m, NAMES[type(op)], a, b)
    if isinstance(op, ast.In | ast.NotIn):
        result = m.each(functools.partial(operators.contains, m), b, a)
    else:
        result = m.each(operators.identical, a, b)
    return negation(result) if isinstance(op, ast.NotIn | ast.IsNot) else result


def branch(m: Machine, test: ast.expr, yes: Arm, no: Arm) -> Value:
    """Fork on a test. Each part of it has a fork of its own, so that each can guard a condition."""

    def narrowed(option: Value) -> Value:
        m.write(box, name, option)
        return branch(m, test, yes, no)

    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return branch(m, operand, no, yes)
        case ast.BoolOp(op, [first, *others]):
            second = ast.BoolOp(op, others) if others[1:] else others[0]
            rest = functools.partial(branch, m, second, yes, no)
            return branch(m, first, *((rest, no) if isinstance(op, ast.And) else (yes, rest)))
        case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot()]) | ast.Call(
            ast.Name("isinstance"), [ast.Name(name), _]
        ):
            if type(value := m.stored(box := m.frame.box_of(name), name)) is v.Either:
                return m.each(narrowed, value)
    if isinstance(test, ast.Compare):
        return _chain(m, m.run(test.left), [*zip(test.ops, test.comparators, strict=True)], yes, no)
    return m.fork(truth(m, m.run(test)), yes, no)


def _chain(m: Machine, a: Value, links: list[Any], yes: Arm, no: Arm) -> Value:
    (op, node), *others = links
    b = m.run(node)
    rest = functools.partial(_chain, m, b, others, yes, no) if others else yes
    if isinstance(op, ast.Eq | ast.NotEq) and isinstance(a, tuple) and isinstance(b, tuple):
        return operators.all_equal(m, a, b, *((rest, no) if isinstance(op, ast.Eq) else (no, rest)))
    return m.fork(truth(m, _compare(m, op, a, b)), rest, no)


@handles(ast.Call)
def _call(m: Machine, node: ast.Call) -> Value:
    function, args, kwargs = m.run(node.func), [], dict[str, Value]()
    for argument in node.args:
        if isinstance(argument, ast.Starred):
            args += containers.unpack(m, consumed(m, argument.value))
        elif isinstance(argument, ast.GeneratorExp) and not _consumes(node.func, function):
            args.append(m.call(iter, _maybe_consumed(m, argument)))
        else:
            args.append(consumed(m, argument))
    for keyword in node.keywords:
        value = m.run(keyword.value)
        named = {keyword.arg: value} if keyword.arg else containers.entries_of(m, value)
        if named is None:
            refuse("unpacking of a mapping whose keys are not known")
        kwargs |= named
    if function is super and not args:
        first = next(iter(m.sources.outline(m.callers[-1][2]).signature.parameters))
        args = [m.stored(m.frame.box_of(name), name) for name in ("__class__", first)]
    m.callee = function, node.func
    return m.call(function, *args, **kwargs)


def _consumes(node: ast.expr, function: Value) -> bool:
    """Whether a function is known to iterate over its argument at once, and to the end."""
    is_method = getattr(node, "attr", "") in ("extend", "update", "join", "prod", "reduce")
    return is_method or function in (list, tuple, dict, sum, min, max, sorted)


def _maybe_consumed(m: Machine, node: ast.GeneratorExp) -> Value:
    """Return the items of a generator, or give up if it matters how many are asked for."""
    items = functools.partial(consumed, m, node)
    with m.sizes.trial() as required:
        value, changes = m.attempt(lambda: m.fork(None, items, lambda: None))
    is_harmless = not (required or changes)
    return v.options_of(value)[0] if is_harmless else m.fork(None, items, lambda: UNKNOWN)


@handles(ast.Lambda)
def closure(m: Machine, node: Any) -> v.Closure:
    """Return the function that a definition makes."""
    parameters = m.sources.outline(node).signature.parameters.values()
    defaults = {p.name: m.run(p.default) for p in parameters if p.default is not p.empty}
    return v.Closure(node, m.frame, defaults, v.new_number())


@handles(ast.ListComp, ast.SetComp, ast.DictComp)
def _comprehension(m: Machine, node: Any) -> Value:
    """Run it as the loops that it stands for, in a scope of its own."""
    is_dict = isinstance(node, ast.DictComp)
    result = m.new_list({}, dict) if is_dict else m.new_list(())
    statement, names = m.sources.as_loops(node)
    add = v.Builtin(containers.set_item if is_dict else containers.append, (result,))
    variables = {"<add>": add, "<first>": consumed(m, node.generators[0].iter)}
    box = m.box(object, dict.fromkeys(FLAGS, False) | variables)
    m.run_in(v.Frame(box, m.frame.file, m.frame, names), statement)
    return _set_of(m, m.read(result)) if isinstance(node, ast.SetComp) else result
