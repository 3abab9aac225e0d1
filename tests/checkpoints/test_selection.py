"""Quantized checkpoints, named as each library writes them, keep their codes and scales."""

import json
import struct

import pytest

from tests.checkpoints.test_safetensors import FILES, IN, floats, load, outputs, save

SIZES = {"F32": 4, "I32": 4, "U32": 4, "I64": 8, "F16": 2, "BF16": 2, "I16": 2}
SCHEMES = {
    "bare": "w:F8_E4M3 w_scale_inv:F32",
    "DeepSeek": "a.weight:F8_E4M3 a.weight_scale_inv:F32",
    "E8M0": "a.weight:F8_E4M3 a.scale:F8_E8M0",
    "E8M0 under any name": "a.weight:F8_E4M3 a.weight_sf:F8_E8M0",
    "E8M0 beside bytes": "a.blocks:U8 a.exponents:F8_E8M0",
    "vLLM": "a.k.weight:F8_E4M3 a.k.weight_scale:F32 a.k.input_scale:F32 a.k_scale:F32",
    "ComfyUI": "a.weight:F8_E5M2 a.scale_weight:F32 a.scale_input:F32 scaled_fp8:F8_E4M3",
    "NVFP4": "a.weight:U8 a.weight_scale:F8_E4M3 a.weight_scale_2:F32",
    "compressed-tensors": "a.weight_packed:I32 a.weight_scale:F16 a.weight_zero_point:F16",
    "gpt-oss": "a.up_blocks:U8 a.up_scales:U8",
    "bitsandbytes int8": "a.weight:I8 a.SCB:F32",
    "bitsandbytes nf4": "a.weight:U8 a.weight.absmax:U8 a.weight.nested_absmax:F32 "
    "a.weight.quant_map:F32 a.weight.nested_quant_map:F32 "
    "a.weight.quant_state.bitsandbytes__nf4:U8",
    "bitsandbytes in floats": "a.weight:BF16 a.weight.absmax:F32",
    "GPTQ and AWQ": "a.qweight:I32 a.qzeros:I32 a.scales:F16",
    "MLX": "a.weight:U32 a.scales:F16 a.biases:F16",
    "HQQ": "a.W_q:U8 a.scale:F16 a.zero:F16",
    "AQLM": "a.codes:I16 a.codebooks:F16 a.scales:F16",
    "quanto": "a.weight._data:F8_E4M3 a.weight._scale:F32 a.output_scale:F32",
    "Quark": "a.weight:F8_E4M3 a.weight_quantizer.scale:F32",
}


def tensors_of(text):
    pairs = (word.split(":") for word in text.split())
    return {name: (dtype, [2], b"\x38" * 2 * SIZES.get(dtype, 1)) for name, dtype in pairs}


@pytest.mark.parametrize("to", ["e4m3fn", "f16", "bf16"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_codes_and_scales_stay(shell, scheme, to):
    quantized = tensors_of(SCHEMES[scheme])
    save(quantized | {"a.bias": floats(1.5), "norm.weight": floats(2)})
    facts = shell.facts(f"convert {FILES} --to {to}")
    assert (facts["converted"], facts["quantized"]) == (2, sorted(quantized))
    assert {name: tensor for name, tensor in load().items() if name in quantized} == quantized


def test_a_code_of_448_keeps_its_meaning_and_the_report_says_so(shell, capsys):
    """stable-diffusion.cpp#1898."""
    save({"weight": ("F8_E4M3", [1], b"\x7e"), "weight_scale": floats(2**-10)})
    for line in (f"convert {FILES}", f"loss {IN}"):
        assert "kept 2 tensors of quantized codes" in shell.output(f"{line} --to bf16")
    assert load() == load(IN)
    out, err = outputs(capsys, f"convert {FILES} --from e4m3fn --to f16 --json")
    assert "--from takes 1 tensor of quantized codes or scales" in err
    assert json.loads(out)["quantized"] == ["weight_scale"]
    assert load()["weight"] == ("F16", [1], struct.pack("<e", 448))


@pytest.mark.parametrize(
    "names",
    [
        "a.weight:F8_E4M3 a.bias:F8_E4M3",
        "a.qkv.weight:F8_E4M3 a.norm.scale:F8_E4M3 a.norm.bias:F8_E4M3",
        "logit_scale:F32 projection:F32 position_ids:I64 mask:BOOL a.mask:U8",
        "upscale.weight:F8_E4M3 upscale.other:F32",
    ],
)
def test_without_codes_beside_a_scale_every_float_is_converted(shell, names):
    save(tensors_of(names))
    facts = shell.facts(f"convert {FILES} --to bf16")
    assert (facts["converted"], facts["quantized"]) == (names.count(":F"), [])
