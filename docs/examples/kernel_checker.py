"""A front-end in one page: infer the types in Python functions of tensors, under any rule set.

Each parameter is annotated with its type as text: `def norm(x: "Tensor[f32,(N,3)]", k: "i32")`.
The result is inferred, and checked against its annotation if it has one.
A number is a tensor of rank 0 here, so that a total may start as `0.0` and have tensors added.
"""

import argparse
import ast
import operator
import sys
import tokenize
from pathlib import Path
from typing import Any, NamedTuple

import typeir as ti
from typeir import Dim, Function, InferenceError, Tensor, Tuple, Type, TypeIRError, shapes
from typeir.inference import Signature, is_subtype, join, widen
from typeir.kernel import Literal
from typeir.promotion import RuleSet, get_rules, result_type
from typeir.shapes import Condition, Sizes

ARITHMETIC = Signature.parse("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]")
COMPARISON = Signature.parse("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[Bool,(*B)]")
WHERE = Signature.parse("(Tensor[Bool,(*B)], Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]")
# Where systems differ by more than promotion, the rule set knows the result.
FUNCTIONS = {"abs": "abs", "exp": "float_math", "sqrt": "float_math"}
ON_INTEGERS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
IDENTITY_OR_MEMBERSHIP = (ast.Is, ast.IsNot, ast.In, ast.NotIn)
INTEGER = Tensor(ti.weak_int, ())
RESULT = "the result"


class Scope(NamedTuple):
    """What is known at one point of a function. None stands for a point that is never reached."""

    types: dict[str, Type]
    sizes: Sizes


class Checked(NamedTuple):
    """A function's type, and what it requires of its sizes: always, and on some paths."""

    function: Function
    conditions: list[Condition]
    partial_conditions: list[Condition]

    def __str__(self) -> str:
        lines = [f"  requires {c}" for c in self.conditions]
        lines += [f"  requires {c} on some paths" for c in self.partial_conditions]
        return "\n".join([str(Signature(self.function)), *lines])


class CheckError(Exception):
    """A fault in the program, at a node of its tree."""

    def __init__(self, node: ast.AST, cause: object) -> None:
        super().__init__(str(cause))
        self.node = node


def lifted(t: Type) -> Type:
    """Return a type with each number in it as a tensor of rank 0."""
    if isinstance(t, Literal):
        t = ti.type_of(t.value)
    if isinstance(t, ti.Number):
        return Tensor(t, ())
    return t.map_children(lifted) if isinstance(t, Tuple) else t


def known(t: Type) -> Any:
    """Return the value of an expression as far as its type tells, and else the type."""
    match t:
        case Literal(value):
            return value
        case Tuple(tuple(items)):
            return tuple(map(known, items))
        case ti.Slice(start, stop, step):
            return slice(known(start), known(stop), known(step))
    return {ti.NoneType(): None, ti.EllipsisType(): ...}.get(t, t)


def shape_of(t: Type) -> tuple[Any, ...] | None:
    """Return the shape of what must be a tensor."""
    if not isinstance(tensor := lifted(t), Tensor):
        raise InferenceError(f"expected a tensor, got {t}")
    return tensor.shape


def shaped(t: Type, shape: Any) -> Tensor:
    """Return a tensor with the elements of `t`."""
    return Tensor(lifted(t).element or ti.AnyType(), shape)


def is_integer(t: Type) -> bool:
    """Whether this is one integer, whose value only a run will tell."""
    return any(is_subtype(t, Tensor(kind, ())) for kind in (ti.weak_int, ti.Int(), ti.UInt()))


def names_in(t: Type) -> set[str]:
    """Return the names of the sizes in a type."""
    sizes = [t.value] if isinstance(t, Literal) else getattr(t, "shape", None) or ()
    own = (size.symbols for size in sizes if isinstance(size, Dim))
    return set().union(*own, *map(names_in, t.children))


def holds_any(t: Type) -> bool:
    """Whether some part of a type could be anything."""
    return t is ti.AnyType() or any(map(holds_any, t.children))


class Checker:
    """Checks functions in order. Each may call those before it."""

    def __init__(self, rules: RuleSet, rigid: bool) -> None:
        self.rules, self.rigid = rules, rigid
        self.checked: dict[str, Checked] = {}

    def function(self, node: ast.FunctionDef) -> None:
        """Infer the result and the conditions of a function."""
        given = node.args
        if given.posonlyargs or given.kwonlyargs or given.vararg or given.kwarg or given.defaults:
            raise CheckError(node, "only plain parameters are supported")
        parameters = {p.arg: self.annotation(p, p.arg, p.annotation) for p in given.args}
        self.declared: Type = ti.AnyType()
        if node.returns:
            self.declared = self.annotation(node.returns, RESULT, node.returns)
        self.entry, self.exit, self.met = Sizes(rigid=self.rigid), None, {}
        self.entry.simplify(Tuple(parameters.values()))  # It prefers the names that it met first.
        self.names = names_in(Tuple(parameters.values()))
        scope = Scope(
            {name: Literal(Dim(name)) for name in self.names} | parameters, self.entry.copy()
        )
        if end := self.block(node.body, scope):
            self.returning(node, ti.NoneType(), end.sizes)
        types, sizes = self.exit or Scope({RESULT: ti.Never()}, self.entry)
        result = sizes.simplify(types[RESULT])
        # A size that depends on data is another one at each call.
        result = ti.substitute(result, dict.fromkeys(names_in(result) - self.names))
        partial = [c for c in self.met if not sizes.proves(c.left, c.relation, c.right)]
        function = Function(parameters.values(), result)
        self.checked[node.name] = Checked(function, list(sizes.conditions), partial)

    def annotation(self, node: ast.AST, name: str, annotation: ast.expr | None) -> Type:
        """Return the type that a parameter or a result is declared with."""
        match annotation:
            case ast.Constant(None):
                return ti.NoneType()
            case ast.Constant(str(text)):
                try:
                    return lifted(ti.parse(text))
                except ti.ParseError as error:
                    raise CheckError(node, str(error).partition("\n")[0]) from None
        raise CheckError(node, f'give {name} a type, such as "Tensor[f32,(N,3)]"')

    def returning(self, node: ast.stmt, t: Type, sizes: Sizes) -> None:
        """Take in what one path returns, which must be of the declared type."""
        t = self.cast_literals(lifted(t), self.declared)
        if not is_subtype(sizes.simplify(t), sizes.simplify(self.declared)):
            raise CheckError(node, f"the result is declared as {self.declared}, but is {t}")
        self.exit = self.meeting(node, self.entry, self.exit, Scope({RESULT: t}, sizes))

    def cast_literals(self, t: Type, wanted: Type) -> Type:
        """Return `t` with each literal promoted to the number type that is wanted in its place."""
        match t, wanted:
            case Tensor(ti.Number(weak=True) as literal, shape), Tensor(ti.Number() as element):
                return Tensor(self.rules.try_promote(literal, element) or literal, shape)
            case Tuple(tuple(items)), Tuple(tuple(others)) if len(items) == len(others):
                return Tuple(map(self.cast_literals, items, others))
        return t

    def block(self, statements: list[ast.stmt], scope: Scope | None) -> Scope | None:
        """Return the scope after some statements."""
        for statement in statements:
            scope = scope and self.statement(statement, scope)
        return scope

    def statement(self, node: ast.stmt, scope: Scope) -> Scope | None:
        """Return the scope after one statement."""
        match node:
            case ast.Assign([target], value):
                new = self.bindings(target, self.expression(value, scope))
                return Scope(scope.types | new, scope.sizes)
            case ast.AugAssign(ast.Name() as target, op, value):  # It rebinds, as in JAX.
                update = ast.copy_location(ast.BinOp(target, op, value), node)
                return self.statement(ast.Assign([target], update), scope)
            case ast.Return(value):
                self.returning(node, self.expression(value, scope), scope.sizes)
                return None
            case ast.If(test, body, orelse):
                ends = map(self.block, (body, orelse), self.branches(test, scope))
                return self.meeting(node, scope.sizes, *ends)
            case ast.While(test, body, []):
                while True:
                    if_true, if_false = self.branches(test, scope)
                    after = self.meeting(node, scope.sizes, scope, self.block(body, if_true), widen)
                    if after.types == scope.types:
                        return if_false
                    scope = after
            case ast.Pass() | ast.Expr(ast.Constant()):
                return scope
        raise CheckError(node, "this statement is not supported")

    def bindings(self, target: ast.expr, t: Type) -> dict[str, Type]:
        """Return the variables that assigning a value of type `t` defines."""
        match target, t:
            case ast.Name(name), _:
                return {name: t}
            case ast.Tuple(targets), Tuple(tuple(types)) if len(targets) == len(types):
                parts = map(self.bindings, targets, types)
                return {name: t for part in parts for name, t in part.items()}
        raise CheckError(target, f"cannot assign {t} to this")

    def meeting(self, node: ast.stmt, before: Sizes, a: Scope | None, b: Scope | None, merge=join):
        """Return the scope where two paths meet. It lacks what holds on only one of them."""
        if a is None or b is None:
            return a or b
        sizes = before.copy()
        for c in (c for c in (*a.sizes.conditions, *b.sizes.conditions) if not c.guards):
            self.met[c] = None
            if all(path.sizes.proves(c.left, c.relation, c.right) for path in (a, b)):
                sizes.require(c.left, c.relation, c.right)
        types = {}
        for name in filter(b.types.__contains__, a.types):
            t, u = a.types[name], b.types[name]
            if b.sizes.simplify(t) is b.sizes.simplify(u):
                types[name] = t
                continue
            types[name] = merge(lifted(t), lifted(u), rules=self.rules)  # As a compiler promotes.
            if holds_any(types[name]):
                raise CheckError(node, f"{name} is {t} on one path and {u} on another")
        return Scope(types, sizes)

    def branches(self, node: ast.expr, scope: Scope) -> list[Scope | None]:
        """Return the scopes where a condition, which must be one Bool, holds and fails."""
        if not is_subtype(lifted(t := self.expression(node, scope)), Tensor(ti.bool_, ())):
            raise CheckError(node, f"a condition must be a single Bool, got {lifted(t)}")
        return [
            None if t is Literal(other) else Scope(scope.types, scope.sizes.copy())
            for other in (False, True)
        ]

    def expression(self, node: ast.expr | None, scope: Scope) -> Type:
        """Return the type of an expression. An error points at the innermost one at fault."""
        try:
            return self.operation(node, lambda part: self.expression(part, scope), scope)
        except TypeIRError as error:
            raise CheckError(node, error) from None

    def operation(self, node: ast.expr | None, type_of, scope: Scope) -> Type:
        """Return the type of an expression, given a way to those of its parts."""
        match node:
            case None:
                return ti.NoneType()
            case ast.Constant(value):
                return Literal(value) if isinstance(value, int) else lifted(ti.type_of(value))
            case ast.Name(name):
                if name not in scope.types:
                    raise InferenceError(f"{name} is not defined on every path to here")
                return scope.types[name]
            case ast.Tuple(items):
                return Tuple(map(type_of, items))
            case ast.Slice(start, stop, step):
                return ti.Slice(*map(type_of, (start, stop, step)))
            case ast.Attribute(x, "T"):
                return shaped(t := type_of(x), shapes.transpose(shape_of(t)))
            case ast.Attribute(x, "shape"):
                if (shape := shape_of(type_of(x))) is None:
                    raise InferenceError("the rank of this tensor is not known")
                return Tuple(INTEGER if size is None else Literal(size) for size in shape)
            case ast.Subscript(x, key):
                return self.item(type_of(x), known(type_of(key)), scope.sizes)
            case ast.UnaryOp(ast.USub(), x):
                if isinstance(t := type_of(x), Literal):
                    return Literal(-t.value)
                return ARITHMETIC.infer(t, t)
            case ast.BinOp(a, op, b):
                return self.binary(op, type_of(a), type_of(b), scope.sizes)
            case ast.Compare(a, [op], [b]) if not isinstance(op, IDENTITY_OR_MEMBERSHIP):
                return self.apply(COMPARISON, [type_of(a), type_of(b)], scope.sizes)
            case ast.Call(ast.Name(name), arguments, []) if name in self.checked:
                return self.call(self.checked[name], [*map(type_of, arguments)], scope.sizes)
            case ast.Call(ast.Name(name) | ast.Attribute(_, name) as callee, arguments, keywords):
                operands = [callee.value] if isinstance(callee, ast.Attribute) else []
                types = [type_of(x) for x in operands + arguments]
                options = {keyword.arg: known(type_of(keyword.value)) for keyword in keywords}
                t = self.builtin(name, types, options, scope.sizes)
                return t if isinstance(t, Literal) else self.array(t)
        raise InferenceError("this expression is not supported")

    def item(self, t: Type, key: Any, sizes: Sizes) -> Type:
        """Return the type of `x[key]`."""
        if not isinstance(t, Tuple):
            return shaped(t, shapes.index(shape_of(t), key, sizes=sizes))
        try:
            return Tuple(t.elements[key]) if isinstance(key, slice) else t.elements[key]
        except (IndexError, TypeError, ValueError):
            raise InferenceError(f"{t} has no item {key}") from None

    def binary(self, op: ast.operator, a: Type, b: Type, sizes: Sizes) -> Type:
        """Return the type of arithmetic on two operands."""
        if type(op) in ON_INTEGERS and lifted(a) is lifted(b) is INTEGER:
            if not (isinstance(a, Literal) and isinstance(b, Literal)):
                return INTEGER
            if isinstance(op, ast.FloorDiv | ast.Mod):
                sizes.require(b.value, "!=", 0)
            return Literal(ON_INTEGERS[type(op)](a.value, b.value))
        match op:
            case ast.Add() | ast.Sub() | ast.Mult():
                return self.apply(ARITHMETIC, [a, b], sizes)
            case ast.Div():
                shape = ti.broadcast_shapes(shape_of(a), shape_of(b), sizes=sizes)
                return shaped(result_type("divide", lifted(a), lifted(b), rules=self.rules), shape)
            case ast.MatMult():
                shape = shapes.matmul(shape_of(a), shape_of(b), sizes=sizes)
                return shaped(
                    self.apply(ARITHMETIC, [shaped(a, [1]), shaped(b, [1])], sizes), shape
                )
        raise InferenceError("this expression is not supported")

    def builtin(self, name: str, types: list[Type], options: dict[str, Any], sizes: Sizes) -> Type:
        """Return the type of `name(x, ...)` or `x.name(...)`."""
        match name, types:
            case "where", _ if not options:
                return self.apply(WHERE, types, sizes)
            case _, _ if name in FUNCTIONS and not options:
                return result_type(FUNCTIONS[name], *map(lifted, types), rules=self.rules)
            case "reshape", [x, Tuple(tuple(target))] | [x, *target] if not options:
                wanted = [None if is_integer(t) else known(t) for t in target]
                return shaped(x, shapes.reshape(shape_of(x), wanted, sizes=sizes))
            case "max" | "min", [Literal(a), Literal(b)] if not options:
                return Literal(getattr(Dim, name)(a, b))
            case "sum" | "max" | "min", [x, *axis] if len(axis) + ("axis" in options) < 2:
                axes = known(axis[0]) if axis else options.pop("axis", None)
                given = shape_of(x)
                shape = shapes.reduce(given, axes, options.pop("keepdims", False), sizes=sizes)
                if name == "sum":
                    x = result_type("sum", lifted(x), rules=self.rules)
                elif given:  # No element is the greatest of none.
                    for size, kept in zip(given, shapes.reduce(given, axes, True), strict=True):
                        sizes.require(1 if size == kept else size, ">=", 1)
                if not options:
                    return shaped(x, shape)
            case _ if name not in {*FUNCTIONS, "where", "reshape", "sum", "max", "min"}:
                raise InferenceError(f"no function {name} is defined before this one")
        raise InferenceError(f"{name} does not take these arguments")

    def apply(self, signature: Signature, types: list[Type], sizes: Sizes) -> Type:
        """Return what a signature gives."""
        return signature.infer(*map(lifted, types), rules=self.rules, sizes=sizes)

    def call(self, callee: Checked, types: list[Type], sizes: Sizes) -> Type:
        """Return the result of a function of the program, whose conditions pass to its caller."""
        result = self.apply(Signature(callee.function), types, sizes)
        for c in (c for c in callee.conditions if not c.guards):
            sides = Tuple([Literal(c.left), Literal(c.right)])
            if names_in(sides) <= names_in(callee.function):
                sides = self.apply(
                    Signature(Function(callee.function.parameters, sides)), types, sizes
                )
                left, right = (getattr(side, "value", None) for side in sides.children)
                try:
                    sizes.require(left, c.relation, right)
                except InferenceError as error:
                    raise InferenceError(f"this function requires {c}: {error}") from None
        return result

    def array(self, t: Type) -> Type:
        """Return the type of an array that holds `t`. In some systems, no array is weak."""
        has_weak_arrays = self.rules.try_promote(ti.bool_, ti.weak_int) is ti.weak_int
        return t if has_weak_arrays else self.rules.concrete(t)


def check(source: str, rules: str | RuleSet, rigid: bool = False) -> dict[str, Checked]:
    """Return what is known of each function in a program. Other statements are passed over."""
    checker = Checker(get_rules(rules), rigid)
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef):
            checker.function(node)
    return checker.checked


def pointing_at(node: ast.AST, source: str) -> str:
    """Return the line that a node starts on, with carets under the node."""
    line = source.split("\n")[node.lineno - 1].encode()  # Python counts columns in bytes.
    end = node.end_col_offset if node.end_lineno == node.lineno else len(line)
    indent, width = (len(line[:column].decode().expandtabs()) for column in (node.col_offset, end))
    return f"{line.decode().expandtabs()}\n{' ' * indent}{'^' * (width - indent)}"


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rules", default="numpy", help="such as numpy, torch or jax")
    parser.add_argument("--rigid", action="store_true", help="refuse what only some sizes allow")
    arguments = parser.parse_args()
    try:
        with tokenize.open(arguments.file) as file:
            source = file.read()
        for name, checked in check(source, arguments.rules, arguments.rigid).items():
            print(f"{name}{checked}")
    except CheckError as error:
        sys.exit(
            f"{arguments.file}:{error.node.lineno}: {error}\n{pointing_at(error.node, source)}"
        )
    except SyntaxError as error:
        sys.exit(f"{arguments.file}:{error.lineno or 1}: {error.msg}")
    except (LookupError, OSError, RecursionError, TypeIRError, UnicodeError) as error:
        sys.exit(f"{arguments.file}: {error}")


if __name__ == "__main__":
    main()
