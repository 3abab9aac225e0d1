"""A checkpoint: one safetensors file, or a folder of shards with their index."""

import collections
import contextlib
import fnmatch
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from typeir import Float
from typeir._checkpoints.safetensors import Entry, Shard, opening_shard
from typeir._support.files import naming_errors
from typeir.cli._command import CommandError

# Beside a checkpoint, such a file holds the same weights for another library, or indexes them.
_OTHER_WEIGHTS = re.compile(r"\.(safetensors|bin|pth?|ckpt|h5|msgpack|ot|onnx|gguf|tflite)\b")
_CONFIG_DTYPE = re.compile(rb'("(?:torch_)?dtype"\s*:\s*)"b?float(16|32|64)"')


@attrs.frozen
class Checkpoint:
    """Open shards. They have a `folder` unless one file was named, and it may have an `index`."""

    shards: Sequence[Shard]
    folder: Path | None = None
    index: Path | None = None
    index_fields: dict[str, Any] = attrs.field(factory=dict)

    @property
    def entries(self) -> list[Entry]:
        """The tensors of all shards."""
        return [entry for shard in self.shards for entry in shard.entries]

    def other_files(self) -> tuple[list[Path], list[str]]:
        """Return the folder's files that belong in a copy, and the names of other weights."""
        assert self.folder
        own = {self.index, *(Path(shard.path) for shard in self.shards)}
        files = [file for file in visible_files(self.folder) if self.folder / file not in own]
        weights = [f.name for f in files if len(f.parts) == 1 and _OTHER_WEIGHTS.search(f.name)]
        return [file for file in files if str(file) not in weights], weights

    def describe(self, results: Sequence[Entry], draft: Path) -> None:
        """Write the index, and any `config.json` whose dtype changes, for the converted tensors."""
        assert self.folder
        if self.index:
            names = {e.name: Path(shard.path).name for shard in self.shards for e in shard.entries}
            size = {"total_size": sum(entry.size for entry in results)}
            metadata = (self.index_fields.get("metadata") or {}) | size
            fields = self.index_fields | {"metadata": metadata, "weight_map": names}
            (draft / self.index.name).write_text(json.dumps(fields, indent=2) + "\n")
        # The transformers library casts every tensor to this dtype as it loads them.
        floats, config = {e.element for e in results if isinstance(e.element, Float)}, "config.json"
        if len(floats) == 1 and (t := floats.pop()).bits >= 16 and (self.folder / config).exists():
            text = (self.folder / config).read_bytes()
            (draft / config).write_bytes(_CONFIG_DTYPE.sub(rb'\1"%s"' % t.name.encode(), text))

    def copy(self, files: Sequence[Path], draft: Path) -> None:
        """Copy some of the folder's files, or what they link to."""
        assert self.folder
        for file in files:
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            with naming_errors("copy", str(self.folder / file)):
                shutil.copyfile(self.folder / file, draft / file)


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
        with opening_shard(path) as shard:
            yield Checkpoint([shard])
        return
    file = _main_file(Path(path)) if os.path.isdir(path) else Path(path)
    index, fields = (file, _read_index(file)) if file.suffix == ".json" else (None, {})
    homes: dict[str, str] = fields.get("weight_map", {})
    with contextlib.ExitStack() as opened:
        shards = {
            name: opened.enter_context(opening_shard(str(file.parent / name)))
            for name in (sorted(set(homes.values())) if index else [file.name])
        }
        held = [(entry.name, home) for home, shard in shards.items() for entry in shard.entries]
        for name, home in sorted(homes.items() - held):
            raise CommandError(f"{str(file)!r} puts {name!r} in {home!r}, which does not hold it")
        for name, count in collections.Counter(name for name, _ in held).items():
            if count > 1:
                raise CommandError(f"{name!r} is in {count} of the shards of {str(file)!r}")
        yield Checkpoint(list(shards.values()), file.parent, index, fields)


def _main_file(folder: Path) -> Path:
    """Return a folder's index, or else its only safetensors file."""
    indexes = sorted(folder.glob("[!.]*.safetensors.index*.json"))
    files = indexes or sorted(folder.glob("[!.]*.safetensors"))
    if not files:
        raise CommandError(f"the folder {str(folder)!r} has no .safetensors file")
    if len(files) > 1:
        raise CommandError(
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
