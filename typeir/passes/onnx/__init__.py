"""The type of every value of an ONNX model, and the conditions under which it runs."""

from typeir._support.publishing import publish as _publish
from typeir.passes.onnx._call import Call
from typeir.passes.onnx._infer import infer
from typeir.passes.onnx._result import Result

__all__ = ["Call", "Result", "infer"]
_publish(globals())
