"""The common calls of a pass, on symbolic shapes not seen before. It also runs on the release.

As a script, it answers each name on standard input with the seconds that one such call takes.
"""

import itertools
import sys
import time
from collections.abc import Callable
from typing import Any

import jax

from typeir import Dim, Tensor, float32, parse, storage_size, substitute, type_of
from typeir.inference import join

B, N = Dim("B"), Dim("N")
JAX_B, JAX_N = jax.export.symbolic_shape("B, N")
_CALLS = 500
_unseen = itertools.count(2)


def tensor(*shape: Any) -> Tensor:
    return Tensor(float32, shape)


WORK: dict[str, tuple[Callable[..., object], Callable[[int], tuple[Any, ...]]]] = {
    "join": (join, lambda k: (tensor(B, N, k), tensor(B, N + 1, k))),
    "substitute": (substitute, lambda k: (tensor(B, N, k), {"B": 8, "N": k + 1})),
    "storage_size": (storage_size, lambda k: (tensor(B, N, k),)),
    "type_of": (type_of, lambda k: (jax.ShapeDtypeStruct((JAX_B, JAX_N, k), "float32"),)),
    "str": (str, lambda k: (tensor(B, N, k),)),
    "parse": (parse, lambda k: (f"Tensor[Float32,(B,N,{k})]",)),
}


def seconds(call: Callable[..., object], arguments: Callable[[int], tuple[Any, ...]]) -> float:
    """Return the time of one call. Arguments are built first, and results kept, as in a pass."""
    calls = list(map(arguments, itertools.islice(_unseen, _CALLS)))
    start = time.process_time()
    results = list(itertools.starmap(call, calls))
    return (time.process_time() - start) / len(results)


if __name__ == "__main__":
    for name in sys.stdin:
        print(seconds(*WORK[name.strip()]), flush=True)
