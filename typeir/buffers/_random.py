"""The 32 random bits of each element, for stochastic rounding. `_c/random.h` mirrors this."""

import itertools
from collections.abc import Iterator

Random = int | memoryview
"""A seed of SplitMix64, or the flat bytes of one uint32 an element."""

MAX_SEED = (1 << 64) - 1
_STEP = 0x9E3779B97F4A7C15


def random_from(random: Random, index: int) -> Random:
    """Return the bits of the elements from `index` on, so that work can be cut anywhere."""
    return (random + index * _STEP) & MAX_SEED if isinstance(random, int) else random[4 * index :]


def random_words(random: Random) -> Iterator[int]:
    """Yield the bits of each element in turn."""
    if isinstance(random, int):
        return map(_top_of_output, itertools.count(random + _STEP, _STEP))
    return iter(random.cast("I"))


def _top_of_output(state: int) -> int:
    mixed = state & MAX_SEED
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 & MAX_SEED
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & MAX_SEED
    return (mixed ^ mixed >> 31) >> 32
