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
