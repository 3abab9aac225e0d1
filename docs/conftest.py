"""The examples of a page that needs a peer run only where it is installed."""

import importlib.util

NEEDS = {"onnx.md": "onnx", "testing.md": "numba"}
collect_ignore = [page for page, peer in NEEDS.items() if not importlib.util.find_spec(peer)]
