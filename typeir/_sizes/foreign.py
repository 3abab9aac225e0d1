"""Reading the symbolic sizes of PyTorch, JAX and SymPy, without asking for their values."""

import functools
from collections.abc import Mapping
from typing import Any

from typeir._sizes.polynomial import ONE, Polynomial, Ratio, constant, variable
from typeir._sizes.reading import FUNCTIONS, exact_decimal, plus, read_formula, times, whole
from typeir._support import limits
from typeir._support.errors import InvalidTypeError, ParseError, brief
from typeir._support.lexer import Lexer
from typeir._support.symbolic import family_of

_MAX_DEPTH = 3 * limits.MAX_DEPTH
"""A division inside another stands in a sum and a product."""


def read_foreign(value: Any) -> Polynomial | None:
    """Return the polynomial of another package's size, or None if there is none."""
    try:
        match family_of(value):
            case "jax._DimExpr":  # Its parts are private, and its text is not.
                lexer = Lexer(str(value))
                p = read_formula(lexer)
                return None if lexer.token else p
            case "sympy.Expr":
                return whole(_read_tree(value, {}, {}))
            case "torch.SymInt" if not value.node.is_nested_int():
                ranges = getattr(value.node.shape_env, "var_to_range", {})
                return whole(_read_tree(value.node.expr, ranges, {}))
    except (InvalidTypeError, ParseError):
        pass
    return None


def read_ranges(program: object) -> dict[str, tuple[int, int | None]]:
    """Return the range of each name in a program of `torch.export`."""
    constraints = getattr(program, "range_constraints", None)
    if not isinstance(constraints, Mapping):
        raise InvalidTypeError(f"expected a torch.export.ExportedProgram, got {brief(program)}")
    return {
        symbol.name: (
            int(known.lower) if known.lower > 2 else 0,
            int(known.upper) if known.upper.is_Integer else None,
        )
        for symbol, known in constraints.items()
        if getattr(symbol, "is_Symbol", False) and symbol.is_integer and known.lower >= 0
    }


def _read_tree(
    node: Any, ranges: Mapping[Any, Any], done: dict[int, Ratio], depth: int = 0
) -> Ratio:
    """Read a tree of SymPy's, each distinct part once."""
    if depth > _MAX_DEPTH:
        raise InvalidTypeError(limits.TOO_DEEP)
    if id(node) not in done:
        operands = [_read_tree(operand, ranges, done, depth + 1) for operand in node.args]
        done[id(node)] = _read_call(node, operands) if operands else _read_leaf(node, ranges)
    return done[id(node)]


def _read_call(node: Any, operands: list[Ratio]) -> Ratio:
    name = type(node).__name__.lower()
    if name in ("add", "mul"):
        return functools.reduce(plus if name == "add" else times, operands)
    # `sympy.Function("floor")` is some function of that name, and no more is known of it.
    is_defined = type(node).__module__ is not None
    if is_defined and name in FUNCTIONS and FUNCTIONS[name].arity in (None, len(operands)):
        return FUNCTIONS[name].compute(*operands)
    raise InvalidTypeError(f"a Dim has no {name}")


def _read_leaf(node: Any, ranges: Mapping[Any, Any]) -> Ratio:
    if node.is_Rational:
        return constant(int(node.p)), constant(int(node.q))
    if node.is_Float:
        return exact_decimal(repr(float(node)))
    # Two dummies may have one name. Only PyTorch's range shows that a size from data is from 0.
    is_name = node.is_Symbol and not node.is_Dummy and node.is_integer
    if is_name and (node.is_nonnegative or (node in ranges and ranges[node].lower >= 0)):
        return variable(node.name), ONE
    raise InvalidTypeError("a name stands for an integer from 0")
