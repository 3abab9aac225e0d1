"""The type of every value of an ONNX model, and the conditions under which it runs."""

from typeir._support.publishing import publish as _publish
from typeir.passes.onnx._call import Call
from typeir.passes.onnx._infer import Result, infer

__all__ = ["Call", "Result", "infer"]
_publish(globals())
