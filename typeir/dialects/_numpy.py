"""NumPy's dtypes, with those that ml_dtypes adds."""

import importlib
import re
import struct
import sys
from typing import TYPE_CHECKING, Any, Final

from typeir._formats.float_format import NAMED_FORMATS
from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.numbers import Int, Number, UInt, float_of
from typeir.dialects._dialect import Dialect, import_type, is_dtype_of

# The C integers of this machine: the type code, and the signed and unsigned names.
_C_INTEGERS = {
    "b": ("byte", "ubyte"),
    "h": ("short", "ushort"),
    "i": ("intc", "uintc"),
    "l": ("long", "ulong"),
    "q": ("longlong", "ulonglong"),
    "n": ("intp", "uintp"),
    "p": ("int", "uint"),
}
_INTEGERS: dict[str, Number] = {
    letter: cls(8 * struct.calcsize(code.replace("p", "P")))
    for code in _C_INTEGERS
    for letter, cls in ((code, Int), (code.upper(), UInt))
}
# Letter case matters in these: u8 is uint64, and U8 a string.
_CODES: dict[str, Number] = {
    **_INTEGERS,
    **dict.fromkeys(["?", "b1"], n.bool_),
    **{f"{t.name[0]}{t.bits // 8}": t for t in _INTEGERS.values()},
    **dict.fromkeys(["e", "f2"], n.float16),
    **dict.fromkeys(["f", "f4"], n.float32),
    **dict.fromkeys(["d", "f8"], n.float64),
    **dict.fromkeys(["F", "c8"], n.complex64),
    **dict.fromkeys(["D", "c16"], n.complex128),
}
_CODE = re.compile(r"(?P<order>[<>=|]?)(?P<code>[a-zA-Z?][0-9]*)")
_FOREIGN_ORDER = ">" if sys.byteorder == "little" else "<"
_SWAPPED = f": it is not {sys.byteorder}-endian, as this machine is"
_SCALAR_PACKAGES = ("numpy", "ml_dtypes", "jax", "builtins")


class _NumPy(Dialect[str]):
    if TYPE_CHECKING:

        def read(self, spelling: object) -> Number: ...

    def _read_other(self, spelling: Any) -> Type:
        if isinstance(spelling, type):
            is_scalar = spelling.__module__.partition(".")[0] in _SCALAR_PACKAGES
            return self._read_object(spelling, spelling.__name__ if is_scalar else "")
        if not is_dtype_of("numpy", spelling):
            return super()._read_other(spelling)
        if not spelling.isnative:
            raise self._cannot_read(spelling, _SWAPPED)
        return self._read_object(spelling, spelling.name)

    def _read_text(self, text: str) -> Type:
        match = _CODE.fullmatch(text.strip())
        if match is None:
            return super()._read_text(text)
        t = _CODES.get(match["code"])
        if t is None:
            raise self._cannot_read(text, ": a code such as 'f4' counts bytes, and case matters")
        if match["order"] == _FOREIGN_ORDER and t.bits > 8:
            raise self._cannot_read(text, _SWAPPED)
        return t


# NumPy 2.4 and ml_dtypes 0.7, after which the number types are named.
numpy: Final = _NumPy(
    "numpy",
    {
        t: t.name
        for t in (*n.NUMBER_TYPES, Int(1), UInt(1), float_of(NAMED_FORMATS["float8_e5m3fnu"]))
    },
    {
        **{signed: _INTEGERS[code] for code, (signed, _) in _C_INTEGERS.items()},
        **{unsigned: _INTEGERS[code.upper()] for code, (_, unsigned) in _C_INTEGERS.items()},
        "bool_": n.bool_,
        "int_": _INTEGERS["p"],
        "half": n.float16,
        "single": n.float32,
        "double": n.float64,
        "float": n.float64,
        "csingle": n.complex64,
        "cdouble": n.complex128,
        "complex": n.complex128,
    },
)


def to_numpy(t: Type) -> Any:
    """Return the `numpy.dtype` of `t`. Imports NumPy, and ml_dtypes for a type that NumPy lacks.

    Raises `UnsupportedTypeError` if neither has it.
    """
    name = numpy.spell(t)
    dtype = importlib.import_module("numpy").dtype
    return dtype(name if t in _CODES.values() else import_type("ml_dtypes", name))
