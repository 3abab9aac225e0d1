"""JAX 0.10 as it starts up: the same lattice, with every 64-bit operand and result narrowed."""

import attrs

from typeir._types import number_table as n
from typeir._types.numbers import Number
from typeir.promotion._systems import jax

_NARROWED: dict[Number, Number] = {
    n.int64: n.int32,
    n.uint64: n.uint32,
    n.float64: n.float32,
    n.complex128: n.complex64,
}


def _narrow(t: Number | None) -> Number | None:
    return t and _NARROWED.get(t, t)


RULES = attrs.evolve(
    jax.RULES,
    name="jax32",
    rule=lambda numbers: _narrow(jax.RULES.try_promote(*(_NARROWED.get(t, t) for t in numbers))),
    defaults={weak: _NARROWED[jax.RULES.concrete(weak)] for weak in n.WEAK_TYPES},
    operators=attrs.evolve(jax.OPERATORS, sum=lambda t: _narrow(jax.sum_type(t))),
)
