"""What `--dim` says of the inputs."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Final

import attrs

from typeir import Dim, InvalidTypeError, ParseError, Tensor, Type, TypeIRError, parse, substitute
from typeir._sizes.dims import Dimension, plain_name
from typeir._support.errors import brief
from typeir.cli._command import CommandError
from typeir.passes._names import names_in

_RANGE: Final = re.compile(r"(\d{0,19})\s*\.\.\s*(\d{0,19})")
_MAX_LISTED: Final = 8


@attrs.define
class Inputs:
    """The type of each input, and the range of each name that was given one."""

    types: dict[str, Type]
    ranges: dict[str, tuple[int, int | None]] = attrs.Factory(dict)


def inputs_of(types: dict[str, Type], settings: Iterable[str]) -> Inputs:
    """Return the types of the inputs, changed by each setting in turn."""
    inputs, names = Inputs(types), set[str]()
    # Ranges come last, as another setting may bring in their names.
    for setting in sorted(settings, key=lambda setting: ".." in setting.rpartition("=")[2]):
        key, _, text = map(str.strip, setting.rpartition("="))
        try:
            if not key:
                raise CommandError("is not like batch=8, seq=1..512 or data=N,3,H,W")
            # A name that was replaced still counts, or it could be taken for one that is alike.
            names.update(inputs.types, names_in(*inputs.types.values()))
            (_bound if ".." in text else _set)(inputs, meant(key, names), text)
        except CommandError as error:
            raise CommandError(f"--dim {brief(setting)} {error}") from None
        except TypeIRError as error:
            raise CommandError(f"--dim {brief(setting)}: {error}") from None
    return inputs


def meant(text: str, names: Collection[str]) -> str:
    """Return the name that is printed as a text, or the only one in other case or spacing."""
    printed = {str(Dim(name)): name for name in names if name} | {name: name for name in names}
    alike = {name for key, name in printed.items() if _plain(key) == _plain(text)}
    return printed.get(text, alike.pop() if len(alike) == 1 else text)


def _plain(text: str) -> str:
    return "".join(text.split()).strip("'\"").casefold()


def _set(inputs: Inputs, key: str, text: str) -> None:
    types, sizes, names = inputs.types, _read_sizes(text), names_in(*inputs.types.values())
    if isinstance(t := types.get(key), Tensor):
        # A lone number may have been meant as the input's value, or for a size of the same name.
        if not (text.isdigit() and (t.shape in ((), (1,)) or key in names)):
            types[key] = Tensor(t.element, sizes)
            return
        if key not in names:
            raise CommandError(
                f"sets a shape, not a value, and the input is {brief(t)}; "
                f"for a vector of that length write [{text}], and for a value --value or --arg"
            )
    place = _axis(types, key)
    if place is None and key not in names:
        raise _no_such_key(types)
    if len(sizes) != 1:
        raise CommandError(f"gives {len(sizes)} sizes for one")
    if place is None:
        types |= {name: substitute(t, {key: sizes[0]}) for name, t in types.items()}
    else:
        name, old, axis = place
        types[name] = Tensor(old.element, (*old.shape[:axis], *sizes, *old.shape[axis + 1 :]))


def _bound(inputs: Inputs, key: str, text: str) -> None:
    if not (ends := _RANGE.fullmatch(text)):
        raise CommandError("has no range like 1..512 or 0..")
    low, high = int(ends[1] or 1), int(ends[2]) if ends[2] else None
    if high is not None and high < low:
        raise CommandError("gives an empty range")
    if place := _axis(inputs.types, key):
        _, t, axis = place
        if (name := plain_name(t.shape[axis])) is None:
            raise CommandError(f"bounds an axis without a name; give it one, as in --dim {key}=N")
        key = name
    elif key not in names_in(*inputs.types.values()):
        raise _no_such_key(inputs.types)
    inputs.ranges[key] = low, high


def _axis(types: Mapping[str, Type], key: str) -> tuple[str, Any, int] | None:
    """Read a key like `data:0` as an input's name and type, and an axis."""
    name, _, number = map(str.strip, key.rpartition(":"))
    name = meant(name, types)
    if not (isinstance(t := types.get(name), Tensor) and re.fullmatch(r"-?\d{1,9}", number)):
        return None
    if t.shape is None or not -len(t.shape) <= int(number) < len(t.shape):
        raise CommandError(f"names no axis of {brief(t)}")
    return name, t, int(number) % len(t.shape)


def _read_sizes(text: str) -> tuple[Dimension, ...]:
    """Read sizes as a type's text has them, in brackets or not."""
    is_bracketed = text[:1] + text[-1:] == "[]" or re.fullmatch(r"\(([^()]|\([^()]*\))*\)", text)
    try:
        t = parse(f"Tensor[f32,({text[1:-1] if is_bracketed else text})]")
    except ParseError as error:
        cause = str(error).splitlines()[0].partition(": ")[2]  # Without its column.
        raise InvalidTypeError(cause) from None
    return getattr(t, "shape", ())


def _no_such_key(types: Mapping[str, Type]) -> CommandError:
    listed = [f"{brief(name)} {brief(t)}" for name, t in list(types.items())[:_MAX_LISTED]]
    more = ", ..." * (len(types) > _MAX_LISTED)
    return CommandError(f"fits none of the inputs: {', '.join(listed) or 'there are none'}{more}")
