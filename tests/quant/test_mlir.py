"""`!quant.uniform`. The texts were given to mlir-opt 21, and `printed` is what it wrote back."""

import shutil
import subprocess

import pytest

import typeir as ti
from typeir import Tensor, UnsupportedTypeError, int4, int8
from typeir.dialects import mlir
from typeir.kernel import Opaque
from typeir.quant import Affine, mxfp4

CASES = [
    (Affine(int8, scale=0.1, zero_point=3), "i8:f32, 0.1:3", "i8:f32, 1.000000e-01:3"),
    (Affine(ti.uint8, ti.bfloat16, scale=1e-5), "u8:bf16, 1.0e-05", "u8:bf16, 1.000000e-05"),
    (
        Affine(ti.Int(3), scale=0.10000000149011612),
        "i3:f32, 0.10000000149011612",
        "i3:f32, 0.10000000149011612",
    ),
    (
        Affine(ti.int32, scale=2.0**40 + 1, zero_point=-1),
        "i32:f32, 1099511627777.0:-1",
        "i32:f32, 0x4270000000001000:-1",
    ),
    (
        Affine(int8, scale=[0.1, 0.2], zero_point=[0, 1], axis=0, range=(-127, 127)),
        "i8<-127:127>:f32:0, {0.1,0.2:1}",
        "i8<-127:127>:f32:0, {1.000000e-01,2.000000e-01:1}",
    ),
    (
        Affine(int4, scale=[[1, 2], [3, 4]], zero_point=[[0, 0], [0, 1]], axis=1, block=2),
        "i4:f32:{0:1, 1:2}, {{1.0, 2.0}, {3.0, 4.0:1}}",
        "i4:f32:{0:1, 1:2}, {{1.000000e+00, 2.000000e+00}, {3.000000e+00, 4.000000e+00:1}}",
    ),
]


def uniform(body):
    return f"!quant.uniform<{body}>"


@pytest.mark.parametrize(("t", "text", "printed"), CASES, ids=[case[1] for case in CASES])
def test_both_ways(t, text, printed):
    assert mlir.spell(t) == uniform(text)
    for body in (text, printed, f" {text.upper().replace(':', ' : ')}\n"):
        assert mlir.read(uniform(body)) is mlir.read(uniform(body), opaque=True) is t
    assert mlir.read(f"tensor<2x?x{uniform(text)}>") is Tensor(t, (2, None))


@pytest.mark.exhaustive
def test_what_was_recorded_is_what_mlir_prints():
    program = shutil.which("mlir-opt") or pytest.skip("mlir-opt is not installed")
    for _, text, printed in CASES:
        source = f"func.func private @f({uniform(text)})"
        assert uniform(printed) in subprocess.check_output(program, input=source, text=True)


def test_no_memref_holds_one():
    with pytest.raises(UnsupportedTypeError):
        mlir.spell(ti.Ref(CASES[0][0], (2,)))


def test_other_ways_to_write_one():
    assert mlir.read(uniform("ui8<0:255>:f32, 1.:0")) is Affine(ti.uint8, scale=1)
    last = Tensor(Affine(int8, scale=[1], axis=-1), (2, 1))
    assert mlir.spell(last) == f"tensor<2x1x{uniform('i8:f32:1, {1.0}')}>"


@pytest.mark.parametrize(
    ("t", "cause"),
    [
        (Affine(int8), "scales must be known"),
        (Affine(ti.float8_e4m3fn, scale=1), "must be an integer"),
        (Affine(int8, ti.float16, scale=1e6), "within the range of Float16"),
        (Affine(int8, scale=[1], axis=-1), "negative axis"),
        (mxfp4, "mxfp4"),
    ],
    ids=str,
)
def test_what_mlir_lacks(t, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        mlir.spell(Tensor(t))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (uniform("i8:f32:{0:2, 1:2}, {{1.0}}"), "along one axis"),
        (uniform("i8:f32:{1:2}, {{1.0}}"), "along one axis"),
        (uniform("i8:f32:{0:1, 2:2}, {{1.0}}"), "a block size"),
        (uniform("i8:f32, 1.0:300"), "zero point must be from -128 to 127"),
        (uniform("i8:f32, -1.0"), "must be above 0"),
        (uniform("i8:f32, 1"), "expected scales"),
        (uniform("i8:f32, 1.0 2.0"), "expected scales"),
        (uniform("i8:f32, {1.0}"), "in braces"),
        (uniform("i8:f32:0, " + "{" * 99 + "}" * 99), "past the limit"),
        (uniform("i8:i8, 1.0"), "must be a float"),
        (uniform("f8E4M3FN:f32, 1.0"), "expected an integer"),
        (f"tensor<3x{uniform('i8:f32:0, {1.0}')}>", "needs 3 scales"),
        (f"tensor<1x3x{uniform('i8:f32:{0:1, 1:2}, {{1.0, 2.0}}')}>", "multiple of the block"),
        (f"tensor<*x{uniform('i8:f32:{0:2}, {1.0, 2.0}')}>", "needs a known rank"),
    ],
)
def test_what_is_only_carried(text, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        mlir.read(text)
    assert mlir.read(text, opaque=True) is Opaque("mlir", text)


@pytest.mark.parametrize(
    ("scale", "axis", "shape"),
    [([[1, 2]], 1, (1, 3)), ([[1], [2]], -2, (2 * ti.Dim("N") + 1, 1)), ([1, 2], 0, None)],
)
def test_a_tensor_is_made_of_whole_blocks(scale, axis, shape):
    """As `verifySubChannelQuantization` has it, in MLIR's QuantOps.cpp."""
    t = Tensor(Affine(int8, scale=scale, axis=axis, block=2), shape)
    with pytest.raises(UnsupportedTypeError, match=r"multiple of the block, 2|known rank"):
        mlir.spell(ti.Function([t], int8))


@pytest.mark.parametrize(
    ("blocks", "scales", "axis"),
    [("1:2,0:1", "{{1.0, 2.0}}", 1), ("0:1, 2:1, 1:2", "{{{1.0}}}", 1)],
)
def test_blocks_in_another_order_are_written_back_in_it(blocks, scales, axis):
    text = uniform(f"i8:f32:{{{blocks}}}, {scales}")
    assert (mlir.read(text).axis, mlir.read(text).block) == (axis, 2)
    assert mlir.spell(mlir.read(text, opaque=True)) == text
