"""C's usual arithmetic conversions, where int has 32 bits and long has 64."""

from typeir._types import number_table as n
from typeir._types.numbers import Number
from typeir.promotion._lattice import Lattice
from typeir.promotion._rule_set import RuleSet

_LITERALS: dict[Number, Number] = {n.weak_int: n.int32, n.weak_float: n.float64}
# The integer promotions: nothing is computed in less than an int.
_READ_AS = dict.fromkeys([n.bool_, n.int8, n.uint8, n.int16, n.uint16], n.int32) | _LITERALS

_ORDER = Lattice(
    {
        n.int32: [n.uint32],
        n.uint32: [n.int64],
        n.int64: [n.uint64],
        n.uint64: [n.float16],
        n.float16: [n.float32, n.complex32],
        n.float32: [n.float64, n.complex64],
        n.float64: [n.complex128],
        n.complex32: [n.complex64],
        n.complex64: [n.complex128],
    }
)

RULES = RuleSet(
    name="c",
    types=(*_READ_AS, *_ORDER.types),
    rule=lambda numbers: _ORDER.join([_READ_AS.get(t, t) for t in numbers]),
    keeps_literals=True,
    defaults=_LITERALS,
)
