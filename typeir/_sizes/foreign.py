"""Reading the symbolic sizes of PyTorch, JAX and SymPy, without asking for their values."""

import functools
from collections.abc import Mapping
from typing import Any

from typeir._sizes import functions, polynomial
from typeir._sizes.functions import FUNCTIONS
from typeir._sizes.polynomial import ONE, Polynomial, Ratio
from typeir._sizes.reading import read_formula
from typeir._support import limits
from typeir._support.errors import InvalidTypeError, ParseError, brief
from typeir._support.lexer import Lexer
from typeir._support.symbolic import family_of

_FOLDS = {"add": functions.plus, "mul": functions.times}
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
                return functions.whole(_Reader({}).read(value, 0))
            case "torch.SymInt" if not value.node.is_nested_int():
                ranges = getattr(value.node.shape_env, "var_to_range", {})
                return functions.whole(_Reader(ranges).read(value.node.expr, 0))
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


class _Reader:
    """Reads a tree of SymPy's, each distinct part once."""

    def __init__(self, ranges: Mapping[Any, Any]) -> None:
        self._ranges = ranges
        """PyTorch's ranges, which alone show that a size from data is not negative."""
        self._done: dict[int, Ratio] = {}

    def read(self, node: Any, depth: int) -> Ratio:
        if depth > _MAX_DEPTH:
            raise InvalidTypeError(limits.TOO_DEEP)
        if id(node) not in self._done:
            operands = [self.read(operand, depth + 1) for operand in node.args]
            self._done[id(node)] = self._call(node, operands) if operands else self._leaf(node)
        return self._done[id(node)]

    def _call(self, node: Any, operands: list[Ratio]) -> Ratio:
        name = type(node).__name__.lower()
        if name in _FOLDS:
            return functools.reduce(_FOLDS[name], operands)
        # `sympy.Function("floor")` is some function of that name, and no more is known of it.
        is_defined = type(node).__module__ is not None
        if is_defined and name in FUNCTIONS and FUNCTIONS[name].arity in (None, len(operands)):
            return FUNCTIONS[name].compute(*operands)
        raise InvalidTypeError(f"a Dim has no {name}")

    def _leaf(self, node: Any) -> Ratio:
        if node.is_Rational:
            return polynomial.constant(int(node.p)), polynomial.constant(int(node.q))
        if node.is_Float:
            return functions.exact_decimal(repr(float(node)))
        # Two dummies may have one name.
        if node.is_Symbol and not node.is_Dummy and node.is_integer:
            known = self._ranges.get(node)
            if node.is_nonnegative or (known is not None and known.lower >= 0):
                return polynomial.variable(node.name), ONE
        raise InvalidTypeError("a name stands for an integer from 0")
