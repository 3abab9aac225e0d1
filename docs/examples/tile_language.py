"""A checker for a Triton-like language: kernels over pointers, tiles, masks and constants.

Each parameter is annotated with its type as text, as in `x: "Pointer[f16]"`, or as "constexpr" for
a size that is fixed while compiling. A kernel is checked once, for all values of those sizes.
"""

import argparse
import ast
import sys
import tokenize
from pathlib import Path

import typeir as ti
from typeir import InferenceError, Tensor, Type, TypeIRError, shapes
from typeir.inference import Overloads, Signature
from typeir.kernel import Literal, Optional
from typeir.promotion import get_rules, result_type

Scope = dict[str, Type]
RULES = get_rules("triton")


def declare(*texts: str) -> Signature | Overloads:
    """Return a built-in that has these signatures."""
    signatures = [Signature.parse(text) for text in texts]
    return Overloads(*signatures) if len(signatures) > 1 else signatures[0]


# In these, a number or a pointer counts as a tile of rank 0.
TILE, BOOLS, POINTERS = "Tensor[T,(*S)]", "Tensor[Bool,(*S)]", "Tensor[kernel.Pointer[T,P],(*S)]"
OFFSETS, MASK = "Tensor[O,(*S)]", f"mask: {BOOLS} | None = None"
ARITHMETIC = f"({TILE}, {TILE}) -> {TILE} where T: Number"
INTEGRAL = f"({TILE}, {TILE}) -> {TILE} where T: Int | UInt | Bool"
ADVANCE = f"({POINTERS}, {OFFSETS}) -> {POINTERS} where O: Int | UInt"
FOLD = "(Literal[A], Literal[B]) -> Literal[Dim[A {} B]]"
DOT = "(a: Tensor[T,(M,K)], b: Tensor[T,(K,N)], acc: {0} | None = None) -> {0} where T: {1}"

OPERATORS = {
    ast.Add: declare(FOLD.format("+"), ARITHMETIC, ADVANCE),
    ast.Sub: declare(FOLD.format("-"), ARITHMETIC, ADVANCE),
    ast.Mult: declare(FOLD.format("*"), ARITHMETIC),
    ast.FloorDiv: declare(FOLD.format("//"), INTEGRAL),
    ast.Mod: declare(FOLD.format("%"), INTEGRAL),
    ast.BitAnd: declare(INTEGRAL),
    ast.BitOr: declare(INTEGRAL),
}
COMPARISONS = ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq
BY_THE_RULES = {ast.Div: "divide"} | dict.fromkeys(COMPARISONS, "compare")
# The name of a number type stands for a value of it, so `dtype` is a parameter like any other.
FUNCTIONS = {
    "program_id": declare("(axis: Literal[A]) -> i32"),
    "arange": declare("(start: Literal[A], end: Literal[B]) -> Tensor[i32,(B-A)]"),
    "zeros": declare(
        "(shape: Tuple[Literal[M],Literal[N]], dtype: T) -> Tensor[T,(M,N)] where T: Number",
        "(shape: Tuple[Literal[N]], dtype: T) -> Tensor[T,(N)] where T: Number",
    ),
    "load": declare(f"(pointer: {POINTERS}, {MASK}, other: {TILE} | None = None) -> {TILE}"),
    "store": declare(f"(pointer: {POINTERS}, value: {TILE}, {MASK}) -> None"),
    "cast": declare(f"(x: Tensor[Number,(*S)], dtype: T) -> {TILE} where T: Number"),
    "where": declare(f"(condition: {BOOLS}, x: {TILE}, y: {TILE}) -> {TILE}"),
    "maximum": declare(ARITHMETIC),
    "exp": declare(f"(x: {TILE}) -> {TILE} where T: f32 | f64"),
    "dot": declare(
        DOT.format("Tensor[f32,(M,N)]", "f16 | bf16 | f32"), DOT.format("Tensor[i32,(M,N)]", "i8")
    ),
}
RANGE = declare("(a: T, b: T | None = None, step: T | None = None) -> T where T: Int | UInt")
CONDITION = declare("(Bool) -> None")
AS_TILE = declare(f"({TILE}) -> {TILE}")
REDUCE = declare(f"(x: {TILE}, axis: Literal[A]) -> Tuple[{TILE},Literal[A]] where T: Number")
AXES = {":": slice(None), "None": None}
DTYPES = {t.name: t for t in RULES.types if not t.weak}


class CheckError(Exception):
    """A fault in a kernel. Its arguments are the node of the tree, and the cause."""


class Checker:
    """Checks one kernel. Sizes must agree whatever values its constants take."""

    def __init__(self, node: ast.FunctionDef) -> None:
        scope = {p.arg: self.parameter(p) for p in node.args.args}
        constants = [name for name, t in scope.items() if t is Literal(ti.Dim(name))]
        self.sizes = shapes.Sizes(dict.fromkeys(constants, (1, None)), rigid=True)
        self.variables = {n: t for n, t in self.block(node.body, scope).items() if n not in scope}

    def parameter(self, node: ast.arg) -> Type:
        """Return the type that a parameter is declared with."""
        match node.annotation:
            case ast.Constant("constexpr"):
                return Literal(ti.Dim(node.arg))
            case ast.Constant(str(text)):
                try:
                    return ti.parse(text)
                except ti.ParseError as error:
                    raise CheckError(node, str(error).partition("\n")[0]) from None
        raise CheckError(node, f'give {node.arg} a type, such as "Pointer[f32]" or "constexpr"')

    def block(self, statements: list[ast.stmt], scope: Scope) -> Scope:
        """Return the scope after some statements."""
        for node in statements:
            scope = self.statement(node, scope)
        return scope

    def statement(self, node: ast.stmt, scope: Scope) -> Scope:
        """Return the scope after one statement."""
        match node:
            case ast.Assign([ast.Name(name)], value):
                return scope | {name: self.type_of(value, scope)}
            case ast.AugAssign(ast.Name(name) as target, op, value):
                update = ast.copy_location(ast.BinOp(target, op, value), node)
                return scope | {name: self.type_of(update, scope)}
            case ast.Expr(value):
                self.type_of(value, scope)
                return scope
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), ends) as call, body, []):
                counter = {name: at_run_time(self.call(call, RANGE, ends, scope))}
                # A constant that the body changes is no constant, even on the first turn.
                while (after := meeting(node, scope, self.block(body, scope | counter))) != scope:
                    scope = after
                return scope
            case ast.If(ast.Compare(ast.Name(name), [ast.IsNot()], [ast.Constant(None)]), body, []):
                if not isinstance(t := scope.get(name), Optional):
                    raise CheckError(node.test, f"{name} is not optional")
                return meeting(node, scope, self.block(body, scope | {name: t.element}) | {name: t})
            case ast.If(test, body, orelse):
                self.call(test, CONDITION, [test], scope)
                return meeting(node, self.block(body, scope), self.block(orelse, scope))
        raise CheckError(node, "this statement is not supported")

    def type_of(self, node: ast.expr, scope: Scope) -> Type:
        """Return the type of an expression. An error points at the innermost one at fault."""
        try:
            t = self.expression(node, scope)
        except TypeIRError as error:
            raise CheckError(node, error) from None
        return t.element if isinstance(t, Tensor) and t.shape == () else t

    def expression(self, node: ast.expr, scope: Scope) -> Type:
        """Return the type of an expression, in which a scalar may be a tile of rank 0."""
        match node:
            case ast.Constant(value):
                return ti.NoneType() if value is None else Literal(value)
            case ast.Name(name) if isinstance(scope.get(name), Optional):
                raise InferenceError(f"{name} may be None; use it under `if {name} is not None`")
            case ast.Name(name):
                if t := scope.get(name) or DTYPES.get(name):
                    return t
                raise InferenceError(f"{name} is not defined on every path to here")
            case ast.Tuple(items):
                return ti.Tuple(self.type_of(item, scope) for item in items)
            case ast.Subscript(value, ast.Tuple(items)) if set(map(ast.unparse, items)) <= {*AXES}:
                tile = self.call(node, AS_TILE, [value], scope)
                key = tuple(AXES[ast.unparse(item)] for item in items)
                return Tensor(tile.element, shapes.index(tile.shape, key))
            case ast.UnaryOp(ast.USub(), operand):
                zero = ast.copy_location(ast.Constant(0), node)
                return self.call(node, OPERATORS[ast.Sub], [zero, operand], scope)
            case ast.BinOp(a, op, b) if type(op) in OPERATORS:
                return self.call(node, OPERATORS[type(op)], [a, b], scope)
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in BY_THE_RULES:
                operands = self.type_of(a, scope), self.type_of(b, scope)
                return result_type(BY_THE_RULES[type(op)], *operands, rules=RULES, sizes=self.sizes)
            case ast.Call(ast.Name("max" | "sum" as name), arguments):
                tile, axis = self.call(node, REDUCE, arguments, scope).elements
                total = result_type("sum", tile, rules=RULES) if name == "sum" else tile
                return Tensor(total.element, shapes.reduce(tile.shape, axis.value))
            case ast.Call(ast.Name(name), arguments) if name in FUNCTIONS:
                return self.call(node, FUNCTIONS[name], arguments, scope)
        raise InferenceError("this expression is not supported")

    def call(self, node: ast.expr, function, arguments: list[ast.expr], scope: Scope) -> Type:
        """Return the result of a built-in. An error points at the argument at fault, if one is."""
        named = {keyword.arg: keyword.value for keyword in getattr(node, "keywords", ())}
        try:
            return function.infer(
                *(self.type_of(argument, scope) for argument in arguments),
                named={name: self.type_of(argument, scope) for name, argument in named.items()},
                rules=None if function is FUNCTIONS["dot"] else RULES,  # It never promotes.
                sizes=self.sizes,
            )
        except InferenceError as error:
            culprit = (dict(enumerate(arguments, 1)) | named).get(error.argument, node)
            raise CheckError(culprit, error) from None


def at_run_time(t: Type) -> Type:
    """Return the type that holds a value once it is no longer a constant."""
    return RULES.concrete(RULES.try_promote(t) or t)


def meeting(node: ast.stmt, a: Scope, b: Scope) -> Scope:
    """Return the scope where two paths meet, on which each variable must have one type."""
    scope = {n: a[n] if a[n] is b[n] else at_run_time(a[n]) for n in a if n in b}
    for name, t in scope.items():
        if t not in (b[name], at_run_time(b[name])):
            raise CheckError(node, f"{name} is {a[name]} on one path and {b[name]} on another")
    return scope


def check(source: str) -> dict[str, Scope]:
    """Return the types of the variables at the end of each kernel in a program."""
    kernels = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    return {node.name: Checker(node).variables for node in kernels}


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
    path = parser.parse_args().file
    try:
        with tokenize.open(path) as file:
            source = file.read()
        for kernel, variables in check(source).items():
            print(kernel, *(f"{name}: {t}" for name, t in variables.items()), sep="\n  ")
    except CheckError as error:
        node, cause = error.args
        sys.exit(f"{path}:{node.lineno}: {cause}\n{pointing_at(node, source)}")
    except SyntaxError as error:
        sys.exit(f"{path}:{error.lineno or 1}: {error.msg}")
    except (LookupError, OSError, RecursionError, UnicodeError) as error:
        sys.exit(f"{path}: {error}")


if __name__ == "__main__":
    main()
