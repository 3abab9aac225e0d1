"""`!quant.uniform`, which is MLIR's `Affine`, both ways. A refusal is an `InvalidTypeError`."""

import re
import struct
from collections.abc import Callable, Mapping
from itertools import repeat
from typing import Any, Final

import attrs

from typeir._sizes.shapes import never_equal
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.limits import MAX_RANK, TOO_MANY_DIMENSIONS
from typeir._support.tables import Table
from typeir._types.base import Type
from typeir._types.numbers import Int, UInt
from typeir._types.quantized import Affine
from typeir._types.tensors import Tensor

_WHOLE: Final = r"-?[0-9]{1,19}"
_HEAD: Final = re.compile(
    rf"""(?P<sign>i|si|u|ui)(?P<bits>[0-9]{{1,2}}) (<(?P<low>{_WHOLE}):(?P<high>{_WHOLE})>)?
        :(?P<expressed>\w+) (:(?P<axis>[0-9]{{1,19}}) | :\{{(?P<blocks>[0-9:,]+)\}})? ,""",
    re.VERBOSE,
)
_BLOCK: Final = re.compile(r"([0-9]{1,19}):([0-9]{1,19})")
_PAIR: Final = re.compile(
    r"(0x(?P<hex>[0-9a-f]{1,16})|(?P<scale>-?[0-9]++\.[0-9]*+(e[-+]?[0-9]++)?))"
    rf"(:(?P<point>{_WHOLE}))?"
)
_SPACE_BY_PUNCTUATION: Final = re.compile(r"\s*+([<>{}:,])\s*+|(\s++)")


def checked_element(tensor: Tensor) -> Any:
    """Return a tensor's element, with its axis counted from the front, as MLIR counts it.

    Refuses a tensor that is not made of whole blocks, as each of MLIR's operations does.
    """
    t, shape = tensor.element, tensor.shape
    if type(t) is not Affine or t.axis is None:
        return t
    if shape is None:
        if t.block:
            raise InvalidTypeError("a tensor in blocks needs a known rank")
        return t
    if t.block and (size := shape[t.axis]) is not None and never_equal(size % t.block, 0):
        raise InvalidTypeError(f"its size {brief(size)} must be a multiple of the block, {t.block}")
    return attrs.evolve(t, axis=t.axis + len(shape)) if t.axis < 0 else t


def spell_uniform(t: Any, spell: Callable[[Type], str]) -> str:
    """Return the text of an `Affine`. `spell` gives that of a float."""
    if t.scale is None:
        raise InvalidTypeError("its scales must be known")
    if not isinstance(t.storage, Int | UInt):
        raise InvalidTypeError("its storage must be an integer")
    scales = Table.of(t.scale, "d", "scale")
    ends = "<{}:{}>".format(*t.range) if t.range else ""
    head = (
        f"{'u' if isinstance(t.storage, UInt) else 'i'}{t.storage.bits}{ends}:{spell(t.expressed)}"
    )
    _check_scales(t)
    if t.block:
        rank = len(scales.shape)
        sizes = (f"{axis}:{t.block if axis == t.axis % rank else 1}" for axis in range(rank))
        head += f":{{{', '.join(sizes)}}}"
    elif t.axis is not None:
        if t.axis < 0:
            raise InvalidTypeError("a negative axis needs a tensor of known rank")
        head += f":{t.axis}"
    points = t.zero_point.flat if isinstance(t.zero_point, Table) else repeat(t.zero_point)
    texts = list(map(_pair, scales.flat, points))
    for size in reversed(scales.shape):
        rows = (texts[start : start + size] for start in range(0, len(texts), size))
        texts = [f"{{{(', ' if t.block else ',').join(row)}}}" for row in rows]
    return f"!quant.uniform<{head}, {texts[0]}>"


def _pair(scale: float, zero_point: int) -> str:
    digits = repr(scale)
    digits = digits if "." in digits else digits.replace("e", ".0e")  # MLIR needs the point.
    return f"{digits}:{zero_point}" if zero_point else digits


def _check_scales(t: Any) -> None:
    scales = Table.of(t.scale, "d", "scale").flat
    if min(scales) < t.expressed.smallest_subnormal or max(scales) > t.expressed.max:
        raise InvalidTypeError(f"a scale must be above 0, within the range of {brief(t.expressed)}")


def read_uniform(body: str, words: Mapping[str, Type], exactly: bool) -> Affine:
    """Return the type of the text between the angle brackets.

    With `exactly`, refuse what would be written back as another type of MLIR.
    """
    text = _SPACE_BY_PUNCTUATION.sub(r"\1\2", body.strip().lower())
    head = _HEAD.match(text)
    if not head or head["expressed"] not in words:
        raise InvalidTypeError(
            "expected an integer, a float and scales, as in !quant.uniform<i8:f32, 0.5:3>"
        )
    scales, points, rank = _read_pairs(text, head.end())
    axis, block = (int(head["axis"]) if head["axis"] else None), None
    if head["blocks"]:
        axis, block = _read_blocks(head["blocks"], rank, exactly)
    elif rank != (axis is not None):
        raise InvalidTypeError("scales are in braces exactly where there is an axis")
    t = Affine(
        (UInt if head["sign"][0] == "u" else Int)(int(head["bits"])),
        words[head["expressed"]],
        scale=scales,
        zero_point=points,
        axis=axis,
        block=block,
        range=(int(head["low"]), int(head["high"])) if head["low"] else None,
    )
    _check_scales(t)
    return t


def _read_blocks(text: str, rank: int, exactly: bool) -> tuple[int, int]:
    """Return the one axis that has blocks, and their size."""
    pairs = [_BLOCK.fullmatch(pair) for pair in text.split(",")]
    sizes = {int(pair[1]): int(pair[2]) for pair in pairs if pair}
    if len(sizes) != len(pairs) or max(sizes) >= rank:
        raise InvalidTypeError(f"expected a block size for axes of the scales, got {brief(text)}")
    blocked = [axis for axis, size in sizes.items() if size != 1] or [rank - 1]
    if len(blocked) > 1 or len(sizes) < rank:  # An axis that is left out is one whole block.
        raise InvalidTypeError("an Affine has blocks along one axis, and not several")
    if exactly and list(sizes) != sorted(sizes):
        raise InvalidTypeError("an Affine does not keep the order of the axes")
    return blocked[0], sizes[blocked[0]]


def _read_pairs(text: str, start: int) -> tuple[Any, Any, int]:
    """Return the scales and the zero points as nested lists, and how deep those nest."""

    def read(at: int, depth: int) -> tuple[Any, Any, int]:
        if depth > MAX_RANK:
            raise InvalidTypeError(TOO_MANY_DIMENSIONS)
        if pair := _PAIR.match(text, at):
            bits = pair["hex"] and bytes.fromhex(pair["hex"].zfill(16))
            scale = struct.unpack(">d", bits)[0] if bits else float(pair["scale"])
            return scale, int(pair["point"] or 0), pair.end()
        scales: list[Any] = []
        points = []
        while text.startswith("," if scales else "{", at):
            scale, point, at = read(at + 1, depth + 1)
            scales.append(scale)
            points.append(point)
        if not (scales and text.startswith("}", at)):
            raise InvalidTypeError(f"expected scales as in {{0.5:3,2.0}}, got {brief(text[at:])}")
        return scales, points, at + 1

    scales, points, end = read(start, 0)
    if end < len(text):
        raise InvalidTypeError(f"expected scales and no more, got {brief(text[end:])}")
    return scales, points, len(text) - start - len(text[start:].lstrip("{"))
