"""The array API standard, 2025.12, as array-api-strict has it: NumPy behind many checks."""

from typeir._sizes.dims import Dim
from typeir._types import number_table as n
from typeir._types.numbers import Complex, Number
from typeir._types.tensors import Tensor
from typeir.ops._functions.linalg import cross
from typeir.ops._system import ANY, INEXACT, INTEGER, NUMERIC, Mix, System, complex_of
from typeir.ops._systems import numpy
from typeir.ops._use import Use
from typeir.promotion import get_rules, promote
from typeir.promotion._rule_parts import is_inexact


def _strictly(mix: Mix) -> Number:
    promote(*mix.types, rules="array_api")
    return mix.promote(*mix.types)


def _clipped(mix: Mix) -> Number | None:
    x, *bounds = mix.numbers
    fits = (
        t is not n.bool_ and (is_inexact(t) == is_inexact(x) or t is n.weak_int) for t in bounds
    )
    return x if all(fits) and n.weak_complex not in bounds else None


def _check_key(op: Use) -> None:
    key, is_store = op.values["key"], op.entry.name == "setitem"
    arrays = [x for x in key if isinstance(x, Tensor)]
    is_mask = any(x.element is n.bool_ for x in arrays)
    op.need(not any(isinstance(x, bool) or x is n.bool_ for x in key), "a bool is no index")
    op.need(
        not is_store or (None not in key and (is_mask or not arrays)),
        "a store takes no None or array of indices",
    )
    op.need(not is_mask or len(key) == 1, "a mask must be the whole key")
    op.need(
        not arrays or not any(x is ... or type(x) is slice for x in key),
        "arrays mix only with integers",
    )
    shape, items = op.shapes[0], [x for x in key if x is not None]
    op.need(is_mask or ... in items or len(items) >= len(shape), "index each axis, or end with ...")
    for k, item in enumerate(items[: len(shape) + 1]):
        axis = k - len(items) if ... in items[:k] else k
        for end in (
            (item.start, item.stop)
            if type(item) is slice and -len(shape) <= axis < len(shape)
            else ()
        ):
            if isinstance(end, int | Dim):
                op.require(Dim.max(end, -end), "<=", shape[axis], f"in the slice of axis {axis}")


def _from_the_end(op: Use) -> None:
    op.need((op.values.get("axis", -1) or 0) < 0, "the axis must be negative")


SYSTEM = System(
    parent=numpy.SYSTEM,
    computes_by=get_rules("numpy"),
    takes={
        "ARITHMETIC ABS SUM PRODUCT real isfinite isinf isnan": NUMERIC,
        "MATH DIVIDE MEAN LINALG reciprocal fft.fftshift fft.ifftshift": INEXACT,
        "ORDER ROUNDING QUOTIENT": "int uint float",
        "atan2 copysign hypot logaddexp nextafter signbit SPREAD TO_HALF FREQUENCIES": "float",
        "FULL FROM_HALF imag": "complex",
        "LOGICAL condition": "bool",
        "SHIFT isin repeats GATHER.indices": INTEGER,
        "linalg.matrix_rank": ANY,
    },
    scalars={
        "*": "a*",
        "BINARY isin": "a.|sa",
        "IN_PLACE STORE clip searchsorted": "a.*",
        "where": "aa.|asa",
        "asarray RANGE": ".*",
        "full": "s",
        "full_like": "as",
        "SPACE": ".*",
    },
    promotes={
        "BINARY SELECT JOIN isin imatmul": _strictly,
        "searchsorted": lambda mix: (
            _strictly(mix) if mix.operands[1][2] == "s" else mix.promote(*mix.types)
        ),
    },
    computes={
        "clip": _clipped,
        "setitem": lambda mix: mix.numbers[0] if _strictly(mix) is mix.numbers[0] else None,
        "meshgrid": lambda mix: tuple(mix.numbers) if len(set(mix.numbers)) < 2 else None,
        "SPACE": lambda mix: n.complex128 if n.weak_complex in mix.numbers else n.float64,
    },
    converts={
        "astype": lambda mix, t: (
            t if isinstance(t, Complex) >= isinstance(mix.common, Complex) else None
        ),
        "FREQUENCIES": lambda mix, t: mix.taken(t, mix.keys),
    },
    gives={"EIG": complex_of},
    stores={"IN_PLACE": lambda result, target: result is target},
    shapes={"linalg.cross": cross, "linalg.matrix_rank": lambda op, a: op.ranked(a, 2)[:-2]},
    checks={
        "getitem setitem": _check_key,
        "vecdot linalg.cross": _from_the_end,
        "linalg.cross": lambda op: op.require(
            op.shapes[0][op.axis(op.values.get("axis", -1), op.shapes[0])], "==", 3, "in x1"
        ),
        "tril triu": lambda op: op.ranked(op.shapes[0], 2),
        "take": lambda op: [
            op.ranked(x, 1, 1) for x in op.shapes[op.values.get("axis") is not None :]
        ],
        "COMPARISON SELECT isin searchsorted": Use.in_range,
        "SHIFT": lambda op: [op.require(x, ">=", 0, "in the shift") for k, x in op.known if k],
        "SCAN": lambda op: op.ranked(
            op.shapes[0], op.entry.name[-1] == "d" or op.values.get("include_initial", 0)
        ),
        "argsort": lambda op: op.need(
            op.values.get("axis", 0) is not None or not op.values.get("descending"),
            "it needs an axis",
        ),
        "linalg.matrix_rank": lambda op: op.filled(op.shapes[0][-2:]),
    },
    quirks={
        "checks each operand": "*",
        "checks no result": "COMPARISON maximum minimum diff",
        "keywords only": "*",
        "takes lists": "asarray -*",
        "takes an array as a list": "-*",
        "needs a tuple": "reshape tile",
    },
)
