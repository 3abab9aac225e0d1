import pytest

from tests.dialects.test_dialect import FLOAT16


def test_a_float(shell):
    assert shell.facts("show fp16") == {
        "type": "Float16",
        "id": 42,
        "id_name": "FLOAT16",
        "size": 2,
        "packed_size": 2,
        "min": -65504,
        "max": 65504,
        "eps": 2**-10,
        "smallest_normal": 2**-14,
        "smallest_subnormal": 2**-24,
        "dialects": FLOAT16 | {"dlpack": [2, 16, 1]},
    }


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Tensor[i4,(3,3)]", "size   9 bytes, or 5 packed"),
        ("Tensor[i4,(3,3)]", "range  -8 to 7"),
        ("Tensor[u8,(N,3)]", "size   3*N bytes"),
        ("Tensor[u8,(N,3)]", "mlir  tensor<?x3xui8>"),
        ("f32", "tflite       0"),
        ("Int", "size  not known"),
        ("complex32", "range               -65504.0 to 65504.0"),
    ],
)
def test_lines(shell, text, line):
    assert line in shell.output(f"show '{text}'").splitlines()


def test_a_typo_is_one_line(shell):
    assert "line 2, column 2: expected" in shell.refusal("show 'Tuple[\n \x1b]'")


def test_a_dialect_without_the_type_is_null_or_left_out(shell):
    assert shell.facts("show f64")["dialects"]["metal"] is None
    assert "metal" not in shell.output("show f64")
    assert shell.output("show Never").endswith("not known\n")


@pytest.mark.parametrize(("name", "spelling"), FLOAT16.items())
def test_each_dialect_reads_what_is_shown(shell, name, spelling):
    assert shell.output(f"show --dialect {name} '{spelling}'") == shell.output("show f16")


@pytest.mark.parametrize("text", ["2,32,4", " [2, 32, 4] ", "2 32 4"])
def test_a_triple_as_people_type_it(shell, text):
    assert shell.facts(f"show --dialect ' DLPack' '{text}'")["type"] == "Vector[Float32,4]"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--dialect onxx 1", "did you mean onnx?"),
        ("--dialect '' 1", "use c, cuda"),
        ("--dialect onnx 99", "cannot read 99 as a type of onnx"),
        ("--dialect onnx f16", "its spellings are like 1"),
        ("--dialect mlir 'tensor<\n\x1b'", "at character 9"),
    ],
)
def test_a_bad_dialect_or_spelling(shell, line, cause):
    assert cause in shell.refusal(f"show {line}")


def test_a_struct_is_drawn_once_for_the_dialects_that_agree(shell):
    line = "show 'Struct[(a: i8, b: Vector[u8,3])]'"
    assert shell.output(line).split("\n\n")[1:] == [
        "c: no type for Vector[UInt8,3]",
        "cuda: 4 bytes, aligned to 1\n"
        "  offset   bytes\n"
        "       0       1  #     a: Int8\n"
        "       1       3   ###  b: Vector[UInt8,3]",
        "metal, opencl: 8 bytes, aligned to 4\n"
        "  offset   bytes\n"
        "       0       1  #         a: Int8\n"
        "       1       3   ...      padding\n"
        "       4       4      ####  b: Vector[UInt8,3]\n",
    ]
    layouts = shell.facts(line)["layouts"]
    assert layouts["c"] is None
    assert layouts["opencl"] == {"size": 8, "alignment": 4, "offsets": {"a": 0, "b": 4}}


def test_a_large_struct_is_drawn_to_scale(shell):
    lines = shell.output("show 'Struct[(a: Tensor[f32,(1000000)], b: i8)]'").splitlines()
    assert lines[-1].split() == ["4000001", "3", ".", "padding"]
    assert max(map(len, lines)) < 90


def test_mlir_that_typeir_only_carries(shell):
    assert shell.facts("show --dialect mlir f80")["type"] == "kernel.Opaque[mlir,f80]"
    assert shell.facts("show --dialect mlir si8")["type"] == "Int8"
