"""One conversion as each library spells it. All read and write the same memory."""

import functools
import statistics
from collections.abc import Callable, Iterable

import attrs
import ml_dtypes
import numkong
import numpy as np
import torch

from benchmarks.harness import Comparison
from typeir import NUMBER_TYPES, buffers

Call = Callable[[], object]
Pair = tuple[str, str]

TYPES = {number.name: number for number in NUMBER_TYPES}
_NUMKONG_NAMES = {"bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2"}


@functools.lru_cache(maxsize=1)
def _values(count: int, name: str) -> np.ndarray:
    values = np.random.default_rng(0).normal(scale=30, size=count)
    with np.errstate(all="ignore"):
        return (abs(values) if name.startswith("uint") else values).astype(name)


@attrs.frozen
class Case:
    """The memory of one conversion."""

    source: np.ndarray
    out: np.ndarray

    @classmethod
    def of(cls, pair: Pair, count: int) -> "Case":
        """Return normally distributed values, and memory for the results that is paged in."""
        return cls(_values(count, pair[0]), np.ones(count, pair[1]))

    def ours(self, overflow: str = "default") -> Call:
        """Return the call of `convert`."""
        source, out, convert = self.source, self.out, buffers.convert
        from_type, to_type = TYPES[source.dtype.name], TYPES[out.dtype.name]
        return lambda: convert(source, from_type, to_type, out=out, overflow=overflow)

    def numpy(self) -> tuple[str, Call]:
        """Return the name of the library that does NumPy's cast, and the call."""
        is_added = any(hasattr(ml_dtypes, x.dtype.name) for x in (self.source, self.out))
        call = functools.partial(np.copyto, self.out, self.source, casting="unsafe")
        return "ml_dtypes" if is_added else "NumPy", call

    def peers(self) -> dict[str, Call]:
        """Return the call of each library that has both types."""
        calls = dict([self.numpy()])
        if all(hasattr(torch, x.dtype.name) for x in (self.source, self.out)):
            torch.set_num_threads(1)
            calls["PyTorch"] = functools.partial(_tensor(self.out).copy_, _tensor(self.source))
            source, out = _numkong_tensor(self.source), _numkong_tensor(self.out)
            calls["NumKong"] = functools.partial(numkong.astype, source, out.dtype, out=out)
        return calls

    def memcpy(self) -> Call:
        """Return a copy that reads and writes as many bytes in all."""
        size = (self.source.nbytes + self.out.nbytes) // 2
        source, out = memoryview(np.ones(size, "uint8")), memoryview(np.ones(size, "uint8"))
        return functools.partial(out.__setitem__, slice(None), source)


def _tensor(x: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(x.view("uint8")).view(getattr(torch, x.dtype.name))


def _numkong_tensor(x: np.ndarray) -> numkong.Tensor:
    name = _NUMKONG_NAMES.get(x.dtype.name, x.dtype.name)
    return numkong.from_pointer(x.ctypes.data, x.size, name, owner=x)


def label(pair: Pair) -> str:
    return " to ".join(pair)


def mean(
    operation: str, rows: Iterable[Comparison], peer_name: str, target: float | None = None
) -> Comparison:
    """Return the geometric means of the times, whose ratio is that of the ratios."""
    times = zip(*((row.ours, row.peer) for row in rows), strict=True)
    ours, peer = map(statistics.geometric_mean, times)
    return Comparison(operation, ours, peer_name, peer, target)


def worst(heading: str, rows: Iterable[Comparison], target: float | None = None) -> Comparison:
    row = min(rows, key=lambda row: row.ratio)
    return attrs.evolve(row, operation=f"{heading}: {row.operation}", target=target)
