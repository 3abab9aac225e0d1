"""The flags that `cast`, `convert` and `loss` share."""

import argparse
from typing import Any

from typeir import Number, buffers
from typeir._checkpoints.casting import Cast
from typeir._support.errors import one_of
from typeir.buffers._conversion import OVERFLOWS, ROUNDINGS
from typeir.cli._command import CommandError, read_number_type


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


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        metavar="TYPE",
        dest="from_",
        help="the type of a raw file, or of the tensors to take from a checkpoint "
        "(default: every float but quantized codes and their scales)",
    )
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="GLOB",
        help="leave a checkpoint's tensors of such names as they are, as in '*.bias'; may repeat",
    )


def read_from(arguments: argparse.Namespace) -> Number | None:
    return None if arguments.from_ is None else read_number_type(arguments.from_, "--from")


def read_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `convert` or `encode`."""
    is_stochastic = arguments.rounding == "stochastic"
    if arguments.seed is not None and not (is_stochastic and 0 <= arguments.seed < 2**64):
        raise CommandError("--seed goes with --rounding stochastic, and is from 0 to 2**64 - 1")
    random = (arguments.seed or 0) if is_stochastic else None
    return {"rounding": arguments.rounding, "overflow": arguments.overflow, "random": random}


def read_cast(arguments: argparse.Namespace, from_type: Number, to_type: Number) -> Cast:
    """Return how to convert. Wrong flags are refused at once, even if there is nothing to do."""
    buffers.convert(b"", from_type, to_type, **read_options(arguments))
    return Cast(to_type, arguments.rounding, arguments.overflow, arguments.seed or 0)
