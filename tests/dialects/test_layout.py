"""`layout`, against gcc, clang and NumPy. That of CUDA is checked in `test_nvcc.py`."""

import pickle

import pytest

import typeir as ti
from tests.dialects.compilers import assertions, compile_text
from tests.dialects.structs import Program, random_structs
from tests.dialects.test_compilers import C_HEADERS, CLANG, GCC, HALF
from typeir import InvalidTypeError, Tensor, UnsupportedTypeError, Vector, float32, int8, uint8
from typeir.dialects import MemoryLayout, c, cuda, metal, numpy, opencl, to_numpy
from typeir.kernel import Index, Optional, Pointer, Struct


def test_gcc_agrees(tmp_path):
    program = Program(c, random_structs([*c.types, Index(), Pointer(int8)], 300))
    header = f"{C_HEADERS}#include <stddef.h>\n{program.declarations}"
    assert compile_text(GCC, header + assertions(program.conditions), tmp_path, ".c") == ""
    # The check can fail: the unpadded size is not the compiler's.
    wrong = [
        f"sizeof({name}) == {ti.storage_size(t, packed=True)}" for t, name in program.names.items()
    ]
    assert "static assertion failed" in compile_text(
        GCC, header + assertions(wrong), tmp_path, ".c"
    )


def test_clang_agrees_on_integers_of_any_width(tmp_path):
    program = Program(c, random_structs([*map(ti.Int, range(2, 65)), ti.UInt(1)], 50))
    text = C_HEADERS + program.declarations + assertions(program.conditions)
    clang = ["clang", "-fsyntax-only", "-std=c2x", "--target=x86_64-linux-gnu", "-ffreestanding"]
    assert compile_text(clang, text.replace("#include <complex.h>", ""), tmp_path, ".c") == ""


def test_clang_agrees_on_opencl(tmp_path):
    pointers = [Pointer(float32, space) for space in (None, "global", "local", "constant")]
    program = Program(opencl, random_structs([*opencl.types, Index(), *pointers], 300))
    text = HALF + program.declarations + assertions(program.conditions)
    assert compile_text(CLANG, text, tmp_path, ".cl") == ""


def as_dtype(np, t):
    if isinstance(t, Struct):
        return np.dtype([(name, as_dtype(np, part)) for name, part in t.fields], align=not t.packed)
    return np.dtype((as_dtype(np, t.element), t.shape)) if isinstance(t, Tensor) else to_numpy(t)


def test_numpy_agrees_and_type_of_gives_the_struct_back():
    np = pytest.importorskip("numpy")
    numbers = [t for t in c.types if t in numpy.types and t is not ti.complex32]
    for t in random_structs(numbers, 300):
        dtype = as_dtype(np, t)
        offsets = {name: dtype.fields[name][1] for name in dtype.names}
        assert c.layout(t) == MemoryLayout(dtype.itemsize, dtype.alignment, offsets)
        assert ti.type_of(np.empty(0, dtype)) is Tensor(t, (0,))


@pytest.mark.parametrize(
    ("name", "size"),
    {"bool3": 4, "char2": 2, "uchar3": 4, "half3": 8, "short4": 8, "float3": 16, "int2": 8}.items(),
)
def test_metal_s_vectors_are_as_in_its_table_of_sizes_and_alignments(name, size):
    assert metal.layout(metal.read(name)) == MemoryLayout(size, size)


def test_four_uchar3():  # pyopencl#33
    pixels = Tensor(Vector(uint8, 3), (4,))
    assert (opencl.layout(pixels).size, cuda.layout(pixels).size) == (16, 12)


def test_eight_one_bit_integers_pack_into_a_byte():  # iree#4827
    for element in (ti.Int(1), ti.UInt(1), ti.dialects.mlir.read("si1")):
        assert ti.storage_size(Tensor(element, (8,)), packed=True) == 1


def test_shared_parts_are_laid_out_once():
    t = Struct({"a": int8, "b": float32})
    for _ in range(63):
        t = Struct({"left": t, "right": t})
    assert c.layout(t) == MemoryLayout(8 << 63, 4, {"left": 0, "right": 4 << 63})


def test_a_layout_is_a_value():
    layout = c.layout(Struct({"a": int8}))
    assert {pickle.loads(pickle.dumps(layout))} == {layout}


@pytest.mark.parametrize(
    ("t", "cause"),
    [
        (Tensor(float32, ("N",)), r"Tensor\[Float32,\(N\)\] has no layout: it has no fixed size"),
        (Struct({"a": Tensor(int8)}), r"has no layout: Tensor\[Int8\] has no fixed size"),
        *((t, "has no fixed size") for t in (ti.weak_int, ti.Float(), Vector(int8), Tensor())),
        *((t, "is not a number, vector") for t in (ti.String(), Optional(int8), ti.Tuple([]))),
        (Tensor(Tensor(Tensor(int8, [2**62] * 64), [2**62] * 64), [2**62] * 64), "is too large"),
        ("f32", "must be a type"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_has_no_layout(t, cause):
    with pytest.raises(InvalidTypeError, match=cause):
        c.layout(t)


@pytest.mark.parametrize(
    ("dialect", "t"), [(metal, ti.float64), (c, Vector(int8, 4)), (cuda, Vector(int8, 8))]
)
def test_what_the_system_lacks_has_no_layout_but_can_be_pointed_to(dialect, t):
    with pytest.raises(UnsupportedTypeError, match=f"{dialect.name} has no type for"):
        dialect.layout(Struct({"a": t}))
    assert dialect.layout(Pointer(t)) == MemoryLayout(8, 8)


def test_storage_size_is_what_numpy_allocates_for_structs():
    np = pytest.importorskip("numpy")
    particles = np.zeros(100, np.dtype([("alive", "?"), ("mass", "f8")], align=True))
    assert ti.storage_size(ti.type_of(particles)) == particles.nbytes == 1600
    assert ti.storage_size(ti.type_of(particles), packed=True) == 900
    reals = [t for t in c.types if not isinstance(t, ti.Complex)]
    for t in random_structs(reals, 200):
        if "Struct[()" not in str(t):
            assert ti.storage_size(Tensor(t, (3,))) == np.zeros(3, as_dtype(np, t)).nbytes


def test_storage_size_pads_an_array_of_symbolic_length():
    size = ti.storage_size(Struct({"name": Tensor(int8, ("N",)), "x": float32}))
    for n in range(9):
        fixed = Struct({"name": Tensor(int8, (n,)), "x": float32})
        assert ti.substitute(size, {"N": n}) == c.layout(fixed).size


@pytest.mark.parametrize(
    ("t", "other"),
    [
        (Struct({"v": Vector(float32, 3)}), opencl),
        (Struct({"v": Vector(float32, 3)}, packed=True), opencl),
        (Struct({"a": int8, "v": Tensor(Vector(int8, 3), (2,))}, packed=True), opencl),
        (Struct({"a": int8, "v": Vector(ti.float64, 4)}), opencl),
        (Struct({"a": int8, "z": ti.complex64}), c),
        (Struct({"inner": Struct({})}), c),
    ],
    ids=str,
)
def test_storage_size_refuses_where_systems_disagree(t, other):
    sizes = f"takes {other.layout(t).size} bytes in some systems and {cuda.layout(t).size} in"
    with pytest.raises(InvalidTypeError, match=f"{sizes} others; use layout"):
        ti.storage_size(Tensor(t, (2,)))
