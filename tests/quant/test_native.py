"""The C quantizes as the Python does with each instruction set, and stays inside its buffers."""

import array
import contextlib
import math
import platform
import random
import struct

import pytest

import typeir as ti
from tests.buffers.kernels import kernel_for, native
from tests.buffers.test_float_environment import SETTINGS, mxcsr_with
from typeir import Tensor, float32, int8, quant
from typeir._formats.rounding import Rounding
from typeir._types.quantized import scales_shape
from typeir.buffers import TensorView, _reference, convert
from typeir.buffers._storage import encoding_of
from typeir.quant import (
    Affine,
    Blocked,
    Quantized,
    _codecs as codecs,
    _reference as scaling,
    dequantize,
    quantize,
)
from typeir.quant._systems import Blocks, Coding, Formula, Grid, Recipe

SPECIALS = [0.0, -0.0, math.inf, -math.inf, math.nan, -math.nan, 1e-45, 2**-127, 3.4e38, -3e9]
BLOCKED = [t for t in vars(quant).values() if isinstance(t, Blocked)]


@contextlib.contextmanager
def backend(name):
    """Make the codecs use the Python backend, or the C with one instruction set."""
    module, how = (_reference, {}) if name == "python" else (native, {"instruction_set": name})

    def kernel(source, target, overflow="default"):
        encodings = encoding_of(source), encoding_of(target)
        return module.Kernel(*encodings, Rounding(0), overflow == "saturate", (1, 1), **how)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(codecs, "_kernel", kernel)
        patch.setattr(codecs, "_scaler", lambda: native if how else scaling)
        yield


def check_all_agree(source, to, to_type=float32, **how):
    results = {}
    for name in ("python", *native.instruction_sets()):
        with backend(name):
            q = quantize(source, to, **how)
            assert Quantized.frombytes(q.tobytes(), q.type) == q
            results[name] = q, q.tobytes(), bytes(dequantize(q, to_type))
    assert [name for name in results if results[name] != results["python"]] == [], (to, how)


def awkward_blocks(rng, count):
    """Blocks of every size of value, with many ties, and some with a special value."""
    values = []
    for index in range(count):
        unit = 2.0 ** rng.choice([rng.randint(-149, 120), rng.randint(-135, -125), 0])
        grain = rng.choice([1, 4, 2**17])
        block = [unit * rng.randint(-127 * grain, 127 * grain) / grain for _ in range(32)]
        if index % 3 == 0:
            block[rng.randrange(32)] = rng.choice([*SPECIALS, -max(block), 128 * unit, 192 * unit])
        values += block
    return array.array("f", [*values, *[-0.0] * 32, *[0, 2**-127] * 16, *[3.4e38] * 32])


@pytest.mark.parametrize("t", BLOCKED, ids=str)
def test_block_formats(t):
    is_mx = t.name.startswith("mx")
    for seed, how in enumerate(["floor", "ceil", "rceil", "even"] if is_mx else [None] * 3):
        values = awkward_blocks(random.Random(seed), 66 + seed)
        if seed % 2 and not is_mx:  # The largest value sets the scale of the whole tensor.
            values = array.array("f", [x if abs(x) < 200 else 1 for x in values])
        check_all_agree(values, Tensor(t, (len(values),)), scaling=how)


def affine_case(rng, storage, shape, axis=None, block=None):
    sizes = scales_shape(Affine(storage, axis=axis, block=block), shape)

    def table(draw, sizes):
        return [table(draw, sizes[1:]) for _ in range(sizes[0])] if sizes else draw()

    low, high = (0, 0) if isinstance(storage, ti.Float) else (storage.min, storage.max)
    scale = table(lambda: rng.choice([0.1, 3, -7, 1e-40, 1, 1, -0.0, 0]), sizes)
    point = table(lambda: rng.randint(low, high), rng.choice([(), sizes]))
    values = [
        rng.choice(SPECIALS)
        if i % 16 == 0
        else rng.randint(-600, 600) / 2 * rng.choice([0.1, 3, 1])
        for i in range(math.prod(shape))
    ]
    t = Affine(storage, scale=scale, zero_point=point, axis=axis, block=block)
    return array.array("f", values), Tensor(t, shape)


@pytest.mark.parametrize("rules", ["onnx", "tflite", "xnnpack", "torch"])
@pytest.mark.parametrize("storage", ["i8", "u8", "i4", "Int[11]", "u16", "i32"])
def test_each_formula(rules, storage):
    for axis in (None, 0, 1):
        case = affine_case(random.Random(storage), ti.parse(storage), (23, 48), axis)
        check_all_agree(*case, rules=rules)


@pytest.mark.parametrize("rules", ["onnx", "xnnpack", "torch"])
@pytest.mark.parametrize("storage", ["i8", "u8", "i4", "u2"])
def test_the_loops_for_bytes_and_the_chunks_that_they_leave(rules, storage):
    """Only the last of three chunks has a value that the hand-written loops refuse."""
    rng, storage = random.Random(rules + storage), ti.parse(storage)
    for axis, special in [(None, math.nan), (0, 3e9), (1, -math.inf)]:
        _, to = affine_case(rng, storage, (48, 64), axis)
        t, values = to.element, [rng.randint(-600, 600) / 2 for _ in range(48 * 64)]
        values[5], values[6], values[-9] = 1e6, -3000, special
        count = () if axis is None else (to.shape[axis],)
        scale = [rng.choice([0.1, 3, 1]) for _ in range(*count)] if count else 1
        for limits in (None, (storage.min + 1, storage.max)) if storage.min else (None,):
            point = t.zero_point if limits is None else 0
            element = Affine(storage, scale=scale, zero_point=point, axis=axis, range=limits)
            check_all_agree(array.array("f", values), Tensor(element, to.shape), rules=rules)


@pytest.mark.parametrize("storage", ["i8", "i32", "e4m3fn", "float4_e2m1fn", "float8_e8m0fnu"])
@pytest.mark.parametrize(
    ("shape", "axis", "block"),
    [
        ((2, 1100), 0, None),
        ((2, 1100), -1, None),
        ((9, 40, 3), 1, None),
        ((5, 16, 48), 1, None),
        ((35, 64), 1, 32),
        ((35, 32), 1, 16),
        ((16, 70), 1, 32),
        ((3, 70, 7), 1, 4),
        ((5, 3), 0, 2**62),
    ],
)
def test_each_arrangement_of_scales(shape, axis, block, storage):
    storage = ti.parse(storage)
    values, to = affine_case(random.Random(0), storage, shape, axis, block)
    check_all_agree(values, to, rules="onnx")
    if storage is int8:
        check_all_agree(values, Tensor(Affine(int8, axis=axis, block=block), shape), rules="onnx")


@pytest.mark.parametrize("t", [ti.float16, ti.bfloat16], ids=str)
def test_sources_and_results_of_16_bits(t):
    values = convert(awkward_blocks(random.Random(0), 40), float32, t)
    source = TensorView(values, Tensor(t, (len(values),)))
    check_all_agree(source, Tensor(quant.nvfp4, (len(values),)), t)
    narrow = Affine(ti.float8_e5m2, range=(-2, 4))
    check_all_agree(source, Tensor(narrow, (len(values),)), t, rules="onnx")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it sets MXCSR")
@pytest.mark.parametrize("name", ["python", native.instruction_sets()[0]])
def test_no_setting_of_the_processor_changes_a_result(name):
    values = awkward_blocks(random.Random(1), 3)
    elements = {quant.mxint8: None, quant.nvfp4: None, quant.q4_0: None, Affine(int8): "torch"}

    def results():
        qs = [quantize(values, Tensor(t, (192,)), rules=r) for t, r in elements.items()]
        return [(q, bytes(dequantize(q))) for q in qs]

    with backend(name):
        right = results()
        for bits in SETTINGS.values():
            with mxcsr_with(bits):
                assert results() == right


def test_buffers_need_no_alignment():
    values = awkward_blocks(random.Random(2), 64)
    q = quantize(values, Tensor(quant.q8_0, (len(values),)))
    shifted = memoryview(bytearray(b"\0" + bytes(values)))[1:]
    assert quantize(shifted, q.type) == q
    assert dequantize(q, out=shifted) == bytes(dequantize(q))


READER, WRITER = kernel_for("float32", "float32"), kernel_for("float32", "int8")
CODING, ONE = Coding(Formula.QUOTIENT_EVEN, -128, 127), struct.pack("f", 1)
AFFINE = [READER, bytes(128), Grid(32, 32, 1), ONE, bytes(4), CODING, WRITER, bytearray(32)]
BLOCKS = [READER, bytes(128), Blocks(Recipe.Q8_0, 32, 127, 0), bytearray(4), *AFFINE[5:]]
STREAM = [bytearray(18), bytes(32), bytes(2), 4, True]


@pytest.mark.parametrize(
    ("name", "arguments", "index", "wrong"),
    [
        *(
            ("quantize_affine", AFFINE, index, wrong)
            for index, choices in enumerate(
                [
                    [None, WRITER, kernel_for("float32", "float32", parts=(1, 2))],
                    [bytes(124), bytes(129)],
                    [Grid(0, 1, 1), Grid(1, -1, 1), Grid(1, 1, 2)],
                    [b""],
                    [b"", bytes(8)],
                    [Coding(-1, 0, 1), Coding(8, 0, 1), Coding(0, math.nan, 1), Coding(0, 0, 1e9)],
                    ["int8", kernel_for("int8", "int8")],
                    [bytearray(31)],
                ]
            )
            for wrong in choices
        ),
        ("quantize_blocks", BLOCKS, 2, Blocks(Recipe.Q8_0, 16, 127, 0)),
        ("quantize_blocks", BLOCKS, 2, Blocks(7, 32, 127, 0)),
        ("quantize_blocks", BLOCKS, 3, bytearray(1)),
        ("find_largest", [*AFFINE[:3], bytearray(4)], 3, bytearray(3)),
        ("interleave", STREAM, 0, bytearray(17)),
        ("interleave", STREAM, 3, 8),
        ("interleave", STREAM, 4, False),
    ],
    ids=lambda value: value if isinstance(value, str | int) else "",
)
def test_the_module_refuses_what_does_not_fit(name, arguments, index, wrong):
    getattr(native, name)(*arguments)
    with pytest.raises(ValueError, match=r"not valid|is a Kernel"):
        getattr(native, name)(*arguments[:index], wrong, *arguments[index + 1 :])
