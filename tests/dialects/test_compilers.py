"""C and OpenCL, against gcc and clang."""

import pytest

from tests.dialects.compilers import arithmetic, assertions, compile_text, element, names
from typeir import Int, UInt, UnsupportedTypeError, Vector, storage_size
from typeir.dialects import c, opencl

GCC = ["gcc", "-fsyntax-only"]
C_HEADERS = "#include <complex.h>\n#include <stdbool.h>\n#include <stdint.h>\n"
CLANG = ["clang", "-fsyntax-only", "--target=spir64", "-cl-std=CL3.0"]
HALF = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"


def test_gcc_agrees(tmp_path):
    conditions = [f"sizeof({name}) == {storage_size(t)}" for name, t in names(c)]
    conditions += [condition for name, t in names(c) for condition in arithmetic(name, t)]
    assert compile_text(GCC, C_HEADERS + assertions(conditions), tmp_path, ".c") == ""
    assert compile_text(GCC, assertions(["sizeof(_Float16) == 4"]), tmp_path, ".c")


def test_gcc_agrees_on_the_ways_to_write_an_integer(tmp_path):
    ways = ["unsigned", "signed", "short int", "int short signed", "long unsigned long int"]
    ways += ["char unsigned", "signed long long", "_Complex float"]
    conditions = [f"sizeof({way}) == {storage_size(c.read(way))}" for way in ways]
    conditions += [condition for way in ways for condition in arithmetic(way, c.read(way))]
    assert compile_text(GCC, assertions(conditions), tmp_path, ".c") == ""


def test_clang_agrees_on_integers_of_any_width(tmp_path):
    clang = ["clang", "-fsyntax-only", "-std=c2x", "--target=x86_64-linux-gnu"]
    conditions = []
    for t in (*map(Int, range(2, 65)), *map(UInt, range(1, 65))):
        if t not in c.types:
            name = c.spell(t)
            assert c.read(name) is c.read(name.upper().replace("(", " ( ")) is t
            conditions.append(f"sizeof({name}) == {storage_size(t)}")
            conditions.append(f"({name}){t.max}ULL == {t.max}ULL")
            conditions.append(f"({name}){t.max + 1}ULL == {t.min}LL")
    assert compile_text(clang, assertions(conditions), tmp_path, ".c") == ""
    for refused in ("_BitInt(1)", "unsigned _BitInt(0)", "signed _BitInt(8) unsigned"):
        assert compile_text(clang, f"{refused} x;", tmp_path, ".c")
        with pytest.raises(UnsupportedTypeError):
            c.read(refused)


def test_clang_agrees_on_opencl(tmp_path):
    conditions = []
    for name, t in names(opencl):
        if isinstance(t, Vector):
            stored = Vector(t.element, 4) if t.lanes == 3 else t
            lane = opencl.spell(element(t))
            conditions.append(f"sizeof({name}) == {storage_size(stored)}")
            conditions.append(f"__builtin_types_compatible_p(__typeof__((({name})0).x), {lane})")
            # vec_step counts three lanes as four, so the type itself is compared.
            exact = f"{lane} __attribute__((ext_vector_type({t.lanes})))"
            conditions.append(f"__builtin_types_compatible_p({name}, {exact})")
        else:
            conditions += [f"sizeof({name}) == {storage_size(t)}", *arithmetic(name, t)]
    assert compile_text(CLANG, HALF + assertions(conditions), tmp_path, ".cl") == ""


def test_clang_lacks_what_opencl_refuses(tmp_path):
    lacking = ["bool2", "float1", "float5", "int32", "bfloat"]
    text = "".join(f"typedef {name} t{index};\n" for index, name in enumerate(lacking))
    complaints = compile_text(CLANG, text, tmp_path, ".cl")
    for name in lacking:
        assert f"unknown type name '{name}'" in complaints
        with pytest.raises(UnsupportedTypeError):
            opencl.read(name)
