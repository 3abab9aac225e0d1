"""A checkpoint: one safetensors file, or a folder of shards with their index."""

import collections
import contextlib
import fnmatch
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from typeir._checkpoints.safetensors import Entry, Shard, read_shard
from typeir._support.files import FileError, naming_errors, reading, writing_folder

_INDEX = "[!.]*.safetensors.index*.json"


@attrs.frozen
class Checkpoint:
    """Open shards. They have a `folder` unless one file was named, and it may have an `index`."""

    shards: Sequence[Shard]
    folder: Path | None = None
    index: str | None = None
    fields: dict[str, Any] = attrs.field(factory=dict)  # Those of the index.
    neighbours: Sequence[Entry] = ()  # If one shard of a model was named, the others' tensors.

    @property
    def entries(self) -> list[Entry]:
        return [entry for shard in self.shards for entry in shard.entries]

    @property
    def size(self) -> int:
        """The bytes of all shards, with their headers."""
        return sum(s.data_start for s in self.shards) + sum(entry.size for entry in self.entries)

    def index_for(self, results: Sequence[Entry]) -> str:
        """Return the text of the index, once the tensors have become these."""
        homes = {entry.name: shard.name for shard in self.shards for entry in shard.entries}
        return _text(_sized(self.fields, results) | {"weight_map": homes})


def _sized(fields: dict[str, Any], entries: Sequence[Entry]) -> dict[str, Any]:
    """Return an index's fields, with the `total_size` of these tensors."""
    size = {"total_size": sum(entry.size for entry in entries)}
    return fields | {"metadata": (fields.get("metadata") or {}) | size}


def _text(fields: dict[str, Any]) -> str:
    return json.dumps(fields, indent=2) + "\n"


def visible_files(folder: Path) -> Iterator[Path]:
    """Yield the relative paths of a folder's files at any depth, but not hidden ones, as .git."""
    for path in sorted(folder.glob("[!.]*")):
        inner = visible_files(path) if path.is_dir() else [Path()]
        yield from (path.name / file for file in inner)


def is_sharded(path: str) -> bool:
    """Whether `path` is a folder, or is named as an index is."""
    return os.path.isdir(path) or fnmatch.fnmatch(os.path.basename(path), "*index*.json")


@contextlib.contextmanager
def opening(path: str) -> Iterator[Checkpoint]:
    """Open a file, `-` for standard input, a folder or an index, and read every header."""
    if not is_sharded(path):
        with reading(path) as alone:
            yield Checkpoint([read_shard(path, alone)], neighbours=_neighbours(Path(path)))
        return
    file = _main_file(Path(path)) if os.path.isdir(path) else Path(path)
    index, fields = (file.name, _read_index(file)) if file.suffix == ".json" else (None, {})
    homes: dict[str, str] = fields.get("weight_map", {})
    with contextlib.ExitStack() as opened:
        names = sorted({*homes.values()}) if index else [file.name]
        paths = [str(file.parent / name) for name in names]
        shards = [read_shard(each, opened.enter_context(reading(each))) for each in paths]
        held = [(entry.name, shard.name) for shard in shards for entry in shard.entries]
        for name, home in sorted(homes.items() - held):
            raise FileError(f"{str(file)!r} puts {name!r} in {home!r}, which does not hold it")
        for name, count in collections.Counter(name for name, _ in held).items():
            if count > 1:
                raise FileError(f"{name!r} is in {count} of the shards of {str(file)!r}")
        yield Checkpoint(shards, file.parent, index, fields)


def check_keeps_model(output: Path, results: Sequence[Entry]) -> None:
    """Refuse to replace a shard of a model by a file that lacks one of its tensors."""
    if output.is_file() and (index := next(_indexes_of(output), None)):
        with reading(str(output)) as file:
            try:
                held = read_shard(str(output), file).entries
            except FileError:  # A broken shard may be replaced by anything.
                return
        if lost := {entry.name for entry in held} - {entry.name for entry in results}:
            raise FileError(
                f"{str(output)!r} is a shard of {index!r}, which would lose {min(lost)!r}; "
                "name another OUT, or delete that shard first"
            )


def update_indexes(shard: Path) -> Iterator[str]:
    """Give a true `total_size` to each index that lists a new shard, or yield why it has none."""
    for index in _indexes_of(shard):
        try:
            with opening(index) as model:
                fields = _sized(model.fields, model.entries)
            if fields != model.fields:
                # This replaces a link, whose target may be the index of another model.
                with writing_folder(Path(index).parent) as draft:
                    (draft / Path(index).name).write_text(_text(fields))
        except FileError as error:
            yield f"total_size in {index!r} is not updated: {error}"


def _neighbours(shard: Path) -> list[Entry]:
    for index in _indexes_of(shard):
        with contextlib.suppress(FileError), opening(index) as model:  # It may be incomplete.
            return [e for other in model.shards if other.name != shard.name for e in other.entries]
    return []


def _indexes_of(shard: Path) -> Iterator[str]:
    """Yield each index that lists a file, or the file that it is a link to."""
    for file in [shard, Path(os.path.realpath(shard))] if os.path.islink(shard) else [shard]:
        for index in sorted(file.parent.glob(_INDEX)):
            with contextlib.suppress(FileError):
                if file.name in _read_index(index)["weight_map"].values():
                    yield str(index)


def _main_file(folder: Path) -> Path:
    """Return a folder's index, or else its only safetensors file."""
    indexes = sorted(folder.glob(_INDEX))
    files = indexes or sorted(folder.glob("[!.]*.safetensors"))
    if not files:
        raise FileError(f"the folder {str(folder)!r} has no .safetensors file")
    if len(files) > 1:
        raise FileError(
            f"the folder {str(folder)!r} has {files[0].name!r} and {files[1].name!r}"
            f"{'' if indexes else ', and no index'}; name one file"
        )
    return files[0]


def _read_index(path: Path) -> dict[str, Any]:
    with naming_errors("read", str(path)):
        try:
            fields = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise OSError(f"it is not JSON ({error})") from None
        match fields:
            case {"weight_map": dict(homes)} if isinstance(fields.get("metadata") or {}, dict):
                if all(map(_is_file_name, homes.values())):
                    return dict(fields)
        raise OSError("an index needs a weight_map from tensors to the names of files beside it")


def _is_file_name(name: object) -> bool:
    return isinstance(name, str) and name.isprintable() and name == os.path.basename(name)
