"""NumPy 2.4."""

from typing import Any

from typeir._sizes.shapes import element_count
from typeir._types import number_table as n
from typeir._types.numbers import Complex, Number, real_part
from typeir.ops._declaration import NUMPY
from typeir.ops._functions.creation import arange
from typeir.ops._system import ANY, INTEGER, NUMERIC, Mix, System, complex_of
from typeir.ops._use import Use
from typeir.promotion import promote
from typeir.promotion._rule_parts import category, is_inexact

_RIVALS = {
    "kind": "stable",
    "ddof": "correction",
    "rcond": "rtol",
    "tol": "rtol",
    "a_min": "min",
    "a_max": "max",
}


def _strongly(mix: Mix) -> Number:
    return mix.promote(*map(mix.concrete, mix.numbers))


def _float_loop(mix: Mix) -> Number:
    """Give the first loop that holds each operand, which for int8 with uint8 is float16."""
    numbers = [mix.common if t.weak else t for t in mix.numbers]
    return mix.promote(*numbers, mix.common and n.float16)


def _double_unless_single(mix: Mix) -> Number:
    numbers = [mix.taken(mix.concrete(t), mix.keys) for t in mix.numbers]
    return mix.promote(*[t if is_inexact(t) else n.float64 for t in numbers])


def _scaled(mix: Mix) -> Any:
    x, exponent = mix.numbers
    if not is_inexact(exponent) and exponent is not n.uint64 and not isinstance(x, Complex):
        is_wide = exponent in (n.uint32, n.int64)
        x = n.bool_ if x is n.weak_int and not exponent.weak else mix.concrete(x)
        return mix.promote(x, n.float16), n.int64 if is_wide else n.int32
    return None


def _compared(mix: Mix) -> Any:
    if is_inexact(mix.common) and not any(map(is_inexact, mix.numbers)):
        return tuple([t if t is n.uint64 else n.int64 for t in mix.numbers])
    return mix.common


def _same_kind(mix: Mix, t: Number) -> bool:
    fits: Any = mix.rules._operators and mix.rules._operators.can_store
    return all(category(x) <= category(t) if x.weak else fits(x, t) for x in mix.numbers)


def _loop_that_gives(mix: Mix, dtype: Number) -> Any:
    for t in dtype, complex_of(mix, dtype), mix.promote(*mix.types):
        loop = mix.tried(mix.concrete(t))
        if loop and loop.result is dtype and _same_kind(mix, loop.casts[0]):
            return loop.computed
    return None


def _consistent(op: Use) -> None:
    for one, other in _RIVALS.items():
        op.need(not (one in op.values and other in op.values), f"give {one} or {other}, not both")


def _not_complex(op: Use) -> None:
    """A Python complex number becomes no real one."""
    if any(t is n.weak_complex for _, t, _ in op.operands) and op.element is not n.bool_:
        op.refuse_unless(isinstance(op.element, Complex), "a complex scalar needs a complex type")


def _few_bools(op: Use) -> None:
    if op.element is n.bool_:
        ends = {name: op.values[name] for name in ("start", "stop", "step") if name in op.values}
        op.require(arange(op, **ends)[0], "<=", 2, "in the length of a range of bools")


def _interpolated(op: Use) -> None:
    """Only a quantile that may lie between two items is a float."""
    (_, a, _), (_, q, _) = op.operands
    if op.values.get("method") in ("lower", "higher", "nearest") or (
        op.entry.name == "quantile" and not is_inexact(q) and op.values.get("method") != "midpoint"
    ):
        op.element = op.own(()).element
    else:
        op.refuse_unless(a is not n.bool_, "bools have nothing between them; cast to a float")


def _inverted(op: Use) -> None:
    """A positive power, and the pseudo-inverse of nothing, compute no inverse."""
    is_power = "n" in op.values
    if not is_inexact(t := op.own(()).element) or t is n.float16:
        if (
            op.holds(op.values["n"], ">=", 0)
            if is_power
            else op.holds(element_count(op.shapes[0][-2:] if not is_power else ()), "==", 0)
        ):
            op.element = t
        else:
            op.refuse_unless(t is not n.float16, "it takes no Float16; cast to float32")


def _inexact_dtype(mix: Mix, t: Number) -> Number | None:
    is_needed = mix.keys[0] in ("std", "nanstd", "cov", "corrcoef") or is_inexact(mix.common)
    return t if is_inexact(t) or not is_needed else None


SYSTEM = System(
    functions=NUMPY,
    lacks="ldexp.dtype=",
    takes={
        "subtract negative positive sign ptp linalg.cross cross gradient": NUMERIC,
        "linalg.matrix_power linalg.pinv": ANY,
        "gcd lcm": INTEGER,
        "LINALG": f"{ANY} -float16",
        "repeats indices": "bool int uint -uint64",
        "take.indices bincount.indices": "bool int uint",
        "take_along_axis.indices": INTEGER,
    },
    scalars={"astype from_dlpack": "a", "take_along_axis": "aa"},
    promotes={
        "*": _strongly,
        "OUTER": _strongly,
        "UFUNC SELECT concat SPACE RANGE": lambda mix: mix.promote(*mix.types),
        "clip": lambda mix: mix.promote(mix.concrete(mix.numbers[0]), *mix.numbers[1:]),
        "FIRST": lambda mix: mix.numbers[0],
    },
    computes={
        "MATH": _float_loop,
        "ldexp": _scaled,
        "angle": lambda mix: n.float64 if mix.common is n.bool_ else _float_loop(mix),
        "real imag": lambda mix: mix.index if mix.operands[0][1:] == (n.bool_, "s") else mix.common,
        "bincount": lambda mix: mix.common and n.float64,
        "histogram": lambda mix: (
            _double_unless_single(mix.only(0)),
            *map(mix.concrete, mix.numbers[1:]),
        ),
        "QUANTILE": lambda mix: mix.promote(_double_unless_single(mix.only(0)), *mix.numbers[1:]),
        "interp": lambda mix: (
            mix.promote(mix.only(2).common, n.float64)
            if not any(isinstance(t, Complex) for t in mix.numbers[:2])
            else None
        ),
        "LOGICAL": lambda mix: mix.common if len({*mix.numbers} | {mix.common}) == 1 else n.bool_,
        "conj reciprocal square pow QUOTIENT SHIFT": lambda mix: (
            mix.promote(mix.common, n.int8) if mix.common is n.bool_ else mix.common
        ),
        "round": lambda mix: n.float16 if mix.common is n.bool_ else mix.common,
        "float_power COVARIANCE": lambda mix: mix.promote(mix.common, n.float64),
        "COMPARISON": _compared,
        "LINALG FFT": _double_unless_single,
    },
    converts={
        "UFUNC": _loop_that_gives,
        "JOIN matmul": lambda mix, t: t if _same_kind(mix, t) else None,
        "einsum": lambda mix, t: t if mix.promote(mix.common, t) is t else None,
        "METHOD": lambda mix, t: (
            t if "SUM" in mix.keys or ((loop := mix.tried(t)) and loop.result is t) else None
        ),
        "std nanstd nanvar nanmean COVARIANCE": _inexact_dtype,
    },
    gives={
        "bitwise_count": lambda mix, t: n.uint8,
        "SPREAD": lambda mix, t: mix.dtype or real_part(t),
        "EIG": lambda mix, t: t if isinstance(t, Complex) else Number(),  # The values decide.
    },
    stores={
        "REDUCTION SCAN TRACE MEDIAN": lambda result, target: True,
        "std nanstd": lambda result, target: is_inexact(target),
        "ARG take": lambda result, target: promote(result, target, rules="numpy") is result,
        "dot": lambda result, target: result is target,
    },
    checks={
        "SORT SPREAD clip linalg.pinv linalg.matrix_rank": _consistent,
        "UFUNC CONVERT STORE FILL": lambda op: "TO_BOOL" in op.entry.keys or op.in_range(),
        "asarray array ascontiguousarray STORE": _not_complex,
        "arange": _few_bools,
        "QUANTILE": _interpolated,
        "linalg.matrix_power linalg.pinv": _inverted,
        "pow": Use.whole_powers,
        "roll fft.fftshift fft.ifftshift": lambda op: (
            op.shapes[0]
            or op.need(
                op.entry.name == "roll" and op.values.get("axis") is None, "it needs an axis"
            )
        ),
    },
    quirks={
        "takes lists": "*",
        "takes an array as a list": "*",
        "rank 0 has an axis": "REDUCTION -MEAN ARG SCAN squeeze count_nonzero argsort "
        "argpartition take repeat ptp",
        "axes may repeat": "roll fft.fftshift fft.ifftshift FFT",
        "counts nothing as integers": "bincount",
        "huge integers are unsigned": "* -BINARY -divmod -SELECT -STORE -clip OUTER",
        "any negative size is the rest": "reshape",
    },
)
