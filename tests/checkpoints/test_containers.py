"""`convert` on files that have a header, each written by its own library."""

import bz2
import gzip
import lzma
import pickle
import random
import struct
import tarfile
import zipfile
from pathlib import Path

import pytest
from pytest import importorskip as peer  # noqa: PT013

from typeir._checkpoints.containers import container_of

RAW = struct.pack("=4f", 1, 2, 3, 4)


def array():
    return peer("numpy").frombuffer(RAW, "float32")


def safetensors(file, tensors=("w",), **options):
    file.write(peer("safetensors.numpy").save({name: array() for name in tensors}, **options))


def onnx(file, **options):
    helper = peer("onnx.helper")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", [], [])
    file.write(helper.make_model(graph, **options).SerializeToString())


def tflite(file):
    builder, schema = peer("flatbuffers").Builder(), peer("tflite")
    schema.ModelStart(builder)
    builder.Finish(schema.ModelEnd(builder), b"TFL3")
    file.write(builder.Output())


def older_pt(file):
    peer("torch").save({}, file, _use_new_zipfile_serialization=False)


def tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("w"))


WRITERS = [
    ("safetensors", safetensors),
    ("safetensors", lambda file: safetensors(file, metadata={"format": "pt"})),
    ("safetensors", lambda file: safetensors(file, ['é "0"\n'])),
    ("safetensors", lambda file: safetensors(file, [])),
    (".npy", lambda file: peer("numpy").save(file, array())),
    (".npy", lambda file: peer("numpy.lib.format").write_array(file, array(), (3, 0))),
    ("GGUF", lambda file: file.write(struct.pack("<4sIQQ", b"GGUF", 3, 0, 0))),
    ("GGUF", lambda file: file.write(struct.pack(">4sIQQ", b"GGUF", 3, 0, 0))),
    ("zip", lambda file: peer("numpy").savez_compressed(file, array())),
    ("zip", lambda file: peer("torch").save({}, file)),
    ("zip", lambda file: zipfile.ZipFile(file, "w").close()),
    ("pickle", older_pt),
    ("pickle", lambda file: pickle.dump({"w": RAW}, file)),
    ("ONNX", onnx),
    ("ONNX", lambda file: onnx(file, producer_name="pytorch", producer_version="2.13")),
    ("TFLite", tflite),
    ("HDF5", lambda file: file.write(bytes([137, 72, 68, 70, 13, 10, 26, 10, 0]))),
    ("gzip", lambda file: file.write(gzip.compress(RAW))),
    ("bzip2", lambda file: file.write(bz2.compress(RAW))),
    ("xz", lambda file: file.write(lzma.compress(RAW))),
    ("Zstandard", lambda file: file.write(bytes.fromhex("28b52ffd2000010000"))),
    ("tar", tar),
    ("Git LFS", lambda file: file.write(b"version https://git-lfs.github.com/spec/v1\n")),
]


@pytest.mark.parametrize(("kind", "write"), WRITERS)
def test_a_container_is_neither_read_nor_replaced_unless_raw(shell, kind, write):
    model = Path("model")
    with model.open("wb") as file:
        write(file)
    content = model.read_bytes()
    Path("raw").write_bytes(RAW)
    for files in ("model model", "model out", "raw model"):
        refusal = shell.refusal(f"convert {files} --from f32 --to bf16")
        assert refusal.startswith("typeir: 'model' is a")
        assert kind in refusal
        assert "--raw" in refusal
    assert {p.name: p.read_bytes() for p in Path().iterdir()} == {"model": content, "raw": RAW}
    shell.output("convert model model --from u8 --to u16 --raw")
    assert model.read_bytes() == struct.pack(f"={len(content)}H", *content)


@pytest.mark.parametrize(("kind", "write"), WRITERS[4::3])
def test_a_checkpoint_replaces_no_other_format(shell, kind, write):
    for name, writer in (("in", safetensors), ("model", write)):
        with open(name, "wb") as file:
            writer(file)
    content = Path("model").read_bytes()
    assert kind in shell.refusal("convert in model --to bf16")
    assert Path("model").read_bytes() == content


@pytest.mark.parametrize("name", ["m.onnx", "w.NPY", "config.json"])
def test_a_new_file_is_not_named_as_another_format(shell, name):
    Path("raw").write_bytes(RAW)
    with open("in", "wb") as file:
        safetensors(file)
    for line in (f"in {name}", f"raw {name} --from f32", "raw new.safetensors --from f32"):
        assert "is named as another format" in shell.refusal(f"convert {line} --to bf16")
    assert len(list(Path().iterdir())) == 2
    Path("in").rename(name)
    shell.output(f"convert {name} {name} --to bf16")


@pytest.mark.parametrize(
    "start",
    [
        struct.pack("<2q", 2, ord("{")),
        struct.pack("<q2s", 2, b'{"'),
        struct.pack("<q2s", 16, b"{}"),
        b"GGUF\0\0\x80?",
        b"PK\x03\x04\xcd\xcc\xcc=",
        b"\x93NUMPY\x80?",
        b"\x08\x09\x12\x03\x01\x02\x03",
        b"\x1f\x8b\x08\x3f",
    ],
)
def test_raw_data_that_starts_with_a_magic_number_is_converted(shell, start):
    Path("raw.safetensors").write_bytes(start.ljust(32, b"\0"))
    assert shell.facts("convert raw.safetensors out --from u8 --to u8")["elements"] == 32


@pytest.mark.parametrize(
    ("name", "byte"), [("e2m1fn", 0x21), ("u4", 0xFF), ("i4", 0xF7), ("i2", 4)]
)
def test_a_bit_stream_is_not_read_as_one_value_a_byte_unless_raw(shell, name, byte):
    content = bytes(300_000) + bytes([byte])
    Path("packed").write_bytes(content)
    line = f"convert packed packed --from {name} --to i8"
    assert "--from-packed" in shell.refusal(line)
    assert Path("packed").read_bytes() == content
    assert shell.facts(f"{line} --raw --allow-zeros")["elements"] == len(content)


@pytest.mark.parametrize(
    ("name", "content", "values"),
    [("i4", b"\x07\x08\xf8\xff", (7, -8, -8, -1)), ("bool", b"\0\1\2\xff", (0, 1, 1, 1))],
)
def test_high_bits_that_are_part_of_the_value_are_read(shell, name, content, values):
    Path("in").write_bytes(content)
    shell.output(f"convert in out --from {name} --to i8")
    assert struct.unpack("4b", Path("out").read_bytes()) == values


def test_weights_and_small_integers_are_no_containers():
    draw = random.Random(0)
    weights = bytes(round(draw.gauss(0, 20)) % 256 for _ in range(5000))
    tokens = struct.pack("<1000q", *(draw.randrange(128) for _ in range(1000)))
    heads = [data[i : i + 300] for data in (weights, tokens) for i in range(len(data))]
    assert not any(map(container_of, heads))
