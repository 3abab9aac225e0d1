"""`convert`, `loss` and `show` on safetensors files."""

import array
import json
import math
import os
import struct
import sys
from pathlib import Path

import attrs
import pytest
from pytest import importorskip as peer  # noqa: PT013

from typeir import Tensor, buffers, float32, int8, quant
from typeir.cli import main

IN, OUT = Path("in.safetensors"), Path("out.safetensors")
FILES = f"{IN} {OUT}"
CHUNK = 64
ANYHOW = "--overflow default --allow-zeros"


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("typeir._checkpoints.safetensors.CHUNK_COUNT", CHUNK)


def fields(dtype="F32", shape=(2,), offsets=(0, 8)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def content(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def floats(*values):
    return "F32", [len(values)], struct.pack(f"<{len(values)}f", *values)


def save(tensors, path=IN):
    header, data = {}, b""
    for name, (dtype, shape, piece) in tensors.items():
        header[name] = fields(dtype, shape, [len(data), len(data) + len(piece)])
        data += piece
    path.write_bytes(content(header, data))


def load(path=OUT):
    whole = path.read_bytes()
    end = 8 + struct.unpack_from("<Q", whole)[0]
    return {
        name: (each["dtype"], each["shape"], whole[end:][slice(*each["data_offsets"])])
        for name, each in json.loads(whole[8:end]).items()
    }


def outputs(capsys, line):
    assert main(line.split()) == 0
    return capsys.readouterr()


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64", "float8_e5m2"])
def test_as_pytorch_casts_and_as_safetensors_loads(shell, dtype):
    torch, library = peer("torch"), peer("safetensors.torch")
    values = torch.linspace(-3, 4, 231)
    tensors = {
        "odd": values.reshape(7, 33),
        "z.bias": values[:3].clone(),
        "half": values.half(),
        "scalar": torch.tensor(0.1),
        "empty": torch.zeros(0, 5),
        "ids": torch.arange(3, dtype=torch.int32),
        "mask é": values > 0,
    }
    library.save_file(tensors, IN, metadata={"format": "pt", "ü": "\n"})
    assert shell.facts(f"convert {FILES} --to {dtype} --keep '*.bias'")["converted"] == 4
    with peer("safetensors").safe_open(OUT, "pt") as result:
        assert result.metadata() == {"format": "pt", "ü": "\n"}
        assert set(result.keys()) == set(tensors)
        for name, x in tensors.items():
            right = x.to(getattr(torch, dtype)) if x.is_floating_point() and name != "z.bias" else x
            found = result.get_tensor(name)
            assert (found.dtype, found.shape) == (right.dtype, right.shape)
            assert found.tolist() == right.tolist()
            assert found.data_ptr() % found.element_size() == 0


def test_from_chooses_tensors_and_in_place_works(shell):
    ids = ("I64", [1], struct.pack("<q", 7))
    save({"w": floats(1.5), "ids": ids})
    shell.output(f"convert {IN} {IN} --from i64 --to int8")
    assert load(IN) == {"w": floats(1.5), "ids": ("I8", [1], b"\7")}


@pytest.mark.usefixtures("small_chunks")
def test_packed_tensors(shell):
    save({"w": floats(*[0.5, -6] * 50)})
    shell.output(f"convert {FILES} --to e2m1fn")
    assert load() == {"w": ("F4", [100], b"\xf1" * 50)}
    shell.output(f"convert {OUT} {OUT} --to f32")
    assert load() == load(IN)


@pytest.mark.parametrize(
    ("tensors", "to", "cause"),
    [
        ({"w": ("F32", [2, 3], bytes(24))}, "e2m1fn", "a row of 'w' would end within a byte"),
        ({"w": ("F32", [], bytes(4))}, "e2m1fn", "a row of 'w' would end within a byte"),
        ({"w": floats(1, 2, 3)}, "e2m3fn", "a row of 'w' would end within a byte"),
        ({"\ud800": floats(1)}, "f16", "lone surrogate"),
        ({"w": ("F32", [2**62, 2**62, 0], b"")}, "f16", "cannot count the sizes"),
    ],
)
def test_what_safetensors_cannot_load_is_not_written(shell, tensors, to, cause):
    save(tensors)
    assert cause in shell.refusal(f"convert {FILES} --to {to}")
    assert list(Path().iterdir()) == [IN]


def test_text_that_is_not_ascii_does_not_grow_past_the_limit_on_a_header(shell, monkeypatch):
    header = {"__metadata__": {"card": "é" * 340}, "a": fields()}
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    IN.write_bytes(content(text, bytes(8)))
    monkeypatch.setattr("typeir._checkpoints.safetensors._MAX_HEADER_SIZE", len(text))
    assert "new header would be past the limit" in shell.refusal(f"convert {FILES} --to e4m3fnuz")
    monkeypatch.setattr("typeir._checkpoints.safetensors._MAX_HEADER_SIZE", 1000)
    shell.output(f"convert {FILES} --to bf16")
    assert shell.facts(f"show {OUT}")["metadata"] == header["__metadata__"]


@pytest.mark.large
def test_34_mb_of_metadata_still_load(shell):
    library, metadata = peer("safetensors.numpy"), {"card": "é" * 17_000_000}
    library.save_file({"w": peer("numpy").ones(2, "float32")}, IN, metadata)
    shell.output(f"convert {FILES} --to f16")
    assert library.load_file(OUT)["w"].tolist() == [1, 1]


@pytest.mark.usefixtures("small_chunks")
def test_random_bits_follow_the_index_in_each_tensor(shell, capsys):
    values = array.array("f", [1.5] * 200)
    save({"a": floats(*values[:70]), "b": floats(*values)})
    flags = "--to int8 --rounding stochastic --seed 3"
    shell.output(f"convert {FILES} {flags}")
    whole = bytes(buffers.convert(values, float32, int8, rounding="stochastic", random=3))
    assert [data for _, _, data in load().values()] == [whole[:70], whole]
    assert shell.facts(f"loss {IN} {flags}")["total_loss"]["int8"]["max_error"] == 0.5


@pytest.mark.parametrize("report", ["", "--report"])
@pytest.mark.usefixtures("small_chunks")
def test_what_would_lose_values_is_refused_unless_a_flag_allows_it(shell, capsys, report):
    save(
        {
            "large": floats(*[1] * 99, 500),
            "tiny": floats(*[1] * CHUNK, *[1e-5] * (CHUNK + 1), *[0] * 200),
            "half": floats(1, 1e-5),
            "zeros": floats(0, 0),
        }
    )
    before, line = IN.read_bytes(), f"convert {IN} {IN} --to e4m3fn {report}"
    for flags, cause, way_out in [
        ("", "in 'large', element 99 is 500.0, which does not fit", "--overflow"),
        ("--allow-zeros --overflow error", "in 'large', element 99 is 500.0", "--overflow"),
        ("--overflow saturate", "'tiny' mostly turns to zero: 65 of 129", "--allow-zeros"),
        ("--keep large", "'tiny' mostly turns to zero", "--keep"),
        (f"{ANYHOW} --keep larg", "--keep 'larg' matches no tensor's whole name", "'*larg*'"),
        (f"{ANYHOW} --keep large --keep '*.bias'", "--keep '*.bias' matches no", ""),
    ]:
        refusal = shell.refusal(f"{line} {flags}")
        assert cause in refusal
        assert way_out in refusal
        assert (list(Path().iterdir()), IN.read_bytes()) == ([IN], before)
    assert outputs(capsys, f"{line} {ANYHOW}").err.splitlines() == [
        "typeir: warning: 'large' overflows: 1 of 100 values does not fit float8_e4m3fn "
        "(-448.0 to 448.0)",
        "typeir: warning: 'tiny' mostly turns to zero: 65 of 129 non-zero values",
    ]
    assert load(IN)["large"][2][-1] == 0x7F


def test_standard_output_gets_nothing_of_a_refused_checkpoint(tmp_path, capfdbinary):
    save({"fine": floats(1), "large": floats(1e5)}, tmp_path / IN)
    assert main(["convert", str(tmp_path / IN), "-", "--to=f16"]) == 1
    assert capfdbinary.readouterr().out == b""


def test_the_table_has_the_worst_first(shell, capsys):
    save({"fine": floats(3, 4), "rough": floats(2.5), "gone": floats(0.25), "big": floats(1e6)})
    table = shell.output(f"loss {IN} --to int8 --to f16").splitlines()
    assert [" ".join(line.split()) for line in table] == [
        "relative RMS error int8 float16",
        "big 100%, 1 out of range inf, 1 out of range",
        "gone 100%, 100% zeroed exact",
        "rough 20% exact",
        "fine exact exact",
        "all of these 100%, 1 out of range inf, 1 out of range",
    ]
    alone = shell.output(f"loss {IN} --to int8")
    assert outputs(capsys, f"convert {FILES} --to int8 --report {ANYHOW}").out.startswith(alone)
    assert "no tensor holds float16" in outputs(capsys, f"loss {IN} --to int8 --from f16").err


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("name", ["mxfp4", "nvfp4", "q4_0", "mxint8"])
def test_a_block_format_loses_as_on_the_whole_tensor(shell, capsys, name):
    values = array.array("f", [math.sin(index) * index for index in range(3 * CHUNK + 32)])
    save({"w": ("F32", [7, 32], bytes(values)), "bias": floats(1, 2)})
    results = quant.dequantize(quant.quantize(values, Tensor(getattr(quant, name), (7, 32))))
    errors = [abs(x - y) for x, y in zip(values, results, strict=True)]
    out, err = outputs(capsys, f"loss {IN} --to {name} --json")
    weight, bias = (each["loss"][name] for each in json.loads(out)["losses"])
    assert weight["relative_rms"] == pytest.approx(math.hypot(*errors) / math.hypot(*values))
    assert (weight["max_error"], weight["zeroed"]) == (max(errors), results.count(0) - 1)
    assert set(weight) == {field.name for field in attrs.fields(buffers.Loss)}
    assert bias is None
    assert f"{name} leaves out 1 tensor whose last axis is no multiple" in err


def test_show(shell):
    save({"w": ("BF16", [30, 20], bytes(1200)), "step": ("I64", [], bytes(8))})
    assert shell.output(f"show {IN}").splitlines() == [
        "w     Tensor[BFloat16,(30,20)]  1,200 bytes",
        "step  Tensor[Int64,()]              8 bytes",
        "",
        "2 tensors, 601 elements, 1,208 bytes",
    ]
    IN.rename("blob")
    assert shell.facts("show ./blob")["tensors"][1] == {
        "name": "step",
        "type": "Tensor[Int64,()]",
        "size": 8,
    }


@pytest.mark.parametrize(
    "line", [f"show {IN}", f"loss {IN} --to i8", f"convert {FILES} --to i8 --report {ANYHOW}"]
)
def test_a_name_stays_text(shell, capsys, line):
    name = "a\x1b[2J\nb\u202e"
    save({name: floats(0.25), "x" * 50_000: floats(1), **{f"w{n}": floats(1) for n in range(20)}})
    printed = "".join(outputs(capsys, line))
    assert r"a\x1b[2J\nb\u202e" in printed
    assert printed.replace("\n", "").isprintable()
    assert len(printed) < 60_000
    assert not OUT.exists() or name in load()


WHOLE = content({"a": fields()}, bytes(8))
BROKEN = [
    *((WHOLE[:size], "truncated") for size in (0, 5, 8, 30, -8, -1)),
    (WHOLE + b"\0", "goes on past its last tensor"),
    (content({"a": fields(), "b": fields(offsets=(4, 12))}, bytes(12)), "'a' and 'b' overlap"),
    (content({"a": fields(), "b": fields()}, bytes(16)), "'a' and 'b' overlap"),
    (content({"a": fields(offsets=(4, 12))}, bytes(12)), "a gap before 'a'"),
    (content({"a": fields(offsets=(8, 0))}, bytes(8)), "takes 8 bytes"),
    (content({"a": fields(shape=[2**62] * 64)}, bytes(8)), "has the offsets 0 to 8"),
    (content({"a": fields(shape=[1] * 65)}, bytes(8)), "the rank is past the limit"),
    (content({"a": fields("F128")}, bytes(8)), "unknown dtype 'F128'"),
    *(
        (content({"a": bad}, bytes(8)), "'a' must have a dtype, a shape and two data_offsets")
        for bad in (None, {}, fields(shape=[-2]), fields(shape=[2.0]), fields(offsets=(False, 8)))
    ),
    (content({"__metadata__": {"step": 1}}), "must map text to text"),
    (content(b'{"a":{},"a":{}}'), "has 'a' twice"),
    (content(b"[]"), "must be a JSON object"),
    *((content(bad), "not JSON") for bad in (b"", b'{"\xff":1}', b"[" * 100_000)),
    (b"\xff" * 20, "past the limit of 100,000,000 bytes"),
    (b"version https://git-lfs.github.com/spec/v1\n", "it is a Git LFS pointer"),
]


@pytest.mark.parametrize(("broken", "message"), BROKEN, ids=[message for _, message in BROKEN])
def test_a_broken_file_gets_one_error(shell, broken, message):
    IN.write_bytes(broken)
    OUT.write_bytes(b"old")
    for line in (f"convert {FILES} --to bf16", f"loss {IN} --to bf16", f"show {IN}"):
        assert message in shell.refusal(line)
    assert (sorted(Path().iterdir()), OUT.read_bytes()) == ([IN, OUT], b"old")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"convert {FILES} --to tf32", "safetensors has no"),
        (f"convert {FILES} --to bf16 --to-packed", "are for raw files"),
        (f"convert {IN} out --from f32 --to bf16", "end OUT in .safetensors"),
        (f"loss {IN} --to mxfp4 --rounding up", "rounding must be"),
        (f"loss {IN} --to Float", "must be a concrete number type"),
        ("show absent.safetensors", "cannot read 'absent.safetensors'"),
    ],
)
def test_refusals(shell, line, message):
    IN.write_bytes(WHOLE)
    assert message in shell.refusal(line)


@pytest.mark.parametrize("flags", ["", "--from f32 --report"])
def test_a_raw_file_is_no_checkpoint(shell, capsys, flags):
    Path("raw").write_bytes(bytes(8))
    with pytest.raises(SystemExit, match="2"):
        main(f"convert raw out --to f16 {flags}".split())
    assert "a raw file needs --from" in capsys.readouterr().err


def test_a_pipe_is_refused(shell):
    reader, writer = os.pipe()
    os.write(writer, WHOLE)
    assert "must be a file, not a pipe" in shell.refusal(f"loss /dev/fd/{reader} --to bf16")
    os.close(reader)
    os.close(writer)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("line", [f"convert {FILES} --to f16", f"loss {IN} --to f16"])
def test_progress_on_a_terminal(shell, capsys, monkeypatch, line):
    save({"a": floats(*[1] * 2 * CHUNK), "b": floats(*[1] * 2 * CHUNK)})
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = outputs(capsys, line).err
    assert " 75%" in shown
    assert shown.endswith(" \r")


@pytest.mark.installs
def test_a_real_model(shell, capsys):
    torch, library = peer("torch"), peer("safetensors.torch")
    download = peer("huggingface_hub").hf_hub_download
    IN.symlink_to(download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors"))
    capsys.readouterr()
    shell.output(f"convert {FILES} --to bf16")
    given, results = library.load_file(IN), library.load_file(OUT)
    assert results.keys() == given.keys()
    for name, x in given.items():
        right = x.bfloat16() if x.is_floating_point() else x
        assert results[name].dtype == right.dtype
        assert torch.equal(results[name].view(torch.uint8), right.view(torch.uint8)), name

    zeroed = {
        name
        for name, x in given.items()
        if x.is_floating_point()
        and x.to(torch.float8_e4m3fn).float().count_nonzero() < x.count_nonzero() / 2
    }
    assert "encoder.layer.5.attention.self.key.bias" in zeroed
    assert "mostly turns to zero" in shell.refusal(f"convert {FILES} --to e4m3fn")
    warnings = outputs(capsys, f"convert {FILES} --to e4m3fn --allow-zeros").err.splitlines()
    assert {line.split("'")[1] for line in warnings} == zeroed
    assert all("mostly turns to zero" in line for line in warnings)
