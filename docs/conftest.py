"""The examples of a page that needs an extra run only where it is installed."""

import importlib.util

collect_ignore = [] if importlib.util.find_spec("onnx") else ["onnx.md"]
