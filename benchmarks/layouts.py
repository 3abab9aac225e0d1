"""Memory layouts, whose time must grow only with the distinct parts of a type."""

import ctypes
from collections.abc import Iterator
from functools import partial

import attrs

from benchmarks.harness import Comparison, best_times
from typeir import float64, int8
from typeir.dialects import c
from typeir.kernel import Struct

# The target of a time that is linear, with room for noise.
ABOUT_THE_SAME = 0.7


def measure() -> Iterator[Comparison]:
    # A layout remembers nothing between calls, so each call does all of its work.
    deep = _per_part("nested struct, 64 deep with 2⁶⁴ numbers", _doubled(64), 64, _doubled(8), 8)
    yield attrs.evolve(deep, target=ABOUT_THE_SAME)
    # These have only two distinct parts. The larger's table of offsets outgrows the caches.
    yield _per_part("field, of 100,000", _flat(100_000), 100_000, _flat(1000), 1000)
    fields = [(f"f{i}", (ctypes.c_int8, ctypes.c_double)[i % 2]) for i in range(20)]
    ours, peer = best_times(
        partial(c.layout, _flat(20)), lambda: type("S", (ctypes.Structure,), {"_fields_": fields})
    )
    yield Comparison("`c.layout` of 20 fields", ours, "a new `ctypes.Structure`", peer)


def _per_part(part: str, large: Struct, many: int, small: Struct, few: int) -> Comparison:
    ours, peer = best_times(partial(c.layout, large), partial(c.layout, small))
    operation, peer_name = f"`c.layout`, for each {part}", f"for each of {few:,}"
    return Comparison(operation, ours / many, peer_name, peer / few)


def _flat(count: int) -> Struct:
    return Struct({f"f{i}": (int8, float64)[i % 2] for i in range(count)})


def _doubled(depth: int) -> Struct:
    t = _flat(2)
    for _ in range(depth - 1):
        t = Struct({"left": t, "right": t})
    return t
