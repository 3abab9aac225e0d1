"""`--rounding` and `--overflow`, which `cast` and `convert` share."""

import argparse
from typing import Any

from typeir._support.errors import one_of
from typeir.buffers._options import OVERFLOWS, ROUNDINGS, checked_overflow


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the two flags."""
    parser.add_argument(
        "--rounding",
        metavar="MODE",
        type=lambda mode: mode.replace("-", "_"),
        help=f"{one_of(ROUNDINGS)} (default: nearest_even to a float, toward_zero to an integer)",
    )
    parser.add_argument(
        "--overflow",
        metavar="POLICY",
        default="default",
        help=f"{one_of(OVERFLOWS)}. For a value that does not fit, saturate clamps and error "
        "refuses; default wraps an integer to an integer, clamps a float to an integer, and gives "
        "a float type's infinity, or else its NaN, or else its largest value",
    )


def read_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `convert` or `encode`."""
    return {"rounding": arguments.rounding, "overflow": checked_overflow(arguments.overflow)}
