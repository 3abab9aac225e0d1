"""The twenty pairs that matter most, beside the fastest peer of each."""

import functools
from collections.abc import Iterator

import attrs
import numpy as np

from benchmarks.conversions.cases import Case, Pair, label, mean, worst
from benchmarks.harness import Comparison, best_times
from typeir import buffers, float4_e2m1fn

COUNT = 4_000_000
ROUTINES = {
    ("float16", "float32"): buffers.half_to_float,
    ("float32", "float16"): buffers.float_to_half,
    ("float64", "float32"): buffers.double_to_float,
    ("float32", "float64"): buffers.float_to_double,
    ("int16", "int32"): buffers.short_to_int,
    ("int32", "int16"): buffers.int_to_short,
    ("int64", "int32"): buffers.long_to_int,
    ("int32", "int64"): buffers.int_to_long,
}
PAIRS = [
    *ROUTINES,
    ("float32", "bfloat16"),
    ("bfloat16", "float32"),
    ("float32", "float8_e4m3fn"),
    ("float8_e4m3fn", "float32"),
    ("float32", "int8"),
    ("int8", "float32"),
    ("float32", "float8_e5m2"),
    ("float32", "float4_e2m1fn"),
    ("bfloat16", "float8_e4m3fn"),
    ("float16", "bfloat16"),
    ("float64", "float16"),
    ("int64", "float32"),
]
_TARGETS = dict.fromkeys([("float16", "float32"), ("float64", "float16"), ("int16", "int32")], 0.95)


@attrs.frozen
class Times:
    """The seconds that one pair takes, by whose call it is."""

    pair: Pair
    ours: dict[str, float]
    peers: dict[str, float]

    def beside_fastest(self, target: float | None = None) -> Comparison:
        """Compare `convert` with the fastest peer."""
        name = min(self.peers, key=self.peers.__getitem__)
        return Comparison(label(self.pair), self.ours["default"], name, self.peers[name], target)

    def beside(self, ours: str, other: str) -> Comparison:
        """Compare two of the calls."""
        return Comparison(label(self.pair), self.ours[ours], other, (self.ours | self.peers)[other])


def _time(pair: Pair, count: int, rounds: int) -> Times:
    case = Case.of(pair, count)
    ours, peers = {"default": case.ours()}, case.peers()
    if count == COUNT:
        ours |= {policy: case.ours(policy) for policy in ("saturate", "error")}
        try:
            ours["error"]()
        except ValueError:  # The values do not all fit.
            del ours["error"]
    if count > COUNT:
        pieces = (np.split(x, count // COUNT) for x in (case.source, case.out))
        calls = [Case(*piece).ours() for piece in zip(*pieces, strict=True)]
        ours["in pieces"] = lambda: [call() for call in calls]
    elif pair in ROUTINES:
        ours["routine"] = functools.partial(ROUTINES[pair], case.out, case.source, count)
    times = iter(best_times(*ours.values(), *peers.values(), rounds=rounds))
    our_times, peer_times = ({name: next(times) for name in calls} for calls in (ours, peers))
    # It has buffers of its own, so in turns it would empty the cache for whichever call came next.
    (our_times["memcpy"],) = best_times(case.memcpy(), rounds=rounds)
    return Times(pair, our_times, peer_times)


@functools.cache
def times_at_4m() -> list[Times]:
    return [_time(pair, COUNT, rounds=10) for pair in PAIRS]


def measure() -> Iterator[Comparison]:
    yield from _at_4m(times_at_4m())
    yield from _at_1k([_time(pair, 1000, rounds=5) for pair in PAIRS])
    yield from _at_40m([_time(pair, 10 * COUNT, rounds=3) for pair in PAIRS], times_at_4m())
    yield _packing()


def _at_4m(times: list[Times]) -> Iterator[Comparison]:
    rows = [each.beside_fastest(_TARGETS.get(each.pair, 0.9)) for each in times]
    yield from rows
    yield mean("**4M, mean of these 20**", rows, "the fastest", 1.5)
    yield mean("4M, mean", (each.beside("default", "memcpy") for each in times), "`memcpy`")
    routines = (
        attrs.evolve(row, ours=each.ours["routine"])
        for row, each in zip(rows, times, strict=True)
        if each.pair in ROUTINES
    )
    yield worst("4M, worst named routine", routines, 0.9)
    saturating = (each.beside("saturate", "default") for each in times)
    yield worst("4M, worst with `saturate`", saturating, 0.77)
    checking = (each.beside("error", "default") for each in times if "error" in each.ours)
    yield mean("4M, mean with `error`", checking, "default")


def _at_1k(times: list[Times]) -> Iterator[Comparison]:
    yield mean("1K, mean", (each.beside_fastest() for each in times), "the fastest")
    calls = (
        each.beside(ours, "PyTorch")
        for each in times
        for ours in ("default", "routine")
        if "PyTorch" in each.peers and ours in each.ours
    )
    yield worst("1K, worst", calls, 0.5)


def _at_40m(times: list[Times], smaller: list[Times]) -> Iterator[Comparison]:
    rows = [each.beside_fastest() for each in times]
    yield mean("40M, mean", rows, "the fastest")
    yield worst("40M, worst", rows)
    yield mean("40M, mean", (each.beside("default", "memcpy") for each in times), "`memcpy`")
    # Ten calls on the same 4M elements have them in the cache; ten on different ones do not.
    in_pieces = (each.beside("default", "in pieces") for each in times)
    yield mean("40M, mean", in_pieces, "10 calls, on 4M each", 0.9)
    repeated = (
        attrs.evolve(row, peer=10 * each.ours["default"])
        for row, each in zip(rows, smaller, strict=True)
    )
    yield mean("40M, mean", repeated, "10 calls, on the same 4M")


def _packing() -> Comparison:
    codes = np.random.default_rng(0).integers(16, size=COUNT, dtype="uint8")
    ours, theirs = best_times(
        lambda: buffers.pack(codes, float4_e2m1fn),
        lambda: (codes[::2] | codes[1::2] << 4).tobytes(),
    )
    return Comparison("4M, `pack` of float4_e2m1fn", ours, "NumPy", theirs)
