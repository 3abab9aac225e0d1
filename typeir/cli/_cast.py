"""`typeir cast`, whose flags for rounding `convert` and `loss` take too."""

import argparse
import contextlib
import decimal
import math
import re
import sys
from fractions import Fraction
from typing import Any

from typeir import Complex, ConversionError, Float, Number, bool_, buffers
from typeir._support.errors import brief, one_of
from typeir.buffers._conversion import OVERFLOWS, ROUNDINGS, does_not_fit
from typeir.cli._command import CommandError, Report, aligned, read_number_type

Real = int | float | Fraction

_MAX_LENGTH = 2000
_MAX_EXPONENT = 2000
# The sign of an exponent does not start the imaginary part.
_COMPLEX = re.compile(r"(?:(.+)(?<!e)(?=[-+]))?(.+)j")


def add_options(parser: argparse.ArgumentParser, overflow: str = "default") -> None:
    parser.add_argument(
        "--rounding",
        metavar="MODE",
        type=lambda mode: mode.strip().lower().replace("-", "_"),
        help=f"{one_of(ROUNDINGS)} (default: nearest_even to a float, toward_zero to an integer)",
    )
    parser.add_argument(
        "--seed", type=int, metavar="N", help="for stochastic rounding's random bits (default: 0)"
    )
    parser.add_argument(
        "--overflow",
        metavar="POLICY",
        type=lambda policy: policy.strip().lower(),
        default=overflow,
        help=f"{one_of(OVERFLOWS)}. For a value that does not fit, saturate clamps and error "
        "refuses; default wraps an integer to an integer, clamps a float to an integer, and gives "
        "a float type's infinity, or else its NaN, or else its largest value. "
        "Without this flag: %(default)s",
    )


def read_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `convert` or `encode`."""
    is_stochastic = arguments.rounding == "stochastic"
    if arguments.seed is not None and not (is_stochastic and 0 <= arguments.seed < 2**64):
        raise CommandError("--seed goes with --rounding stochastic, and is from 0 to 2**64 - 1")
    random = (arguments.seed or 0) if is_stochastic else None
    return {"rounding": arguments.rounding, "overflow": arguments.overflow, "random": random}


def add_cast_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("value", metavar="VALUE", help="such as 0.1, -7, 1/3, 1+2j or nan")
    parser.add_argument("--to", required=True, metavar="TYPE", help="a number type")
    add_options(parser)


def run_cast(arguments: argparse.Namespace) -> Report:
    target = read_number_type(arguments.to, "--to")
    options = read_options(arguments)
    parts = _read_number(arguments.value)
    part_type = target
    if isinstance(target, Complex):
        part_type, parts = target.component, (*parts, 0)[:2]
    elif len(parts) == 2 and target is not bool_:
        raise CommandError(
            f"a complex value needs a complex type, such as complex64, or bool, not {target}"
        )

    misfit = f"{brief(arguments.value.strip())} {does_not_fit(target)}"
    try:
        values = [any(parts)] if target is bool_ else parts
        encoded = [buffers.encode([value], part_type, **options) for value in values]
    except ConversionError as refusal:
        if refusal.index is None:
            raise
        raise CommandError(misfit) from None
    results = [buffers.decode(each, part_type)[0] for each in encoded]
    codes = [int.from_bytes(each, sys.byteorder) for each in encoded]
    outcomes = list(zip([*results, 0], parts, strict=False))  # A bool has no imaginary part.
    errors = [_error(result, part) for result, part in outcomes]
    remedies = (_remedy(result, part, part_type, options) for result, part in outcomes)
    remedy = next(filter(None, remedies), None)

    exact = all(error == 0 for error in errors)
    value = complex(*results) if len(results) == 2 else results[0]
    error = complex(*map(float, errors)) if len(errors) == 2 else float(errors[0])
    hexadecimal = [f"0x{code:0{(part_type.bits + 3) // 4}x}" for code in codes]
    binary = [f"{h} = {_bit_fields(c, part_type)}" for h, c in zip(hexadecimal, codes, strict=True)]
    rows = {
        "type": target,
        "value": value,
        "bits": "\n".join(binary),
        "error": "0 (exact)" if exact else ", ".join(map(_rounded, errors)),
    }
    if remedy:
        rows["range"] = f"{remedy}, because {misfit}"
    facts = {"type": str(target), "value": value, "bits": " ".join(hexadecimal)}
    outcome = {"error": error, "exact": exact, "range": remedy}
    return Report(aligned(rows), facts | outcome)


def _read_number(text: str) -> tuple[Real, ...]:
    """Return the exact value of a number, or the two parts of a complex one."""
    if len(text) > _MAX_LENGTH:
        raise CommandError(f"the value is past the limit of {_MAX_LENGTH:,} characters")
    word = re.sub(r"\s*([-+/])\s*", r"\1", text.strip().lower())
    if word.startswith("(") and word.endswith(")"):  # As Python prints a complex number.
        word = word[1:-1].strip()
    parts = _COMPLEX.fullmatch(word)
    try:
        return tuple(map(_read_real, parts.groups("0") if parts else [word]))
    except (ArithmeticError, ValueError):
        raise CommandError(
            f"expected a number such as 3, 0xff, -1.5e3, 1/3, 1+2j, inf, nan or true, "
            f"got {brief(text.strip())}"
        ) from None


def _read_real(word: str) -> Real:
    if word in ("true", "false"):
        return word == "true"
    for base in (10, 0):
        with contextlib.suppress(ValueError):
            # As an int, -0 would lose its sign.
            return int(word, base) or (-0.0 if word.startswith("-") else 0)
    if "/" in word:
        return Fraction(word)
    value = decimal.Decimal(word)
    if not value.is_finite() or value.is_zero():
        return float(word)
    if abs(value.adjusted()) > _MAX_EXPONENT:
        raise CommandError(f"the exponent of {brief(word)} is past the limit of {_MAX_EXPONENT:,}")
    return Fraction(value)


def _remedy(result: float, value: Real, t: Number, options: dict[str, Any]) -> str | None:
    """Say what became of a value that `t` has no room for. One that fits gives `None`."""
    if t is bool_:
        return None
    if value in (math.inf, -math.inf) and math.isfinite(result):
        return "clamped"
    try:
        buffers.encode([value], t, **options | {"overflow": "error"})
    except ConversionError:
        if value != value or not math.isfinite(result):
            return "replaced"
        may_wrap = isinstance(value, int) and not isinstance(t, Float)
        return "wrapped" if may_wrap and options["overflow"] == "default" else "clamped"
    return None


def _error(result: float, value: Real) -> decimal.Decimal:
    """Return `result - value`. It is a Decimal because a float may be too narrow for it."""
    special = [x for x in (result, -value) if isinstance(x, float) and not math.isfinite(x)]
    if special:
        kept = result == value or (len(special) == 2 and all(map(math.isnan, special)))
        return decimal.Decimal(0 if kept else sum(special))
    difference = Fraction(result) - Fraction(value)
    return decimal.Decimal(difference.numerator) / difference.denominator


def _rounded(error: decimal.Decimal) -> str:
    fits_a_float = not error.is_finite() or abs(error.adjusted()) < sys.float_info.max_10_exp
    return f"{float(error) if fits_a_float else error:+.6g}" if error else "0"


def _bit_fields(code: int, t: Number) -> str:
    """Return a code in binary; for a float, with its sign, exponent and mantissa apart."""
    digits = f"{code:0{t.bits}b}"
    if not isinstance(t, Float):
        return digits
    sign, mantissa = int(t.format.signed), t.bits - t.format.mantissa_bits
    return f"{digits[:sign]} {digits[sign:mantissa]} {digits[mantissa:]}".strip()
