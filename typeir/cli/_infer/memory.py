"""The bytes of a model's weights and activations."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from typeir import Dim, Never, Type, TypeIRError, storage_size
from typeir.passes.onnx._summary import weights_and_activations


def memory(graph: Any, types: Mapping[str, Type]) -> dict[str, str]:
    """Word the bytes of the weights, and of the activations."""
    groups = weights_and_activations(graph)
    return {kind: _total(types.get(n, Never()) for n in names) for kind, names in groups.items()}


def _total(types: Iterable[Type]) -> str:
    """Add up the sizes that are known, and count the rest."""
    total: int | Dim = 0
    unknown = 0
    for t, count in Counter(types).items():
        try:
            total += 0 if t is Never() else count * storage_size(t, packed=True)
        except TypeIRError:
            unknown += count
    size = f"{total:,}" if isinstance(total, int) else total
    rest = f", and {unknown} value{'s' * (unknown > 1)} of unknown size"
    return f"{size} bytes{rest * bool(unknown)}"
