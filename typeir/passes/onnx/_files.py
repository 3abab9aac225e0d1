"""Reading a model's file without its large weights."""

import mmap
import os
from typing import Any, BinaryIO, Final

import onnx
from google.protobuf.message import DecodeError

from typeir import InferenceError
from typeir.passes.onnx._errors import check_depth, quoted

_LARGE: Final = 1 << 16
"""The bytes past which a message is read a field at a time, and a tensor's data not at all."""
_MOST_SCALARS: Final = 100
"""More are a long list, as in a tree ensemble, which protobuf reads far faster."""
_VARINT, _DELIMITED = 0, 2
_FIXED_WIDTHS: Final = {1: 8, 5: 4}


def read_model(file: BinaryIO, path: str, *, has_weights: bool = False) -> Any:
    """Return the `ModelProto` in an open file. Raises `InferenceError` if there is none."""
    model = onnx.ModelProto()
    try:
        if os.fstat(file.fileno()).st_size > _LARGE:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                _read(model, mapped, 0, len(mapped), 0, has_weights)
        else:
            data = file.read()
            _read(model, data, 0, len(data), 0, has_weights)
    except (DecodeError, IndexError, KeyError):
        raise InferenceError(f"{quoted(path)} is no ONNX model") from None
    if not model.HasField("graph"):
        raise InferenceError(f"the file holds no graph, so {quoted(path)} is no ONNX model")
    return model


def _read(message: Any, data: Any, start: int, end: int, depth: int, has_weights: bool) -> None:
    message.SetInParent()
    if end - start <= _LARGE:
        try:
            message.MergeFromString(data[start:end])
            return
        except DecodeError:  # Protobuf itself stops at graphs that nest 32 deep.
            message.Clear()
    check_depth(depth // 3 - 2)  # A subgraph is in an attribute of a node.
    fields = message.DESCRIPTOR.fields_by_number
    scalars = 0
    while start < end:
        tag, inside = _varint(data, start)
        number, kind = divmod(tag, 8)
        if kind in (_VARINT, _DELIMITED):
            size, inside = _varint(data, inside)
            stop = inside + size if kind == _DELIMITED else inside
        else:
            stop = inside + _FIXED_WIDTHS[kind]
        if stop > end:
            raise DecodeError
        if kind == _DELIMITED and number in fields and fields[number].message_type:
            part = getattr(message, fields[number].name)
            part = part.add() if hasattr(part, "add") else part
            _read(part, data, inside, stop, depth + 1, has_weights)
        elif (scalars := scalars + 1) > _MOST_SCALARS:
            message.MergeFromString(data[start:end])
            return
        elif has_weights or stop - start <= _LARGE or not isinstance(message, onnx.TensorProto):
            message.MergeFromString(data[start:stop])
        start = stop


def _varint(data: Any, start: int) -> tuple[int, int]:
    """Return the integer at a place, and the place after it."""
    number = 0
    for index in range(10):
        byte = data[start + index]
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, start + index + 1
    raise DecodeError
