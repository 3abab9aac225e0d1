"""A float format as text, such as `e5m3,unsigned,fn`: the `variant` of its type."""

import re
from typing import Any, Final

from typeir._formats.float_format import SPECIALS, FloatFormat, checked_format, ieee_bias

NAMED_FORMATS: Final = {
    "tf32": FloatFormat(8, 10),
    "float8_e5m3fnu": FloatFormat(5, 3, "fn", signed=False),
}
"""Formats that are not built in, but that other systems have a name for."""

VARIANT_SYNTAX: Final = (
    "its widths, such as e5m3, and then any of bias=8, unsigned, and one of " + ", ".join(SPECIALS)
)


def variant_of(layout: FloatFormat) -> str:
    """Return the one canonical text of a format, which leaves out the defaults."""
    parts = [f"e{layout.exponent_bits}m{layout.mantissa_bits}"]
    if layout.bias != ieee_bias(layout.exponent_bits):
        parts.append(f"bias={layout.bias}")
    if not layout.signed:
        parts.append("unsigned")
    if layout.specials != "ieee":
        parts.append(layout.specials)
    return ",".join(parts)


def arguments_of(layout: FloatFormat) -> str:
    """Return the arguments that make `Float.of` give a format, as Python source."""
    defaults = {"bias": ieee_bias(layout.exponent_bits), "signed": True, "specials": "ieee"}
    given = {name: getattr(layout, name) for name in defaults}
    keywords = [f"{name}={value!r}" for name, value in given.items() if value != defaults[name]]
    return ", ".join([str(layout.exponent_bits), str(layout.mantissa_bits), *keywords])


def read_variant(text: str) -> FloatFormat | None:
    """Return the format that lower-case text describes, or None if it is not such text.

    Raises `InvalidTypeError` if the format makes no sense.
    """
    first, *options = (part.strip() for part in text.split(",", 4))
    widths = re.fullmatch(r"e([0-9]{1,9})m([0-9]{1,9})", first)
    given: dict[str, Any] = {}
    for option in options:
        if bias := re.fullmatch(r"bias\s*=\s*([-+]?)\s*([0-9]{1,9})", option):
            given["bias"] = int(bias[1] + bias[2])
        elif option in ("signed", "unsigned"):
            given["signed"] = option == "signed"
        elif option in SPECIALS:
            given["specials"] = option
    if widths is None or len(given) < len(options):  # An option is unknown, or given twice.
        return None
    return checked_format(int(widths[1]), int(widths[2]), **given)
