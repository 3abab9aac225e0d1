"""Reading a tensor that a model stores. Its items are read only if they are few."""

import copy
import math
from collections.abc import Iterable
from typing import Any, Final

import numpy
import onnx

import typeir as ti
from typeir import Tensor, Type, TypeIRError, dialects
from typeir.passes.onnx._arithmetic import FLOAT_CODES, INTEGER_RANGES
from typeir.passes.onnx._errors import MalformedError, quoted
from typeir.passes.onnx._values import Span, Value, small_count
from typeir.shapes import Sizes

# More floats than a `Resize` takes are weights, which would only make equal calls differ.
_MAX_FLOATS: Final = 8
_MAX_POSITIONS: Final = 8192
"""Up to this many integers are read for their span, which says whether they fit a table."""
_LIMITS: Final = {
    dialects.onnx.spell(t): _MAX_POSITIONS if t in (ti.int32, ti.int64, ti.bool_) else _MAX_FLOATS
    for t in (*INTEGER_RANGES, ti.bool_, *FLOAT_CODES, ti.bfloat16)
}
_DTYPES: Final = {code: onnx.helper.tensor_dtype_to_np_dtype(code) for code in _LIMITS}
_DTYPES[onnx.TensorProto.BOOL] = numpy.dtype("uint8")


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
        data = self._data(tensor) if math.prod(dims) <= _LIMITS.get(code, -1) else None
        value = self._values.get(key := (code, data, *dims))
        if value is None:
            if not code or min(dims, default=0) < 0:
                raise MalformedError(f"the tensor {tensor.name!r} has no valid type and shape")
            count, items, span = small_count(dims), None, None
            if data and len(data) == math.prod(dims) * _DTYPES[code].itemsize:
                numbers = numpy.frombuffer(data, _DTYPES[code]).tolist()
                if count:
                    items = tuple([n if math.isfinite(n) else None for n in numbers])
                else:
                    span = Span(min(numbers), max(numbers))
            t = Tensor(dialects.onnx.read(code), tuple(dims))
            value = self._values[key] = Value(t, () if count == 0 else items, span)
        return value

    def require(self, names: Iterable[str]) -> None:
        """Refuse a node whose result is not known, if it reads external data that is absent."""
        for name in filter(self.absent.__contains__, names):
            file = quoted(self.absent[name])
            raise MalformedError(f"the external data of {quoted(name)} is not in {file}")

    def _data(self, tensor: Any) -> bytes | None:
        if data := tensor.raw_data:
            return data  # type: ignore[no-any-return]
        is_external = tensor.data_location == tensor.EXTERNAL
        if is_external and self._directory is None:
            return None
        try:
            loaded = copy.deepcopy(tensor) if is_external else tensor  # Loading changes it.
            return bytes(onnx.numpy_helper.to_array(loaded, self._directory).tobytes())
        except (OSError, ValueError, onnx.checker.ValidationError):
            for entry in tensor.external_data:  # Without any, its data was dropped to save space.
                if entry.key == "location":
                    self.absent[tensor.name] = entry.value
            return None


def given_value(name: str, t: Type, items: Any, sizes: Sizes) -> Value:
    """Return the value of an input whose items the caller has fixed."""
    element, shape = Value(t).element, Value(t).dims
    refusal = MalformedError(f"the input {quoted(name)} is {t}, and cannot be {quoted(items)}")
    try:
        exact = numpy.array(items)
        with numpy.errstate(all="ignore"):
            array = exact.astype(onnx.helper.tensor_dtype_to_np_dtype(dialects.onnx.spell(element)))
        if shape is not None and exact.ndim != len(shape):
            array = array.reshape([size if type(size) is int else -1 for size in shape])
        for size, count in zip(shape or (), array.shape, strict=False):
            sizes.assume(size, "==", count)
    except (TypeIRError, TypeError, ValueError, OverflowError):
        raise refusal from None
    value = Constants().read(onnx.numpy_helper.from_array(array))
    is_changed = element in (*INTEGER_RANGES, ti.bool_) and [*array.flat] != [*exact.flat]
    if is_changed or exact.dtype.kind not in "biuf" or value.known is None:
        raise refusal
    return value
