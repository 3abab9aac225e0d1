"""The types of `cast` and `convert`, where a misread name would give wrong numbers."""

from typeir import NUMBER_TYPES, Float, Number
from typeir._support.writer import brief
from typeir._types.notation import fold
from typeir._types.numbers import require_concrete
from typeir.cli._command import CommandError, read_type
from typeir.dialects import safetensors

_BY_NAME = {t.name: t for t in NUMBER_TYPES}
_IN_SAFETENSORS = {safetensors.spell(t): t for t in NUMBER_TYPES if t in safetensors.types}


def read_number_type(text: str, flag: str) -> Number:
    """Parse the argument of `flag`, which must name one concrete number type beyond doubt."""
    t = require_concrete(read_type(text), flag, CommandError)
    if (other := _IN_SAFETENSORS.get(text.strip().upper(), t)) is not t:
        raise CommandError(
            f"{flag} {brief(text)} is ambiguous: a safetensors header means {_described(other)} "
            f"by it, but it is also short for {_described(t)}; write one of those two names"
        )
    return t


def spelling_notes(*texts: str) -> list[str]:
    """Say how each short spelling was taken that other tools use for the format with `fn`."""
    types = {text: require_concrete(read_type(text), text, CommandError) for text in texts}
    return [
        f"took {brief(text)} as {_described(t)}, not {_described(twin)}"
        for text, t in types.items()
        if (twin := _BY_NAME.get(f"{t.name}fn")) and fold(text.strip()) != fold(t.name)
    ]


def _described(t: Number) -> str:
    return f"{t.name} (largest value {t.max:g})" if isinstance(t, Float) else t.name
