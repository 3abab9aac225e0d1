"""Telling a file with a header from raw elements, by its first bytes."""

import os
import re

from typeir._support.files import FileError, is_regular, is_stream, naming_errors, reading

HEAD_SIZE = 4096
SAFETENSORS = "a safetensors file"

# A pattern goes past the magic number where the format allows, so that raw data does not fit it.
_CONTAINERS = {
    SAFETENSORS: rb'.{4}\0{4}\s*\{\s*("[^\0-\x1f]*"\s*:\s*(\{|null)|\}\s*\Z)',
    "a NumPy .npy file": rb"\x93NUMPY[\x01-\x09]\0",
    "a GGUF file": rb"GGUF([\x01-\x1f]\0\0\0|\0\0\0[\x01-\x1f])",
    "a zip archive, as .npz and .pt files are": rb"PK\x03\x04[\0-\x3f].{3}[\0-\x63]\0"
    rb"|PK\x05\x06\0{16}",
    "a pickle, as older .pt files are": rb"\x80[\x02\x03]\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20"
    rb"|\x80[\x04\x05]\x95.{3}\0{5}[(\]}\x8a\x8c]",
    # The IR version, and then the producer's name, or the graph and a name in its first node.
    "an ONNX model": rb"\x08[\x03-\x1f](\x12(\0\x1a\0|.[A-Za-z][ -~]{2,80}[\x1a\"(2:])"
    rb"|:[\x80-\xff]{0,4}[\0-\x7f]\n[\x80-\xff]{0,4}[\0-\x7f][\n\x12][\x01-\x7f][\w/])",
    "a TFLite model": rb".\0\0\0TFL3",
    "an HDF5 file": rb"\x89HDF\r\n\x1a\n",
    "a gzip file": rb"\x1f\x8b\x08[\0-\x1f].{4}[\0\x02\x04][\0-\x13\xff]",
    "a bzip2 file": rb"BZh[1-9]1AY&SY",
    "an xz file": rb"\xfd7zXZ\0",
    "a Zstandard file": rb"\x28\xb5\x2f\xfd",
    "a tar archive": rb".{257}ustar[\0 ]",
    "a Git LFS pointer": rb"version https://git-lfs",
}
FORMAT_SUFFIX = re.compile(
    r"\.(safetensors|np[yz]|gguf|zip|pth?|ckpt|pkl|onnx|tflite|h5|gz|bz2|xz|zst|tar|json)$", re.I
)


def container_of(head: bytes) -> str | None:
    """Return what kind of file starts with these bytes, or None if they may be raw elements."""
    head = head[:HEAD_SIZE]
    return next((kind for kind, start in _CONTAINERS.items() if re.match(start, head, re.S)), None)


def container_at(path: str) -> str | None:
    """Return the same of a regular file, which is left unread if it is standard input."""
    if not is_regular(path):
        return None
    with reading(path) as file, naming_errors("read", path):
        head = os.read(file.fileno(), HEAD_SIZE)
        os.lseek(file.fileno(), -len(head), os.SEEK_CUR)
    return container_of(head)


def has_checkpoint_name(path: str) -> bool:
    """Whether a file is named as a safetensors file is."""
    return path.lower().endswith(".safetensors")


def check_output(path: str, kind: str | None) -> None:
    """Refuse to write `kind`, or raw elements for None, where another format is expected."""
    held = None if is_stream(path) else container_at(path)
    if kind and (held == kind or (not held and has_checkpoint_name(path))):
        return
    if held or FORMAT_SUFFIX.search(path):
        raise FileError(
            f"{path!r} is {held or 'named as another format'}, and would not load, as the result "
            f"is {kind or 'raw elements'}; name another OUT{'' if kind else ', or pass --raw'}"
        )
