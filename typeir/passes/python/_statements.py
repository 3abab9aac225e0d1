"""Running each kind of statement."""

import ast
import contextlib
import functools
import sys
from collections.abc import Sequence
from typing import Any, Final

from typeir import Dim, InferenceError
from typeir.passes.python import _containers as containers, _operators as operators, _values as v
from typeir.passes.python._arrays import length_of
from typeir.passes.python._attributes import attribute, set_attribute
from typeir.passes.python._calls import RESULT
from typeir.passes.python._expressions import branch, closure, consumed
from typeir.passes.python._loops import FLAGS, LEFT, RETURNED, STOPPED, loop, one_turn, set_flags
from typeir.passes.python._machine import FAILURES, Machine, handles, refuse
from typeir.passes.python._source import bound_names, own_nodes
from typeir.passes.python._values import UNKNOWN, Value

_JUMPS: Final = {ast.Continue: FLAGS[:1], ast.Break: FLAGS[:2], ast.Return: FLAGS}
_TURNS_TRIED: Final = 64
"""How many turns of a `while` loop are run one by one, as long as its test is known."""
_DIRECTIONS: Final = {ast.Lt: (1, 0), ast.LtE: (1, 1), ast.Gt: (-1, 0), ast.GtE: (-1, -1)}
"""For a counter's test, the way that it must go, and how far past the limit its range ends."""
_QUIET_CONTEXTS: Final = ("errstate", "open", "catch_warnings", "printoptions", "no_grad", "tqdm")
"""Those that are known to swallow no exception."""


def block(m: Machine, statements: Sequence[ast.stmt]) -> None:
    """Run statements, until one leaves the block."""
    set_flags(m, False, FLAGS)
    for n, statement in enumerate(statements, 1):
        if isinstance(statement, ast.If) and _leaves_in_one_arm(statement):
            # The rest then runs inside the other arm, with what the test has shown.
            yes, no = ([*arm, *statements[n:]] for arm in (statement.body, statement.orelse))
            m.run(ast.copy_location(ast.If(statement.test, yes, no), statement))
            return
        m.run(statement)
        if (has_left := m.frame.box.slots[LEFT]) is not False and n < len(statements):
            m.fork(has_left, lambda: None, functools.partial(block, m, statements[n:]))
            return


def _leaves_in_one_arm(node: ast.If) -> bool:
    ends = [arm[-1] for arm in (node.body, node.orelse) if arm]
    return any(type(x) in _JUMPS or (isinstance(x, ast.If) and _leaves_in_one_arm(x)) for x in ends)


def _fail(cause: str) -> None:
    raise InferenceError(cause)


handles(ast.Module)(lambda m, node: block(m, node.body))
handles(ast.Expr)(lambda m, node: m.run(node.value))
handles(ast.Pass, ast.Global, ast.Nonlocal)(lambda m, node: None)
handles(ast.Assert)(lambda m, n: branch(m, n.test, lambda: None, lambda: _fail("the assert fails")))
handles(ast.Raise)(lambda m, node: _fail("the program raises an error"))


@handles(ast.If)
def _if(m: Machine, node: ast.If) -> None:
    branch(m, node.test, lambda: block(m, node.body), lambda: block(m, node.orelse))


@handles(*_JUMPS)
def _jump(m: Machine, node: Any) -> None:
    if isinstance(node, ast.Return):
        m.write(m.frame.box, RESULT, node.value and m.run(node.value))
    set_flags(m, True, _JUMPS[type(node)])


def _bind(m: Machine, name: str, value: Value) -> None:
    m.write(m.frame.box_of(name), name, value)


def _assign(m: Machine, target: Any, value: Value) -> None:
    match target:
        case ast.Name(name):
            _bind(m, name, value)
            if "<add>" not in m.frame.names:  # A comprehension's names are its own.
                m.log.append(((*m.origin, name), v.type_of(value)))
        case ast.Attribute(owner, name):
            set_attribute(m, m.run(owner), name, value)
        case ast.Subscript(owner, key):
            containers.set_item(m, m.run(owner), m.run(key), value)
        case ast.Tuple(targets) | ast.List(targets):
            star = next((n for n, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
            star = None if value is UNKNOWN else star
            items = list(containers.unpack(m, value, len(targets) if star is None else None))
            if star is not None:
                m.require(len(items), ">=", len(targets) - 1)
                end = len(items) - len(targets) + star + 1
                items[star:end] = [m.new_list(tuple(items[star:end]))]
            for each, item in zip(targets, items, strict=True):
                _assign(m, each.value if isinstance(each, ast.Starred) else each, item)


@handles(ast.Assign, ast.AnnAssign, ast.NamedExpr)
def _assignment(m: Machine, node: Any) -> Value:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    run = functools.partial(consumed, m) if isinstance(targets[0], ast.Tuple) else m.run
    value = node.value and run(node.value)
    for target in targets if node.value else ():
        _assign(m, target, value)
    return value


@handles(ast.AugAssign)
def _update(m: Machine, node: ast.AugAssign) -> None:
    def updated(old: Value) -> Value:
        return operators.operate_in_place(m, operators.NAMES[type(node.op)], old, m.run(node.value))

    match node.target:
        case ast.Name():
            _assign(m, node.target, updated(m.run(node.target)))
        case ast.Attribute(owner, name):
            set_attribute(m, x := m.run(owner), name, updated(attribute(m, x, name)))
        case ast.Subscript(owner, index):
            x, key = m.run(owner), m.run(index)
            containers.set_item(m, x, key, updated(containers.get_item(m, x, key)))


@handles(ast.Delete)
def _delete(m: Machine, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Slice):
            _assign(m, target, ())
        elif isinstance(target, ast.Subscript):
            m.call(attribute(m, m.run(target.value), "pop"), m.run(target.slice))
        elif not isinstance(target, ast.Name):
            refuse("this `del`")


@handles(ast.For)
def _for(m: Machine, node: ast.For) -> None:
    def lengths() -> list[object]:
        rows = (m.stored(box, v.ITEMS) for box, _ in turns.lists)
        return [None if row is UNKNOWN else v.count_of(row) for row in rows]

    def turn(position: v.Size) -> None:
        before = lengths()
        _assign(m, node.target, turns.item(position))
        block(m, node.body)
        if lengths() != before and m.frame.box.slots[STOPPED] is not True:
            refuse("a loop over a list whose length changes")

    turns = containers.iterate(m, m.run(node.iter))
    loop(m, turns.count, turn, turns.is_listed)
    _end_loop(m, node)


@handles(ast.While)
def _while(m: Machine, node: ast.While) -> None:
    def test() -> Value:
        return branch(m, node.test, lambda: True, lambda: False)

    def turn(_: object) -> None:
        # The test has run already, and may be run again only if it has no effects.
        if is_pure and type(known := test()) is v.Test:
            m.sizes.assume(known.left, known.relation, known.right)
        block(m, node.body)
        one_turn(m, test)

    def other_turns() -> None:
        set_flags(m, False, FLAGS)
        loop(m, None, turn, False)

    steps = [n for n in ast.walk(node.test) if isinstance(n, ast.Call | ast.NamedExpr)]
    is_pure = all(ast.unparse(step).startswith("len(") for step in steps)
    if is_pure and (count := _count_of_turns(m, node)) is not None:
        loop(m, count, lambda _: block(m, node.body), False)
        _end_loop(m, node)
        return
    is_running, left = test(), _TURNS_TRIED // m.unrolled
    while is_running is True and (left := left - 1) >= 0:
        loop(m, 1, lambda _: block(m, node.body), False, weight=_TURNS_TRIED)
        is_running = m.fork(m.frame.box.slots[STOPPED], lambda: False, test)
    m.fork(is_running, other_turns, lambda: None)
    if isinstance(node.test, ast.Constant) and node.test.value:  # It ends only by a jump.
        has_break = any(isinstance(each, ast.Break) for each in own_nodes(node))
        set_flags(m, True, (STOPPED,) if has_break else FLAGS)
    _end_loop(m, node)


def _count_of_turns(m: Machine, node: ast.While) -> Value:
    """Return how often a loop such as `while i < n: ...; i += 1` runs, or None for another."""
    match node.test:
        case ast.Compare(ast.Name(counter) as left, [op], [right]) if type(op) in _DIRECTIONS:
            way, beyond = _DIRECTIONS[type(op)]
        case _:
            return None
    step = 0
    for statement in node.body:
        match statement:
            case ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub(), ast.Constant(int(n))):
                if name == counter:
                    step += n if isinstance(statement.op, ast.Add) else -n
        if any(isinstance(each, ast.Continue) for each in own_nodes(statement)):
            break
    # Nothing else may change what the test reads.
    names = [x.id for x in ast.walk(node.test) if isinstance(x, ast.Name) and x.id != "len"]
    bound = [name for each in own_nodes(node) for name in bound_names(each) if name in names]
    if step * way <= 0 or bound != [counter] or names.count(counter) > 1:
        return None
    is_shared = any(isinstance(each, ast.Nonlocal) for each in ast.walk(m.callers[-1][2]))
    if is_shared or any(type(m.frame.box.slots.get(n)) not in (int, Dim, v.Array) for n in names):
        return None
    start, stop = m.run(left), m.run(right)
    is_known = v.is_size(start) and v.is_size(stop)
    return length_of(m, v.Span(start, stop + beyond, step)) if is_known else None


def _end_loop(m: Machine, node: ast.For | ast.While) -> None:
    stopped = m.frame.box.slots[STOPPED]
    set_flags(m, m.frame.box.slots[RETURNED], (LEFT, STOPPED))
    if node.orelse:
        m.fork(stopped, lambda: None, functools.partial(block, m, node.orelse))


@handles(ast.FunctionDef)
def _define(m: Machine, node: ast.FunctionDef) -> None:
    decorators = [m.run(decorator) for decorator in node.decorator_list][::-1]
    _bind(m, node.name, functools.reduce(lambda f, d: m.call(d, f), decorators, closure(m, node)))


@handles(ast.ClassDef)
def _define_class(m: Machine, node: ast.ClassDef) -> None:
    bases = tuple([m.run(base) for base in node.bases])
    # Deriving from one of the caller's classes would run its hooks.
    is_local = all(base is object or getattr(base, "__module__", "") == "<local>" for base in bases)
    methods = [x for x in node.body if isinstance(x, ast.FunctionDef) and not x.decorator_list]
    is_plain = all(x in methods or isinstance(x, ast.Pass | ast.Expr) for x in node.body)
    if m.nest or node.decorator_list or node.keywords or not (is_local and is_plain):
        refuse("a class inside a function, unless it has only plain methods and local bases")
    cls = type(node.name, bases, {"__module__": "<local>"})
    for method in methods:
        function = m.lift.scope(cls).slots[method.name] = closure(m, method)
        box = m.box(object, {"__class__": cls})
        function.frame = v.Frame(box, m.frame.file, m.frame, set(box.slots))
    _bind(m, node.name, cls)


@handles(ast.Import, ast.ImportFrom)
def _import(m: Machine, node: Any) -> None:
    """Importing may have any effect, so only a module that is loaded is known."""
    for alias in node.names:
        (name,) = bound_names(alias)
        path = getattr(node, "module", alias.name if alias.asname else name)
        is_known = path in sys.modules and not getattr(node, "level", 0)
        module = m.lift(sys.modules[path]) if is_known else UNKNOWN
        module = v.Namespace("", True) if path == "numpy" else module
        whole = getattr(node, "module", None) or alias.name
        if whole not in sys.modules and whole != "numpy":
            m.unknown[whole] = None
        _bind(m, name, module if isinstance(node, ast.Import) else attribute(m, module, alias.name))


@handles(ast.With)
def _with(m: Machine, node: ast.With) -> None:
    for item in node.items:
        if not ast.unparse(item.context_expr).partition("(")[0].endswith(_QUIET_CONTEXTS):
            refuse("a `with` block whose context may swallow an exception")
        m.run(item.context_expr)
        _assign(m, item.optional_vars, UNKNOWN)
    block(m, node.body)


@handles(ast.Try)
def _try(m: Machine, node: ast.Try) -> None:
    """A handler may run in the body's place. One that raises again is on no run that succeeds."""

    def recover(handler: ast.ExceptHandler) -> None:
        if handler.name:
            _bind(m, handler.name, UNKNOWN)
        block(m, handler.body)

    arms = [functools.partial(recover, each) for each in node.handlers if not _raises(each)]
    if node.finalbody or (arms and not _is_all_or_nothing(m, node.body)):
        refuse("a `try:` that has a `finally`, or that may go on after its body is half done")
    body = functools.partial(block, m, [*node.body, *node.orelse])
    m.fork(None if arms else True, body, *arms)


def _raises(handler: ast.ExceptHandler) -> bool:
    has_jump = any(type(each) in _JUMPS for each in own_nodes(handler))
    return isinstance(handler.body[-1], ast.Raise) and not has_jump


def _is_all_or_nothing(m: Machine, body: list[ast.stmt]) -> bool:
    """Whether a block is one assignment or `return` that calls only the array library."""
    match body:
        case [ast.Assign([ast.Name() | ast.Attribute()], value) | ast.Return(ast.expr() as value)]:
            steps = (x for x in ast.walk(value) if isinstance(x, ast.Call | ast.NamedExpr))
            with contextlib.suppress(*FAILURES):  # The handler may be there for a missing name.
                called = (isinstance(x, ast.Call) and m.run(x.func) for x in steps)
                return all(type(function) is v.Namespace for function in called)
    return False
