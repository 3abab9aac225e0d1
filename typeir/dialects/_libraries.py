"""The dtypes of NumPy, PyTorch and JAX, as names and as those libraries' own objects."""

import importlib
import re
import struct
import sys
import weakref
from typing import TYPE_CHECKING, Any, Final

from typeir._sizes.dims import Dim
from typeir._support.errors import UnsupportedTypeError, brief
from typeir._types import number_table as n
from typeir._types.base import Type, require_type
from typeir._types.number_table import item_type
from typeir._types.numbers import Float, Int, Number, UInt
from typeir._types.tensors import Tensor, Vector
from typeir.dialects._dialect import Dialect

# The C integers, by type code. With a `u`, or in upper case, they are unsigned.
_C_NAMES = {"b": "byte", "h": "short", "i": "intc", "l": "long", "q": "longlong", "n": "intp"}
# Most of NumPy's letters are those of `struct`, which knows this machine's widths.
_LETTERS: dict[str, Any] = {c: item_type(c, struct.calcsize(c)) for c in "?bhilqnBHILQNefd"}
_LETTERS |= {"p": _LETTERS["n"], "P": _LETTERS["N"], "F": n.complex64, "D": n.complex128}
# Letter case matters in these: u8 is uint64, and U8 a string.
_CODES: dict[str, Number] = _LETTERS | {f"{t.name[0]}{t.bits // 8}": t for t in _LETTERS.values()}
_CODE = re.compile(r"(?P<order>[<>=|]?)(?P<code>[a-zA-Z?][0-9]*)")
_FOREIGN_ORDER = ">" if sys.byteorder == "little" else "<"
_SWAPPED = f": it is not {sys.byteorder}-endian, as this machine is"
_SCALAR_PACKAGES = ("numpy", "ml_dtypes", "jax", "builtins")


class _Library(Dialect[str]):
    """A dialect that is named after a package, and also reads that package's objects."""

    def _is_dtype(self, value: object) -> bool:
        """Whether `value` is a dtype object. If the package is not imported, nothing is."""
        return isinstance(value, getattr(sys.modules.get(self._name), "dtype", ()))

    def _read_object(self, dtype: object, name: str) -> Type:
        """Read an object by its name. There are few, and each is slow to name."""
        if (t := self._readings[str].get(name)) is None:
            raise self._cannot_read(dtype)
        self._add(dtype, t)
        return t


def _import_type(package: str, name: str) -> Any:
    """Import a package, and return its type of this name, which an old version may lack."""
    module = importlib.import_module(package)
    if not hasattr(module, name):
        raise UnsupportedTypeError(f"{package} {module.__version__} has no {name}; upgrade it")
    return getattr(module, name)


class _NumPy(_Library):
    if TYPE_CHECKING:

        def read(self, spelling: object) -> Number: ...

    def _read_other(self, spelling: Any) -> Type:
        if isinstance(spelling, type):
            is_scalar = spelling.__module__.partition(".")[0] in _SCALAR_PACKAGES
            return self._read_object(spelling, spelling.__name__ if is_scalar else "")
        if not self._is_dtype(spelling):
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


_FLOAT8_E5M3FNU = Float.of(5, 3, signed=False, specials="fn")
# NumPy 2.4 and ml_dtypes 0.7, after which the number types are named.
numpy: Final = _NumPy(
    "numpy",
    {t: t.name for t in (*n.NUMBER_TYPES, Int(1), UInt(1), _FLOAT8_E5M3FNU)},
    {
        **{name: _LETTERS[code] for code, name in _C_NAMES.items()},
        **{f"u{name}": _LETTERS[code.upper()] for code, name in _C_NAMES.items()},
        "bool_": n.bool_,
        **dict.fromkeys(["int", "int_"], _LETTERS["p"]),
        "uint": _LETTERS["P"],
        "half": n.float16,
        "single": n.float32,
        **dict.fromkeys(["double", "float"], n.float64),
        "csingle": n.complex64,
        **dict.fromkeys(["cdouble", "complex"], n.complex128),
    },
)


def to_numpy(t: Type) -> Any:
    """Return the `numpy.dtype` of `t`. Imports NumPy, and ml_dtypes for a type that NumPy lacks.

    Raises `UnsupportedTypeError` if neither has it.
    """
    name = numpy.spell(t)
    dtype = importlib.import_module("numpy").dtype
    return dtype(name if t in _CODES.values() else _import_type("ml_dtypes", name))


_NAMED_AS_IN_NUMPY = (
    *(n.bool_, n.int2, n.int4, n.int8, n.int16, n.int32, n.int64),
    *(n.uint2, n.uint4, n.uint8, n.uint16, n.uint32, n.uint64),
    *(n.float16, n.float32, n.float64, n.bfloat16),
    *(n.float8_e4m3fn, n.float8_e4m3fnuz, n.float8_e5m2, n.float8_e5m2fnuz, n.float8_e8m0fnu),
    *(n.complex32, n.complex64, n.complex128),
    *(cls(bits) for cls in (Int, UInt) for bits in (1, 3, 5, 6, 7)),
)


class _Torch(_Library):
    if TYPE_CHECKING:

        def read(self, spelling: object) -> Type: ...

    def _fold(self, text: str) -> str:
        return super()._fold(text).removeprefix("torch.")

    def _read_other(self, spelling: object) -> Type:
        if not self._is_dtype(spelling):
            return super()._read_other(spelling)
        return self._read_object(spelling, self._fold(str(spelling)))


# PyTorch 2.13, whose only fp4 is a pair in one byte.
torch: Final = _Torch(
    "torch",
    {**{t: t.name for t in _NAMED_AS_IN_NUMPY}, Vector(n.float4_e2m1fn, 2): "float4_e2m1fn_x2"},
    {
        "bit": UInt(1),
        "short": n.int16,
        "int": n.int32,
        "long": n.int64,
        "half": n.float16,
        "float": n.float32,
        "double": n.float64,
        "chalf": n.complex32,
        "cfloat": n.complex64,
        "cdouble": n.complex128,
    },
)


def to_torch(t: Type) -> Any:
    """Return the `torch.dtype` of `t`. Imports PyTorch.

    Raises `UnsupportedTypeError` if PyTorch has no such type.
    """
    return _import_type("torch", torch.spell(t))


_WEAK: dict[Type, type] = {n.weak_int: int, n.weak_float: float, n.weak_complex: complex}
_RESERVED = ("_", "floordiv", "max", "min", "mod")
# JAX will not mix the sizes of two scopes. A scope's caches only grow, so it lasts while in use.
_scopes: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


def to_jax(t: Type, scope: Any = None) -> Any:
    """Return the `jax.ShapeDtypeStruct` of a tensor or a number. Imports JAX.

    Its symbolic sizes are in `scope`, a `jax.export.SymbolicScope`; calls without one share one.
    JAX takes every name to be 1 or more. Raises `UnsupportedTypeError` for an unknown element,
    rank or size, and for a name that is no identifier.
    """

    def refusal(cause: str) -> UnsupportedTypeError:
        return UnsupportedTypeError(f"JAX cannot describe {brief(t)}: {cause}")

    tensor = Tensor(t, ()) if isinstance(t, Number) else require_type(t, "the argument of to_jax")
    if not isinstance(tensor, Tensor) or tensor.element is None:
        raise refusal("it takes a number, or a tensor of numbers")
    if tensor.shape is None or None in tensor.shape:
        raise refusal("it needs the rank, and a number or a name for each size")
    names = sorted({name for s in tensor.shape if isinstance(s, Dim) for name in s.symbols})
    for name in names:
        if not name.isidentifier() or name in _RESERVED:
            cause = "is a word of its own" if name in _RESERVED else "is no identifier"
            raise refusal(f"the name {brief(name)} {cause}; rename it with substitute")

    jax = importlib.import_module("jax")
    if scope is None:
        scope = _scopes.setdefault("scope", jax.export.SymbolicScope())
    elif not isinstance(scope, jax.export.SymbolicScope):
        raise refusal(f"a scope is a jax.export.SymbolicScope, got {brief(scope)}")
    values = {name: jax.export.symbolic_shape(name, scope=scope)[0] for name in names}
    shape = [
        s.evaluate(values, min=jax.core.min_dim, max=jax.core.max_dim) if isinstance(s, Dim) else s
        for s in tensor.shape
    ]
    literal = _WEAK.get(tensor.element)
    dtype = jax.dtypes.canonicalize_dtype(literal) if literal else to_numpy(tensor.element)
    return jax.ShapeDtypeStruct(shape, dtype, weak_type=bool(literal))
