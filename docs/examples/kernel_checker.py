"""A front-end in one page: infer the types in Python functions of tensors, under any rule set.

Each parameter is annotated with its type as text: `def norm(x: "Tensor[f32,(N,3)]", k: "i32")`.
The result is inferred, and checked against its annotation if it has one.
A number is a tensor of rank 0 here, so that a total may start as `0.0` and have tensors added.
"""

import argparse
import ast
import sys
import tokenize
from pathlib import Path

import typeir as ti
from typeir import InferenceError, Never, Tensor, Tuple, Type, TypeIRError
from typeir.inference import Signature, is_subtype, join, widen
from typeir.promotion import RuleSet, get_rules, result_type

Scope = dict[str, Type] | None
"""The type of each variable at one point. None is a point that is never reached."""

ARITHMETIC = Signature.parse("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]")
COMPARISON = Signature.parse("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[Bool,(*B)]")
# By whether each operand is a vector.
MATMUL = {
    (not m, not n): Signature.parse(
        f"(Tensor[T,(*B{m},K)], Tensor[T,(*B,K{n})]) -> Tensor[T,(*B{m}{n})]"
    )
    for m in ("", ",M")
    for n in ("", ",N")
}
WHERE = Signature.parse("(Tensor[Bool,(*B)], Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]")
# Where systems differ by more than promotion, the rule set knows the result.
FUNCTIONS = {"abs": "abs", "sum": "sum", "exp": "float_math", "sqrt": "float_math"}
IDENTITY_OR_MEMBERSHIP = (ast.Is, ast.IsNot, ast.In, ast.NotIn)


class CheckError(Exception):
    """A fault in the program, at a node of its tree."""

    def __init__(self, node: ast.AST, cause: object) -> None:
        super().__init__(str(cause))
        self.node = node


def lifted(t: Type) -> Type:
    """Return a type with each number in it as a tensor of rank 0."""
    if isinstance(t, ti.Number):
        return Tensor(t, ())
    return t.map_children(lifted) if isinstance(t, Tuple) else t


def holds_any(t: Type) -> bool:
    """Whether some part of a type could be anything."""
    return t is ti.AnyType() or any(map(holds_any, t.children))


class Checker:
    """Checks functions in order. Each may call those before it."""

    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self.signatures: dict[str, Signature] = {}
        self.result: Type = Never()
        self.declared: Type = ti.AnyType()

    def function(self, node: ast.FunctionDef) -> Signature:
        """Return the signature of a function, with its result inferred."""
        given = node.args
        if given.posonlyargs or given.kwonlyargs or given.vararg or given.kwarg or given.defaults:
            raise CheckError(node, "only plain parameters are supported")
        parameters = {p.arg: self.annotation(p, p.arg, p.annotation) for p in given.args}
        self.result, self.declared = Never(), ti.AnyType()
        if node.returns:
            self.declared = self.annotation(node.returns, "the result", node.returns)
        if self.block(node.body, parameters) is not None:
            self.returning(node, ti.NoneType())
        self.signatures[node.name] = Signature(ti.Function(parameters.values(), self.result))
        return self.signatures[node.name]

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

    def returning(self, node: ast.stmt, t: Type) -> None:
        """Take in what one path returns, which must be of the declared type."""
        t = self.cast_literals(t, self.declared)
        if not is_subtype(t, self.declared):
            raise CheckError(node, f"the result is declared as {self.declared}, but is {t}")
        self.result = self.merged(node, "the result", self.result, t)

    def cast_literals(self, t: Type, wanted: Type) -> Type:
        """Return `t` with each literal promoted to the number type that is wanted in its place."""
        match t, wanted:
            case Tensor(ti.Number(weak=True) as literal, shape), Tensor(ti.Number() as element):
                return Tensor(self.rules.try_promote(literal, element) or literal, shape)
            case Tuple(tuple(items)), Tuple(tuple(others)) if len(items) == len(others):
                return Tuple(map(self.cast_literals, items, others))
        return t

    def block(self, statements: list[ast.stmt], scope: Scope) -> Scope:
        """Return the scope after some statements."""
        for statement in statements:
            scope = None if scope is None else self.statement(statement, scope)
        return scope

    def statement(self, node: ast.stmt, scope: dict[str, Type]) -> Scope:
        """Return the scope after one statement."""
        match node:
            case ast.Assign([target], value):
                return scope | self.bindings(target, self.expression(value, scope))
            case ast.AugAssign(ast.Name(name) as target, op, value):  # It rebinds, as in JAX.
                update = ast.copy_location(ast.BinOp(target, op, value), node)
                return scope | {name: self.expression(update, scope)}
            case ast.Return(value):
                self.returning(node, self.expression(value, scope) if value else ti.NoneType())
                return None
            case ast.If(test, body, orelse):
                if_true, if_false = self.branches(test, scope)
                return self.meeting(node, self.block(body, if_true), self.block(orelse, if_false))
            case ast.While(test, body, []):
                while True:
                    if_true, if_false = self.branches(test, scope)
                    after = self.meeting(node, scope, self.block(body, if_true), widen)
                    if after == scope:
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

    def meeting(self, node: ast.stmt, a: Scope, b: Scope, merge=join) -> Scope:
        """Return the scope where two paths meet. It lacks what only one of them defines."""
        if a is None or b is None:
            return b if a is None else a
        return {name: self.merged(node, name, a[name], b[name], merge) for name in a if name in b}

    def merged(self, node: ast.stmt, name: str, a: Type, b: Type, merge=join) -> Type:
        """Return one type for what two paths give, promoting numbers as a compiler would."""
        t = merge(a, b, rules=self.rules)
        if holds_any(t):
            raise CheckError(node, f"{name} is {a} on one path and {b} on another")
        return t

    def branches(self, node: ast.expr, scope: dict[str, Type]) -> tuple[Scope, Scope]:
        """Return the scopes where a condition, which must be one Bool, holds and fails."""
        if not is_subtype(t := self.expression(node, scope), Tensor(ti.bool_, ())):
            raise CheckError(node, f"a condition must be a single Bool, got {t}")
        if isinstance(node, ast.Constant):
            return (scope, None) if node.value else (None, scope)
        return scope, scope

    def expression(self, node: ast.expr, scope: dict[str, Type]) -> Type:
        """Return the type of an expression. An error points at the innermost one at fault."""
        try:
            return self.operation(node, lambda part: self.expression(part, scope), scope)
        except TypeIRError as error:
            raise CheckError(node, error) from None

    def operation(self, node: ast.expr, type_of, scope: dict[str, Type]) -> Type:
        """Return the type of an expression, given a way to those of its parts."""
        rules = self.rules
        match node:
            case ast.Constant(value):
                return lifted(ti.type_of(value))
            case ast.Name(name):
                if name not in scope:
                    raise InferenceError(f"{name} is not defined on every path to here")
                return scope[name]
            case ast.Tuple(items):
                return Tuple(map(type_of, items))
            case ast.Subscript(value, ast.Constant(int(index))):
                match t := type_of(value):
                    case Tuple(tuple(items)) if index < len(items):
                        return items[index]
                raise InferenceError(f"{t} has no item {index}")
            case ast.UnaryOp(ast.USub(), operand):
                return ARITHMETIC.infer(t := type_of(operand), t)
            case ast.BinOp(a, ast.Add() | ast.Sub() | ast.Mult(), b):
                return ARITHMETIC.infer(type_of(a), type_of(b), rules=rules)
            case ast.BinOp(a, ast.Div(), b):
                return result_type("divide", type_of(a), type_of(b), rules=rules)
            case ast.BinOp(a, ast.MatMult(), b):
                types = type_of(a), type_of(b)
                are_vectors = tuple(is_subtype(t, Tensor(ti.AnyType(), [None])) for t in types)
                return MATMUL[are_vectors].infer(*types, rules=rules)
            case ast.Compare(a, [op], [b]) if not isinstance(op, IDENTITY_OR_MEMBERSHIP):
                return COMPARISON.infer(type_of(a), type_of(b), rules=rules)
            case ast.Call(ast.Name(name), arguments, []):
                if name in self.signatures:
                    return self.signatures[name].infer(*map(type_of, arguments), rules=rules)
                if name == "where":
                    return self.array(WHERE.infer(*map(type_of, arguments), rules=rules))
                if name in FUNCTIONS:
                    operands = map(type_of, arguments)
                    return self.array(result_type(FUNCTIONS[name], *operands, rules=rules))
                raise InferenceError(f"no function {name} is defined before this one")
        raise InferenceError("this expression is not supported")

    def array(self, t: Type) -> Type:
        """Return the type of an array that holds `t`. In some systems, no array is weak."""
        has_weak_arrays = self.rules.try_promote(ti.bool_, ti.weak_int) is ti.weak_int
        return t if has_weak_arrays else self.rules.concrete(t)


def check(source: str, rules: str | RuleSet) -> dict[str, Signature]:
    """Return the signature of each function in a program. Other statements are passed over."""
    checker = Checker(get_rules(rules))
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    return {node.name: checker.function(node) for node in functions}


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
    arguments = parser.parse_args()
    try:
        with tokenize.open(arguments.file) as file:
            source = file.read()
        for name, signature in check(source, arguments.rules).items():
            print(f"{name}{signature}")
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
