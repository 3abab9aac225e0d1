"""Hypothesis strategies for types, values, calls and programs. They shrink towards simple ones."""

import importlib.util as _util

if not _util.find_spec("hypothesis"):
    raise ModuleNotFoundError(
        "typeir.strategies needs Hypothesis; install typeir's `hypothesis` extra", name="hypothesis"
    )

from typeir._support.publishing import publish as _publish
from typeir.strategies._programs import Program, calls, programs, size_values
from typeir.strategies._types import (
    broadcastable_shapes,
    number_formats,
    number_types,
    promotable,
    shapes,
    tensor_types,
    types,
    values,
)  # fmt: skip

__all__ = [
    "Program", "broadcastable_shapes", "calls", "number_formats", "number_types", "programs",
    "promotable", "shapes", "size_values", "tensor_types", "types", "values",
]  # fmt: skip
_publish(globals())
