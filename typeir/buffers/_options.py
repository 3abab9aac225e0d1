"""The arguments `rounding`, `overflow` and `random`, and the error for an overflow."""

import contextlib
import numbers
from collections.abc import Collection
from typing import Any

from typeir._formats.encodings import Kind
from typeir._formats.rounding import Rounding
from typeir._support.coercion import exact_int
from typeir._support.errors import ConversionError, one_of
from typeir._support.writer import brief
from typeir._types.number_table import uint32
from typeir._types.numbers import Number, real_part
from typeir.buffers._random import MAX_SEED, Random
from typeir.buffers._sources import readable_bytes
from typeir.buffers._storage import STORAGES, Storage

ROUNDINGS = {mode.name.lower(): mode for mode in Rounding}
OVERFLOWS = ("default", "saturate", "error")
_NO_RANDOM = contextlib.nullcontext(0)


def checked_rounding(rounding: str | None, target: Storage) -> Rounding:
    """Return the mode of that name, or the default for the target."""
    if rounding is None:
        to_float = target.encoding.kind is Kind.FLOAT
        return Rounding.NEAREST_EVEN if to_float else Rounding.TOWARD_ZERO
    return ROUNDINGS[choice(rounding, ROUNDINGS, "rounding")]


def checked_random(
    random: object, mode: Rounding, count: int
) -> contextlib.AbstractContextManager[Random]:
    """Return the random bits of `count` elements, for use in a `with` block."""
    if mode is not Rounding.STOCHASTIC:
        if random is not None:
            raise ConversionError(f"random is for stochastic rounding, not {mode.name.lower()}")
        return _NO_RANDOM
    if random is None or isinstance(random, numbers.Number):
        seed = exact_int(random)
        if seed is None or not 0 <= seed <= MAX_SEED:
            raise ConversionError(
                "stochastic rounding needs random: a seed from 0 to 2**64 - 1, or a buffer of "
                f"one uint32 an element; got {brief(random)}"
            )
        return contextlib.nullcontext(seed)
    words = readable_bytes(random, STORAGES[uint32], "random")
    if (size := len(words)) != 4 * count:
        words.release()
        raise ConversionError(
            f"random has {size} bytes, but needs exactly {4 * count}: one uint32 an element"
        )
    return words


def choice(given: object, names: Collection[str], role: str) -> str:
    """Return which of the `names` was given, in any letter case."""
    if isinstance(given, str) and (name := given.strip().lower()) in names:
        return name
    raise ConversionError(f"{role} must be {one_of(names)}, got {brief(given)}")


def check_keeps_imaginary(role: str, target: Storage) -> None:
    """Refuse to take something complex to a target that would lose its imaginary part."""
    if target.parts == 1 and target.encoding.kind is not Kind.BOOL:
        raise ConversionError(
            f"converting {role} to {target.name} would drop the imaginary part; "
            "convert to a complex type or to bool"
        )


def overflow_error(index: int, value: complex | None, to_type: Number) -> ConversionError:
    """Return the error for the first element that `to_type` has no room for."""
    message = f"element {index} is {brief(value)}, which {does_not_fit(to_type)}"
    return ConversionError(message, index, value)


def does_not_fit(t: Number, count: int = 1) -> str:
    """Say of so many values that they are outside the range of `t`."""
    real_type: Any = real_part(t)
    return f"do{'es' * (count == 1)} not fit {t.name} ({real_type.min} to {real_type.max})"
