"""CUDA, against nvcc. These are collected only where it is installed."""

import subprocess

from tests.dialects.compilers import arithmetic, assertions, compile_text, names
from tests.dialects.structs import Program, random_structs
from typeir import Complex, Float, Vector, float8_e8m0fnu, float32, float64, storage_size
from typeir.dialects import cuda
from typeir.kernel import Index, Pointer

HEADERS = ["cstdint", "type_traits", "cuComplex.h"]
HEADERS += [f"cuda_{kind}.h" for kind in ("fp16", "bf16", "fp8", "fp6", "fp4")]


def is_struct(t):
    return isinstance(t, Complex) or (isinstance(t, Float) and t not in (float32, float64))


def test_nvcc_agrees(tmp_path):
    conditions = []
    for name, t in names(cuda):
        # Only fp4 is packed: four fp6 values take four bytes.
        packed = isinstance(t, Vector) and t.element.bits == 4
        conditions.append(f"sizeof({name}) == {storage_size(t, packed)}")
        if isinstance(t, Vector) and not is_struct(t.element):
            conditions += arithmetic(f"decltype({name}::x)", t.element)
        elif not isinstance(t, Vector) and not is_struct(t):
            conditions += arithmetic(name, t)

    # A format is known by what it makes of a few values, which the host can compute.
    narrow = [t for t in cuda.types if isinstance(t, Float) and is_struct(t)]
    values = [(t, value) for t in narrow for value in (t.max, t.smallest_subnormal, 1 + t.eps)]
    checks = [f"if (double({cuda.spell(t)}({x!r})) != {x!r}) return 1;" for t, x in values]
    # Where the docs say that CUDA differs from `convert`.
    differences = [(t, "NAN", t.max) for t in narrow if not t.format.has_nan]
    differences += [(float8_e8m0fnu, "-4.0", 4.0), (float8_e8m0fnu, "0.0", 2.0**-127)]
    checks += [f"if (double({cuda.spell(t)}({x})) != {y!r}) return 1;" for t, x, y in differences]

    text = "".join(f"#include <{header}>\n" for header in HEADERS)
    text += assertions(conditions, "static_assert") + f"int main() {{ {' '.join(checks)} }}\n"
    assert compile_text(["nvcc", "-w", "-o", "check"], text, tmp_path, ".cu") == ""
    assert subprocess.run([tmp_path / "check"]).returncode == 0


def test_nvcc_agrees_on_layouts(tmp_path):
    leaves = [*cuda.types, Index(), Pointer(float32), Pointer(Pointer(float64, "shared"))]
    program = Program(cuda, random_structs(leaves, 300), "alignof")
    conditions = [condition.replace("__builtin_", "") for condition in program.conditions]
    text = "".join(f"#include <{header}>\n" for header in [*HEADERS, "cstddef"])
    text += program.declarations + assertions(conditions, "static_assert")
    assert compile_text(["nvcc", "-w", "-ptx"], text, tmp_path, ".cu") == ""
