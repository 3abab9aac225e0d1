"""The type of every value of an ONNX model, and the conditions under which it runs."""

from typeir._support.publishing import publish as _publish
from typeir.passes.onnx._call import Call as Call
from typeir.passes.onnx._infer import infer as infer
from typeir.passes.onnx._result import Result as Result

_publish(globals())
