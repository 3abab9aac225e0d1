"""Types for ordinary NumPy or array API code, without data."""

from typeir._support.publishing import publish as _publish
from typeir.passes.python._infer import Result, infer
from typeir.passes.python._source import Line, PlacedCall

__all__ = ["Line", "PlacedCall", "Result", "infer"]
_publish(globals())
