"""Computing a polynomial with Python's operators, on objects of any kind."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

from typeir._sizes.polynomial import Atom, Polynomial
from typeir._sizes.readable import readable


def evaluate(
    p: Polynomial, values: Mapping[str, Any], functions: Mapping[str, Callable[[Any, Any], Any]]
) -> Any:
    """Compute `p` as it is printed. `functions` has those that take the place of Python's own."""

    def value_of(atom: Atom) -> Any:
        if isinstance(atom, str):
            return values[atom]
        operands = [evaluate(operand, values, functions) for operand in atom.operands]
        return functools.reduce(
            functions.get(atom.operation.name, atom.operation.compute), operands
        )

    total: Any = 0
    for index, (monomial, c) in enumerate(readable(p)):
        factors = [value_of(atom) for atom in monomial]
        if (size := abs(c) if index else c) != 1 or not factors:
            factors.insert(0, size)
        term = functools.reduce(operator.mul, factors)
        total = term if not index else total + term if c > 0 else total - term
    return total
