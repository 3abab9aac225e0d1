"""Spelling and reading pointers in C and the GPU languages."""

import pytest

from tests.dialects.compilers import assertions, compile_text
from tests.dialects.test_compilers import CLANG, HALF
from typeir import AnyType, UnsupportedTypeError, Vector, float16, float32, uint32
from typeir.dialects import c, cuda, metal, opencl
from typeir.kernel import Index, Pointer, Struct

NESTED = Pointer(Pointer(float32, "global"), "local")


@pytest.mark.parametrize(
    ("dialect", "t", "spelling", "others"),
    [
        (c, Pointer(float32), "float*", ["const float*", " FLOAT const\t* restrict\r\n"]),
        (c, Pointer(Pointer(AnyType())), "void**", ["volatile void * const *"]),
        (c, Pointer(Index()), "ptrdiff_t*", ["intptr_t *"]),
        (cuda, Pointer(uint32), "unsigned int*", ["int const unsigned *__restrict__"]),
        (opencl, Pointer(Vector(float16, 4), "global"), "__global half4*", ["half4 global*"]),
        (opencl, Pointer(float32), "float*", ["__generic float*", "float* __private"]),
        (opencl, NESTED, "__global float* __local*", ["const global float *local const*"]),
        (metal, Pointer(float16, "threadgroup"), "threadgroup half*", ["const threadgroup half *"]),
    ],
)
def test_both_ways(dialect, t, spelling, others):
    assert dialect.spell(t) == spelling
    assert {dialect.read(text) for text in (spelling, *others)} == {t}


def test_each_system_takes_the_others_names_for_a_space():
    spellings = [d.spell(Pointer(float32, "shared")) for d in (cuda, opencl, metal)]
    assert spellings == ["float*", "__local float*", "threadgroup float*"]


def test_clang_agrees_on_what_each_space_qualifies(tmp_path):
    typedefs = "typedef global float *inner; typedef local inner *outer;\n"
    same = "__builtin_types_compatible_p(outer, {})"
    swapped = Pointer(Pointer(float32, "local"), "global")
    conditions = [same.format(opencl.spell(NESTED)), "!" + same.format(opencl.spell(swapped))]
    assert compile_text(CLANG, HALF + typedefs + assertions(conditions), tmp_path, ".cl") == ""


@pytest.mark.parametrize(
    ("dialect", "t", "cause"),
    [
        (c, Pointer(float32, "shared"), "it has no address spaces"),
        (cuda, Pointer(float32, "sahred"), "must be global, shared, constant or local"),
        (metal, Pointer(float32), "the space must be device, constant"),
        (c, Pointer(Struct({})), r"no type for kernel\.Struct"),
    ],
)
def test_what_cannot_be_spelled(dialect, t, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        dialect.spell(t)


@pytest.mark.parametrize(
    ("dialect", "text", "cause"),
    [
        (c, "char*", "its sign depends on the platform"),
        (c, "flaot*", "cannot read 'flaot'"),
        (c, "__global float*", "cannot read '__global float'"),
        (c, "const*", "a pointer is a type, and then"),
        (c, "float* p", "a pointer is a type, and then"),
        (c, "float" + "*" * 65, "nesting is past the limit"),
        (opencl, "global local float*", "one address space"),
    ],
)
def test_what_cannot_be_read(dialect, text, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        dialect.read(text)
