"""`show`, `loss` and `convert` on a folder of shards."""

import json
import os
import struct
from pathlib import Path

import pytest
from pytest import importorskip as peer  # noqa: PT013

from tests.checkpoints.test_safetensors import floats, load, outputs, save
from typeir.cli import main

INDEX = Path("m/model.safetensors.index.json")
ONE, TWO = (f"model-0000{n}-of-00002.safetensors" for n in (1, 2))
HOMES = {"a": ONE, "b": TWO, "ids": TWO}
IDS = ("I64", [1], bytes(8))


def write_index(**fields):
    metadata = {"total_parameters": 4, "total_size": 20}
    INDEX.write_text(json.dumps({"metadata": metadata, "weight_map": HOMES} | fields))


@pytest.fixture(autouse=True)
def _model(shell):
    Path("m/pooling").mkdir(parents=True)
    save({"a": floats(1, 2)}, Path("m", ONE))
    save({"b": floats(500), "ids": IDS}, Path("m", TWO))
    write_index()
    Path("m/config.json").write_text('{"dtype": "float32", "layers": 2}')
    Path("m/pooling/weights.bin").write_text("needed")


def files(folder="."):
    paths = Path(folder).rglob("*")
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in paths}


@pytest.mark.parametrize("path", ["m", "m/", INDEX])
def test_show_and_loss(shell, path):
    assert shell.output(f"show {path}").endswith("3 tensors, 4 elements, 20 bytes\n")
    total = shell.facts(f"loss {path} --to e4m3fn")["total_loss"]["float8_e4m3fn"]
    assert (total["count"], total["overflowed"]) == (3, 1)


def test_a_folder_does_not_hide_a_type(shell):
    Path("m").rename("bf16")
    assert shell.facts("show bf16")["type"] == "BFloat16"
    assert shell.facts("show ./bf16")["elements"] == 4


@pytest.mark.parametrize(
    ("line", "folder"),
    [("m out", "out"), (f"{INDEX} out/", "out"), ("m m", "m"), (f"{INDEX} {INDEX}", "m")],
)
def test_convert_writes_a_whole_model_with_a_true_index(shell, line, folder):
    """fms-hf-tuning#614."""
    names = files("m").keys()
    for _ in range(2):
        assert shell.facts(f"convert {line} --to f16")["converted"] == 2
    assert files(folder).keys() == names
    assert load(Path(folder, ONE)) == {"a": ("F16", [2], struct.pack("<2e", 1, 2))}
    assert load(Path(folder, TWO)) == {"b": ("F16", [1], struct.pack("<e", 500)), "ids": IDS}
    assert json.loads(Path(folder, INDEX.name).read_text()) == {
        "metadata": {"total_parameters": 4, "total_size": 14},
        "weight_map": HOMES,
    }
    assert Path(folder, "config.json").read_text() == '{"dtype": "float16", "layers": 2}'
    assert Path(folder, "pooling/weights.bin").read_text() == "needed"


@pytest.mark.parametrize("source", [f"m/{ONE}", "original.safetensors"])
def test_a_shard_that_is_written_alone_leaves_its_index_true(shell, source):
    save({"a": floats(1, 2)}, Path("original.safetensors"))
    shell.output(f"convert {source} m/{ONE} --to f16")
    assert json.loads(INDEX.read_text()) == {
        "metadata": {"total_parameters": 4, "total_size": 2 * 2 + 4 + 8},
        "weight_map": HOMES,
    }


def test_the_index_stays_unless_one_of_its_shards_is_written(shell):
    before = INDEX.read_bytes()
    shell.output(f"convert m/{ONE} m/small.safetensors --to f16")
    shell.output(f"convert m/{ONE} {ONE} --to f16")
    shell.refusal(f"convert m/{TWO} m/{TWO} --to e4m3fn")
    shell.output(f"convert m/{ONE} m/{ONE} --to f32")
    assert INDEX.read_bytes() == before


def test_a_shard_does_not_change_the_index_of_the_model_that_a_link_leads_to(shell):
    before = files("m")
    Path("small").mkdir()
    for name in (INDEX.name, TWO):
        Path("small", name).symlink_to(f"../m/{name}")
    shell.output(f"convert m/{ONE} small/{ONE} --to f16")
    assert files("m") == before
    assert json.loads(Path("small", INDEX.name).read_text())["metadata"]["total_size"] == 16


def test_a_shard_that_is_written_through_a_link_keeps_its_model_whole(shell):
    Path("link.safetensors").symlink_to(f"m/{ONE}")
    assert "would lose 'a'" in shell.refusal(f"convert m/{TWO} link.safetensors --to f16")
    shell.output("convert link.safetensors link.safetensors --to f16")
    assert json.loads(INDEX.read_text())["metadata"]["total_size"] == 2 * 2 + 4 + 8


def test_a_broken_shard_may_be_replaced(shell):
    Path("m", ONE).rename("original.safetensors")
    Path("m", ONE).write_bytes(Path("original.safetensors").read_bytes()[:-1])
    shell.output(f"convert original.safetensors m/{ONE} --to f16")


def test_a_note_says_when_the_index_cannot_be_made_true(capsys):
    before = INDEX.read_bytes()
    Path("m", TWO).unlink()
    note = outputs(capsys, f"convert m/{ONE} m/{ONE} --to f16").err
    assert f"total_size in '{INDEX}' is not updated: cannot read 'm/{TWO}'" in note
    assert INDEX.read_bytes() == before


def test_the_config_stays_if_the_floats_are_of_several_types(shell):
    shell.output("convert m out --to f16 --keep b")
    assert files("out")["config.json"] == files("m")["config.json"]


def test_hidden_files_and_other_weights_are_not_copied(capsys):
    names = files("m").keys()
    for name in (".gitattributes", "pytorch_model.bin"):
        Path("m", name).touch()
    for _ in range(2):
        assert "copied: pytorch_model.bin" in outputs(capsys, "convert m m/small --to f16").err
    assert files("m/small").keys() == names


def test_in_place_keeps_the_mode_and_what_a_link_led_to(shell):
    Path("m", ONE).rename("blob")
    Path("m", ONE).symlink_to("../blob")
    Path("m", TWO).chmod(0o640)
    shell.output("convert m m --to f16")
    assert load(Path("blob")) == {"a": floats(1, 2)}
    assert Path("m", TWO).stat().st_mode & 0o777 == 0o640


def test_a_folder_with_one_file_needs_no_index(shell):
    INDEX.unlink()
    assert "and no index; name one file" in shell.refusal("show m")
    Path("m", TWO).unlink()
    shell.output("convert m out --to f16")
    assert files("out").keys() == files("m").keys()


def test_codes_and_their_scale_may_be_in_different_shards(shell):
    save({"w": ("F8_E4M3", [1], b"\x7e")}, Path("m", ONE))
    save({"w_scale_inv": floats(1.2e-4)}, Path("m", TWO))
    write_index(weight_map={"w": ONE, "w_scale_inv": TWO})
    for line in ("m out", f"m/{ONE} one", f"m/{TWO} two"):
        assert shell.facts(f"convert {line} --to bf16")["converted"] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("m out --to e4m3fn", "in 'b', element 0 is 500.0"),
        ("m m --to e4m3fn", "in 'b', element 0 is 500.0"),
        (f"m/{ONE} m/{TWO} --to f16", f"is a shard of '{INDEX}', which would lose 'b'"),
        ("m out --to f16 --keep c", "matches no tensor"),
        ("m out.safetensors --to f16", "OUT must be one too"),
        ("m - --to f16", "OUT must be one too"),
        ("m m/config.json --to f16", "OUT must be one too"),
        ("m m/pooling --to f16", "it holds 'weights.bin', which IN lacks"),
        ("m absent/out --to f16", "cannot write 'absent/out': No such file"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(shell, line, cause):
    before = files()
    assert cause in shell.refusal(f"convert {line}")
    assert files() == before


def test_an_interrupt_among_the_last_renames_leaves_no_mixture(shell, monkeypatch):
    def replace(*paths, replace=os.replace):
        replace(*paths)
        raise KeyboardInterrupt

    shell.output("convert m out --to f16")
    monkeypatch.setattr(os, "replace", replace)
    assert main(["convert", "m", "m", "--to=f16"]) == 130
    assert files("m") == files("out")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: Path("m", TWO).unlink(), f"cannot read 'm/{TWO}': No such file"),
        (lambda: INDEX.write_text("{"), "it is not JSON"),
        (lambda: INDEX.write_text("[]"), "needs a weight_map"),
        (lambda: write_index(metadata=3), "needs a weight_map"),
        (lambda: write_index(weight_map={"a": f"../m/{ONE}"}), "files beside it"),
        (lambda: write_index(weight_map={"a": TWO}), f"puts 'a' in '{TWO}', which does not"),
        (lambda: save({"a": floats(1), "b": floats(1)}, Path("m", ONE)), "'b' is in 2 of"),
        (lambda: Path("m/model.safetensors.index.fp16.json").touch(), "name one file"),
    ],
)
def test_a_broken_folder_gets_one_error(shell, damage, cause):
    damage()
    for line in ("show m", "loss m --to f16", "convert m out --to f16"):
        assert cause in shell.refusal(line)
    assert not Path("out").exists()


@pytest.mark.large
def test_transformers_loads_what_was_converted(shell, capsys):
    torch, transformers = peer("torch"), peer("transformers")
    config = transformers.GPT2Config(n_layer=2, n_embd=16, n_head=2, vocab_size=64, n_positions=8)
    model = transformers.GPT2Model(config)
    model.save_pretrained("gpt", max_shard_size="10KB")
    capsys.readouterr()
    shell.output("convert gpt small --to bf16")
    assert len(list(Path("small").glob("*.safetensors"))) > 1
    loaded = transformers.AutoModel.from_pretrained("small").state_dict()
    torch.testing.assert_close(loaded, model.bfloat16().state_dict(), rtol=0, atol=0)
