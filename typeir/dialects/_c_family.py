"""C, and the GPU languages that descend from it."""

import re
from collections.abc import Iterable, Mapping
from typing import ClassVar, Final

from typeir._support.errors import one_of
from typeir._support.limits import MAX_DEPTH, TOO_DEEP
from typeir._types import number_table as n
from typeir._types.base import Type, require_type
from typeir._types.meta_types import AnyType
from typeir._types.numbers import MAX_WIDTH, Int, Number, UInt
from typeir._types.tensors import Vector
from typeir.dialects._dialect import Dialect, is_sized_integer
from typeir.kernel import Index, Pointer
from typeir.kernel._classes import Layouts, MemoryLayout

_BIT_INT = re.compile(
    r"(?:(?P<before>signed|unsigned)\s+)?_bitint\s*\(\s*(?P<bits>0|[1-9][0-9]{0,8})\s*\)"
    r"\s*(?P<after>signed|unsigned)?"
)
# They say how a pointer is used, which is no part of a `Pointer`.
_QUALIFIERS = {"const", "volatile", "restrict", "__restrict", "__restrict__"}
_METAL_SPACES = ["device", "constant", "thread", "threadgroup"]
_METAL_SPACES += ["threadgroup_imageblock", "ray_data", "object_data"]
_SIZES = {"short", "long"}
# What C leaves to the platform, by folded spelling. OpenCL and Metal fix all but the last.
_UNFIXED = {
    "char": "sign",
    "int long": "width",
    "int long unsigned": "width",
    "ulong": "width",
    "double long": "format",
}


class _CLike(Dialect[str]):
    _spaces: ClassVar[Mapping[str | None, str]] = {None: ""}
    """How each address space is written."""
    _space_words: ClassVar[Mapping[str, str | None]] = {}
    """The address space that each word is read as."""
    _empty_size: ClassVar[int] = 0

    def layout(self, t: Type) -> MemoryLayout:
        """Return the size, alignment and offsets of a number, vector, pointer, struct or tensor.

        A pointer has 64 bits. Raises `InvalidTypeError` for what has no fixed size, and
        `UnsupportedTypeError` for a number or a vector that the system lacks.
        """
        layouts = Layouts(self._empty_size, isinstance(self, _CUDA), self.spell)
        return layouts.of(require_type(t, "the argument of layout"))

    def _spell_other(self, t: Type) -> str:
        if t is Index():
            return "ptrdiff_t"
        if type(t) is not Pointer:
            return super()._spell_other(t)
        if t.space not in self._spaces:
            named = list(filter(None, self._spaces))
            spaces = f"the space must be {one_of(named)}" if named else "it has no address spaces"
            raise self._cannot_spell(t, f"; {spaces}")
        target = "void" if t.element is AnyType() else self.spell(t.element)
        space = self._spaces[t.space]
        # The space of a pointer that is pointed to comes after its star.
        words = f"{target} {space}" if isinstance(t.element, Pointer) else f"{space} {target}"
        return words.strip() + "*"

    def _read_pointer(self, text: str) -> Type:
        if text.count("*") > MAX_DEPTH:
            raise self._cannot_read(text, f": {TOO_DEEP}")
        spaces, rests = [], []
        for part in text.split("*"):
            words = [word for word in part.casefold().split() if word not in _QUALIFIERS]
            named = {self._space_words[word] for word in words if word in self._space_words}
            if len(named) > 1:
                raise self._cannot_read(text, ": a pointer has one address space")
            spaces.append(next(iter(named), None))
            rests.append(" ".join(word for word in words if word not in self._space_words))
        if not rests[0] or any(rests[1:]):
            raise self._cannot_read(text, ": a pointer is a type, and then stars and qualifiers")
        t = AnyType() if rests[0] == "void" else self.read(rests[0])
        # A space after the last star is where the pointer itself is kept.
        for space in spaces[:-1]:
            t = Pointer(t, space)
        return t

    def _fold(self, text: str) -> str:
        # Specifiers come in any order, and `signed` and `int` are often implied.
        words = text.casefold().split()
        is_integer = not {"signed", "unsigned", *_SIZES}.isdisjoint(words)
        if is_integer and {"char", "int", "double"}.isdisjoint(words):
            words.append("int")
        if "int" in words and "signed" in words and "unsigned" not in words:
            words.remove("signed")
        return " ".join(sorted(words))

    def _read_text(self, text: str) -> Type:
        if "*" in text:
            return self._read_pointer(text)
        folded = self._fold(text)
        if folded in ("ptrdiff_t", "intptr_t"):
            return Index()
        if folded in self._folded:
            return super()._read_text(text)
        # No nearest name is suggested, as that of uint would be the vector uint4.
        why = f": its {_UNFIXED[folded]} depends on the platform" if folded in _UNFIXED else ""
        raise self._cannot_read(text, why or "; typeir show TYPE prints each dialect's name")


class _C(_CLike):
    """Adds the integers of any width, of which a signed one has at least 2 bits."""

    def _spell_other(self, t: Type) -> str:
        if not is_sized_integer(t):
            return super()._spell_other(t)
        if not t.max:
            raise self._cannot_spell(t, "; a signed _BitInt has at least 2 bits")
        return f"unsigned _BitInt({t.bits})" if isinstance(t, UInt) else f"_BitInt({t.bits})"

    def _read_text(self, text: str) -> Type:
        match = _BIT_INT.fullmatch(text.strip().lower())
        if match is None or (match["before"] and match["after"]):
            return super()._read_text(text)
        is_unsigned = "unsigned" in (match["before"], match["after"])
        fewest, bits = 1 if is_unsigned else 2, int(match["bits"])
        if not fewest <= bits <= MAX_WIDTH:
            raise self._cannot_read(text, f": the width must be from {fewest} to {MAX_WIDTH}")
        return UInt(bits) if is_unsigned else Int(bits)


class _CUDA(_CLike):
    # One kind of pointer reaches them all: `__shared__ float* p` would say where `p` is kept.
    _spaces: ClassVar = dict.fromkeys([None, "global", "shared", "constant", "local"], "")
    _empty_size = 1


class _OpenCL(_CLike):
    _spaces: ClassVar = {
        None: "",
        **dict.fromkeys(["global", "device"], "__global"),
        **dict.fromkeys(["local", "shared", "threadgroup"], "__local"),
        **dict.fromkeys(["private", "thread"], "__private"),
        "constant": "__constant",
    }
    _space_words: ClassVar = {
        prefix + (space or "generic"): space
        for space in (None, "global", "local", "private", "constant")
        for prefix in ("", "__")
    }


class _Metal(_CLike):
    _space_words: ClassVar = {space: space for space in _METAL_SPACES}
    # None is missing, as each pointer must name its space.
    _spaces: ClassVar = {
        **{space: space for space in _METAL_SPACES},
        "global": "device",
        "shared": "threadgroup",
        "private": "thread",
    }
    _empty_size = 1


def _vectors(stems: Mapping[Number, str], widths: Iterable[int]) -> dict[Type, str]:
    """Spell each vector as its stem and then its width."""
    return {Vector(t, lanes): f"{stem}{lanes}" for lanes in widths for t, stem in stems.items()}


def _integers(unsigned: str, long: str = "long") -> dict[Number, str]:
    """Spell the integers, given the prefix of the unsigned ones and the word for 64 bits."""
    words = {8: "char", 16: "short", 32: "int", 64: long}
    signs = {Int: "", UInt: unsigned}
    return {cls(bits): sign + word for cls, sign in signs.items() for bits, word in words.items()}


_KEYWORD_INTEGERS = _integers("unsigned ", "long long") | {n.int8: "signed char"}
_GPU_INTEGERS = _integers("u")
_GPU_ALIASES = {name: t for t, name in (_integers("unsigned ") | {n.int8: "signed char"}).items()}
_STDINT = {f"{t.name}_t": t for t in _GPU_INTEGERS}
_FLOATS: dict[Number, str] = {n.float32: "float", n.float64: "double"}

# C23 with <stdint.h>, and _Float16 from its Annex H, as GCC 12 has them. _BitInt is as in Clang 14.
c: Final = _C(
    "c",
    {
        n.bool_: "_Bool",
        **{t: name for name, t in _STDINT.items()},
        n.float16: "_Float16",
        **_FLOATS,
        n.complex32: "_Float16 _Complex",
        n.complex64: "float _Complex",
        n.complex128: "double _Complex",
    },
    {
        "bool": n.bool_,
        **{keywords: t for t, keywords in _KEYWORD_INTEGERS.items()},
        "_Float32": n.float32,
        "_Float64": n.float64,
        "float complex": n.complex64,
        "double complex": n.complex128,
    },
)

# CUDA 13.0: vector_types.h, cuComplex.h, cuda_fp16.h, cuda_bf16.h and cuda_fp{4,6,8}.h.
_CUDA_STEMS = _integers("u", "longlong") | _FLOATS
_CUDA_HALVES: dict[Number, str] = {n.float16: "__half", n.bfloat16: "__nv_bfloat16"}
_CUDA_NARROW = {
    n.float8_e4m3fn: "__nv_fp8{}_e4m3",
    n.float8_e5m2: "__nv_fp8{}_e5m2",
    n.float8_e8m0fnu: "__nv_fp8{}_e8m0",
    n.float6_e2m3fn: "__nv_fp6{}_e2m3",
    n.float6_e3m2fn: "__nv_fp6{}_e3m2",
    n.float4_e2m1fn: "__nv_fp4{}_e2m1",
}
cuda: Final = _CUDA(
    "cuda",
    {
        n.bool_: "bool",
        **_KEYWORD_INTEGERS,
        **_CUDA_HALVES,
        **_FLOATS,
        **{t: name.format("") for t, name in _CUDA_NARROW.items()},
        n.complex64: "cuFloatComplex",
        n.complex128: "cuDoubleComplex",
        **_vectors(_CUDA_STEMS, (1, 2, 3, 4)),
        **_vectors(_CUDA_HALVES, (2,)),
        **{
            Vector(t, lanes): name.format(f"x{lanes}")
            for t, name in _CUDA_NARROW.items()
            for lanes in (2, 4)
        },
    },
    {
        **_STDINT,
        **dict.fromkeys(["half", "nv_half", "__nv_half"], n.float16),
        **dict.fromkeys(["half2", "nv_half2", "__nv_half2"], Vector(n.float16, 2)),
        "nv_bfloat16": n.bfloat16,
        "nv_bfloat162": Vector(n.bfloat16, 2),
        "cuComplex": n.complex64,
        # CUDA 13 prefers these to double4 and the like, but earlier versions lack them.
        **{
            f"{stem}4_{alignment}a": Vector(t, 4)
            for t, stem in _CUDA_STEMS.items()
            if t.bits == 64
            for alignment in (16, 32)
        },
    },
)

# OpenCL C 3.0, with the extensions cl_khr_fp16 and cl_khr_fp64.
_OPENCL = _GPU_INTEGERS | {n.float16: "half"} | _FLOATS
opencl: Final = _OpenCL(
    "opencl", {n.bool_: "bool", **_OPENCL, **_vectors(_OPENCL, (2, 3, 4, 8, 16))}, _GPU_ALIASES
)

# Metal Shading Language 3.1, which added bfloat. These are the numbers of MTLDataType.
_METAL: dict[Number, str] = {
    n.bool_: "bool",
    **_GPU_INTEGERS,
    n.float16: "half",
    n.float32: "float",
    n.bfloat16: "bfloat",
}
metal: Final = _Metal("metal", {**_METAL, **_vectors(_METAL, (2, 3, 4))}, _GPU_ALIASES | _STDINT)
