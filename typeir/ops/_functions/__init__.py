"""The functions, with NumPy's meaning. Each module declares some as it loads."""

from typeir.ops._functions import creation, elementwise, layout, linalg, reductions, signals

__all__ = ["creation", "elementwise", "layout", "linalg", "reductions", "signals"]
