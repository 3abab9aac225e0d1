"""Reading a tensor that a model stores. Its items are read only if they are few."""

import math
import struct
from typing import Any, Final

import onnx

import typeir as ti
from typeir import Tensor, dialects
from typeir.passes.onnx._arithmetic import FLOAT_CODES
from typeir.passes.onnx._errors import MalformedError
from typeir.passes.onnx._values import MAX_ITEMS, Items, Value, small_count

# More floats than a `Resize` takes are weights, which would only make equal calls differ.
_MAX_FLOATS: Final = 8
_INTEGER_CODES: Final[dict[ti.Type, str]] = {
    **{ti.Int(8 << power): code for power, code in enumerate("bhiq")},
    **{ti.UInt(8 << power): code for power, code in enumerate("BHIQ")},
    ti.bool_: "B",
}
_CODES: Final = {dialects.onnx.spell(t): c for t, c in (_INTEGER_CODES | FLOAT_CODES).items()}
_LIMITS: Final = {
    dialects.onnx.spell(t): MAX_ITEMS if t in (ti.int32, ti.int64, ti.bool_) else _MAX_FLOATS
    for t in (*_INTEGER_CODES, *FLOAT_CODES, ti.bfloat16)
}


class Constants:
    """The stored tensors of one model, each distinct one read once."""

    def __init__(self, directory: str | None = None) -> None:
        self._directory = directory
        """Where external data is, if the model came from a file."""
        self._values: dict[tuple[Any, ...], Value] = {}
        self.absent: dict[str, str] = {}
        """The file that should hold each small tensor whose external data cannot be read."""

    def read(self, tensor: Any) -> Value:
        """Return the value of a `TensorProto`."""
        code, dims = tensor.data_type, tensor.dims[:]
        data = None
        if math.prod(dims) <= _LIMITS.get(code, -1):
            data = tensor.raw_data or self._other_items(tensor)
        key = (code, data, *dims)
        value = self._values.get(key)
        if value is None:
            if not code or min(dims, default=0) < 0:
                raise MalformedError(f"the tensor {tensor.name!r} has no valid type and shape")
            t = Tensor(dialects.onnx.read(code), tuple(dims))
            count = small_count(dims)
            items = _unpack(data, code, count) if isinstance(data, bytes) else data
            if items and isinstance(items[0], float):
                items = tuple(item if math.isfinite(item) else None for item in items)
            value = self._values[key] = Value(t, () if count == 0 else items)
        return value

    def _other_items(self, tensor: Any) -> Items | None:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            if self._directory is None:
                return None
            copy = onnx.TensorProto()
            copy.CopyFrom(tensor)
            try:
                onnx.external_data_helper.load_external_data_for_tensor(copy, self._directory)
            except (OSError, ValueError, onnx.checker.ValidationError):
                places = (entry.value for entry in copy.external_data if entry.key == "location")
                self.absent[tensor.name] = next(places, "")
                return None
            tensor = copy
        try:
            return tuple(onnx.numpy_helper.to_array(tensor).ravel().tolist())
        except ValueError:  # Its data was dropped, to make the model small.
            return None


def _unpack(data: bytes, code: int, count: int | None) -> Items | None:
    if code == onnx.TensorProto.BFLOAT16:  # It is the upper half of a float32.
        halves = (data[start : start + 2] for start in range(0, len(data), 2))
        data, code = b"".join(b"\0\0" + half for half in halves), onnx.TensorProto.FLOAT
    try:
        return struct.unpack(f"<{count}{_CODES[code]}", data)
    except struct.error:
        return None
