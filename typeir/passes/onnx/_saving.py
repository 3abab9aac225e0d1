"""Writing a model, so that its external data is still found."""

import contextlib
import filecmp
import itertools
import os
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, BinaryIO, Final

import onnx
from google.protobuf.message import EncodeError

from typeir import storage_size
from typeir._support.errors import brief
from typeir._support.files import FileError, is_stream, naming_errors, writing
from typeir.dialects import from_onnx
from typeir.passes.onnx._graphs import nested

_CHUNK: Final = 1 << 20


def external_files(model: Any) -> dict[str, list[Any]]:
    """Return the tensors that each file of external data holds, by the file's location."""
    files: dict[str, list[Any]] = {}
    for tensor in _tensors(model):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            entries = {entry.key: entry.value for entry in tensor.external_data}
            files.setdefault(entries.get("location", ""), []).append(tensor)
    return files


def _tensors(model: Any) -> Iterator[Any]:
    for body in nested(model.graph, *model.functions):
        sparse = list(getattr(body, "sparse_initializer", ()))
        yield from getattr(body, "initializer", ())
        for attribute in (a for node in body.node for a in node.attribute):
            if attribute.type not in (attribute.INT, attribute.INTS):  # As most are.
                yield from (attribute.t, *attribute.tensors)
                sparse += [attribute.sparse_tensor, *attribute.sparse_tensors]
        yield from (part for tensor in sparse for part in (tensor.values, tensor.indices))


def missing_data(model: Any, path: str) -> str | None:
    """Say which external data the model at `path` lacks, if any."""
    for location, tensors in external_files(model).items():
        whose = f"the external data of {brief(tensors[0].name)}, {brief(location)},"
        if not isinstance(location, str) or not os.path.isfile(Path(path).parent / location):
            return f"{whose} is not beside the model"
        if PurePath(location).anchor or os.path.normpath(location).split(os.sep)[0] == "..":
            return f"{whose} is outside the model's folder"
        size = os.path.getsize(Path(path).parent / location)
        if cut := [tensor.name for tensor in tensors if _end(tensor) > size]:
            return f"the external data of {brief(cut[0])}, {brief(location)}, is cut short"
    return None


def _end(tensor: Any) -> int:
    """Return where in its file the data of a tensor ends."""
    numbers = {e.key: int(e.value) for e in tensor.external_data if str(e.value).isdecimal()}
    length = numbers.get("length") or storage_size(from_onnx(tensor), packed=True)
    return numbers.get("offset", 0) + length  # type: ignore[return-value]


def save(model: Any, path: str, source: BinaryIO, source_path: str) -> None:
    """Write the model, and in another folder copies of its external data: all or nothing."""
    if cause := missing_data(model, source_path):
        raise FileError(f"cannot write {path!r}: {cause}")
    files, origin, folder = external_files(model), Path(source_path).parent, Path(path).parent
    with naming_errors("write", path), contextlib.ExitStack() as undo:
        if files and is_stream(path):
            raise OSError("a model with external data needs a file to stand beside")
        if os.path.exists(path) and any((origin / name).samefile(path) for name in files):
            raise OSError("it holds the model's external data")
        moved = {} if folder.samefile(origin) else files
        is_input = os.path.exists(path) and os.path.samefile(path, source.fileno())
        if moved and (is_input or not folder.samefile(Path(path).resolve().parent)):
            raise OSError("a link puts it in two folders, and its data in one; name a new file")
        with writing(path, source) as write:
            for location, tensors in moved.items():
                name = _copy(origin / location, Path(path), undo)
                for entry in (e for t in tensors for e in t.external_data if e.key == "location"):
                    entry.value = name
            write(memoryview(_serialized(model)))
        undo.pop_all()


def _serialized(model: Any) -> bytes:
    with contextlib.suppress(EncodeError):
        data: bytes = model.SerializeToString()
        if len(data) <= onnx.checker.MAXIMUM_PROTOBUF:
            return data
    raise OSError("with its types it would pass 2 GB; save the model with external data first")


def _copy(data: Path, model: Path, undo: contextlib.ExitStack) -> str:
    """Copy a file to a free name beside the model, unless a copy is there. Return the name."""
    # Runtimes follow no link, and no path out of the model's folder.
    numbered = (f"{data.name}.{n}" for n in itertools.count(1))
    copies = (model.with_name(name) for name in itertools.chain([data.name], numbered))
    while (copy := next(copies)) == model or os.path.lexists(copy):
        if copy != model and not copy.is_symlink() and filecmp.cmp(data, copy, shallow=False):
            return copy.name
    undo.callback(copy.unlink, missing_ok=True)
    with data.open("rb") as file, writing(str(copy), file) as write:
        while chunk := file.read(_CHUNK):
            write(memoryview(chunk))
    return copy.name
