"""`--rounding`, `--seed` and `--overflow`, which the commands that convert share."""

import argparse
from typing import Any

from typeir._support.errors import one_of
from typeir.buffers._options import OVERFLOWS, ROUNDINGS, checked_overflow
from typeir.buffers._random import MAX_SEED, random_from
from typeir.cli._command import CommandError


def add_options(parser: argparse.ArgumentParser, overflow: str = "default") -> None:
    """Add the three flags."""
    parser.add_argument(
        "--rounding",
        metavar="MODE",
        type=lambda mode: mode.replace("-", "_"),
        help=f"{one_of(ROUNDINGS)} (default: nearest_even to a float, toward_zero to an integer)",
    )
    parser.add_argument(
        "--seed", type=int, metavar="N", help="for stochastic rounding's random bits (default: 0)"
    )
    parser.add_argument(
        "--overflow",
        metavar="POLICY",
        default=overflow,
        help=f"{one_of(OVERFLOWS)}. For a value that does not fit, saturate clamps and error "
        "refuses; default wraps an integer to an integer, clamps a float to an integer, and gives "
        "a float type's infinity, or else its NaN, or else its largest value. "
        "Without this flag: %(default)s",
    )


def read_options(arguments: argparse.Namespace, start: int = 0) -> dict[str, Any]:
    """Return the keywords for `convert` or `encode`, for the elements from index `start` on."""
    is_stochastic = (arguments.rounding or "").strip().lower() == "stochastic"
    if arguments.seed is not None and not (is_stochastic and 0 <= arguments.seed <= MAX_SEED):
        raise CommandError("--seed goes with --rounding stochastic, and is from 0 to 2**64 - 1")
    return {
        "rounding": arguments.rounding,
        "overflow": checked_overflow(arguments.overflow),
        "random": random_from(arguments.seed or 0, start) if is_stochastic else None,
    }
