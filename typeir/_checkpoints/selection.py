"""Which tensors of a checkpoint to convert."""

import fnmatch
import re
from collections.abc import Sequence

from typeir import Float, Int, Number, UInt, bool_, float8_e8m0fnu
from typeir._checkpoints.safetensors import Entry
from typeir._checkpoints.shards import Checkpoint
from typeir._support.errors import counted
from typeir._support.files import FileError

# The end of the name of a tensor that gives codes their meaning.
_SCALE = re.compile(
    r"""(\w*quantizer\.)? [^.]* (
        scale           # weight_scale, weight_scale_inv, scale_weight, input_scale, scales
        | zero          # zero_point, qzeros
        | biases        # MLX's zero points
        | a(bs)?max | quant_map | quant_state\. | scb$  # bitsandbytes
        | codebook      # AQLM
    ) [^.]* $""",
    re.VERBOSE | re.IGNORECASE,
)


def select(
    source: Checkpoint, only: Number | None, keep: Sequence[str]
) -> tuple[list[Entry], list[str], list[str]]:
    """Return the tensors to convert, the names of the codes and scales that stay, and notes.

    They are those of the type `only`, or else the floats that are neither codes nor scales,
    but for those that match a pattern in `keep`.
    """
    entries = source.entries
    chosen = [e for e in entries if (e.element is only if only else isinstance(e.element, Float))]
    notes = [] if chosen else [f"no tensor holds {only.name if only else 'floats'}"]
    quantized = _codes_and_scales([*entries, *source.neighbours]) & {e.name for e in entries}
    kept = set() if only else set(quantized)
    for glob in keep:
        matches = {e.name for e in entries if e.name == glob or fnmatch.fnmatchcase(e.name, glob)}
        if not matches:
            hint = f"; did you mean '*{glob}*'?" if any(glob in e.name for e in entries) else ""
            raise FileError(f"--keep {glob!r} matches no tensor's whole name{hint}")
        kept |= matches
    chosen = [entry for entry in chosen if entry.name not in kept]
    if taken := quantized & {entry.name for entry in chosen}:
        notes.append(f"--from takes {counted(len(taken), 'tensor')} of quantized codes or scales")
    return chosen, sorted(quantized - taken), notes


def _codes_and_scales(entries: Sequence[Entry]) -> set[str]:
    """Return their names, if any layer holds codes beside a scale, and otherwise none.

    A scale need not be in the layer or the shard of its codes, so one such layer vouches for all.
    """
    owners = {e.name: e.name[: at.start()].rstrip(".") for e in entries if (at := _scale_in(e))}
    owners = {e.name: _layer(e) for e in entries if e.element is float8_e8m0fnu} | owners
    others = [entry for entry in entries if entry.name not in owners]
    layers = set(owners.values())
    # bitsandbytes may pack codes into any type, and names their scales as in `weight.absmax`.
    paired = {
        e.name for e in others if e.name in layers or (_may_be_codes(e) and _layer(e) in layers)
    }
    small = {e.name for e in others if isinstance(e.element, Float) and e.element.bits <= 8}
    return paired and paired | small | owners.keys()


def _scale_in(entry: Entry) -> re.Match[str] | None:
    """Match the name's last two parts, or else its last."""
    last = entry.name.rfind(".") + 1
    before = entry.name.rfind(".", 0, max(last - 1, 0)) + 1
    return _SCALE.match(entry.name, before) or _SCALE.match(entry.name, last)


def _layer(entry: Entry) -> str:
    return entry.name.rpartition(".")[0]


def _may_be_codes(entry: Entry) -> bool:
    """GPTQ, AWQ and others pack their codes into integers of 16 or 32 bits."""
    most = 32 if isinstance(entry.element, Int | UInt) else 8
    is_mask_or_bias = entry.element is bool_ or entry.name.endswith("bias")
    return entry.element.bits <= most and not is_mask_or_bias
