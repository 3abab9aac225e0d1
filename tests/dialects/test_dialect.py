import contextlib
import copy
import enum
import pickle
import subprocess
import sys

import pytest

import typeir as ti
from tests.reference import SOURCE_TABLES
from typeir import InvalidTypeError, Tensor, UnsupportedTypeError, Vector, dialects, float16
from typeir.dialects import DIALECTS, Dialect, c, cuda, dlpack, metal, numpy, oneflow, onnx, opencl

FLOAT16 = {
    "numpy": "float16",
    "torch": "float16",
    "onnx": 10,
    "tflite": 1,
    "mindspore": 42,
    "dlpack": (2, 16, 1),
    "oneflow": "kFloat16",
    "safetensors": "F16",
    "mlir": "f16",
    "c": "_Float16",
    "cuda": "__half",
    "opencl": "half",
    "metal": "half",
}
VECTORS = [Vector(t, lanes) for t in ti.NUMBER_TYPES for lanes in (1, 2, 3, 4, 5, 8, 16, 1 << 16)]
each_dialect = pytest.mark.parametrize("dialect", DIALECTS.values(), ids=list(DIALECTS))


def test_the_thirteen():
    assert {name: dialect.spell(float16) for name, dialect in DIALECTS.items()} == FLOAT16
    assert all(getattr(dialects, name) is dialect for name, dialect in DIALECTS.items())


@each_dialect
def test_a_type_comes_back_or_is_refused_by_name(dialect):
    for t in (*ti.NUMBER_TYPES, *VECTORS):
        try:
            outcome = dialect.read(dialect.spell(t))
        except UnsupportedTypeError as error:
            outcome = str(error)
        assert outcome is t or outcome.startswith(f"{dialect.name} has no type for {t}")


@each_dialect
def test_there_are_no_near_misses(dialect):
    for t in (ti.weak_float, ti.BFloat(), Vector(float16), ti.Ref(ti.Int()), ti.List([float16])):
        with pytest.raises(UnsupportedTypeError, match=dialect.name):
            dialect.spell(t)
    for spelling in (
        True,
        1.0,
        None,
        "",
        "nothing\x1b",
        b"f16",
        [],
        {},
        -1,
        10**5000,
        (1, 2),
        ti.int8,
    ):
        with pytest.raises(UnsupportedTypeError, match=dialect.name) as caught:
            dialect.read(spelling)
        assert str(caught.value).isprintable()
    for t in ("float16", [], ti.Float):
        with pytest.raises(InvalidTypeError, match="must be a type"):
            dialect.spell(t)


@each_dialect
def test_case_and_spacing_do_not_matter(dialect):
    for t in dialect.types:
        if isinstance(spelling := dialect.spell(t), str):
            assert dialect.read(f" {spelling.swapcase().replace(' ', chr(9))}\r\n") is t


@each_dialect
def test_a_built_in_dialect_is_one_object(dialect):
    assert pickle.loads(pickle.dumps(dialect)) is copy.deepcopy(dialect) is dialect
    assert b"._" not in pickle.dumps(dialect)


@pytest.mark.parametrize(
    ("dialect", "spelling", "t"),
    [
        (opencl, "float16", Vector(ti.float32, 16)),
        (opencl, "long", ti.int64),
        (metal, "bool3", Vector(ti.bool_, 3)),
        (metal, "bfloat4", Vector(ti.bfloat16, 4)),
        (metal, "ulong2", Vector(ti.uint64, 2)),
        (cuda, "__half2", Vector(float16, 2)),
        (cuda, "int4", Vector(ti.int32, 4)),
        (cuda, "__nv_fp8x4_e4m3", Vector(ti.float8_e4m3fn, 4)),
        (dlpack, (2, 32, 4), Vector(ti.float32, 4)),
        (dlpack, (6, 8, 1), ti.bool_),
    ],
)
def test_spellings_that_need_care(dialect, spelling, t):
    assert (dialect.spell(t), dialect.read(spelling)) == (spelling, t)


@pytest.mark.parametrize(
    ("dialect", "t", "cause"),
    [
        (cuda, Vector(float16, 4), "its vectors of Float16 have 2 lanes"),
        (opencl, Vector(ti.int8, 5), "have 2, 3, 4, 8 or 16 lanes"),
        (opencl, Vector(ti.bool_, 2), r"Vector\[Bool,2\]$"),
        (metal, Vector(float16, 8), "have 2, 3 or 4 lanes"),
        (metal, ti.float64, "Float64$"),
        (dlpack, Vector(float16, 1), "2 to 65,535 lanes"),
        (onnx, ti.weak_int, r"rules\.concrete"),
        (onnx, ti.Int(), "with a width"),
        (onnx, Tensor(float16), "spell its element"),
    ],
)
def test_why_a_type_is_refused(dialect, t, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        dialect.spell(t)


@pytest.mark.parametrize(
    ("dialect", "spelling", "cause"),
    [
        (c, "long", "width depends on the platform"),
        (cuda, "unsigned long int", "width depends on the platform"),
        (c, "char", "sign depends on the platform"),
        (c, "signed unsigned int", "cannot read"),
        (c, "unsigned float", "cannot read"),
        (numpy, "flaot32", "did you mean 'float32'"),
        (cuda, "uint", "cuda; typeir show TYPE prints"),
        (cuda, "ulong", "width depends on the platform"),
        (opencl, "bfloat16", "opencl; typeir show TYPE prints"),
        (onnx, "FLOAT", "its spellings are like 1"),
        (dlpack, (3, 64, 1), "the code 3"),
        (dlpack, (2, 8, 1), "16, 32 or 64 bits"),
        (dlpack, (2, 16, 0), "lanes must be 1 to"),
        (numpy, "U8", "case matters"),
    ],
)
def test_why_a_spelling_is_refused(dialect, spelling, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        dialect.read(spelling)


@pytest.mark.parametrize("dialect", [onnx, dialects.tflite, dialects.mindspore])
def test_types_that_are_numbered_come_in_that_order(dialect):
    assert list(dialect.types) == sorted(dialect.types, key=dialect.spell)


def test_cudas_other_names_for_half():
    assert cuda.read("__nv_half") is cuda.read("nv_half") is float16
    assert cuda.read("__nv_half2") is cuda.read("nv_half2") is ti.Vector(float16, 2)


def test_any_integer_or_sequence_is_read():
    assert dialects.mindspore.read(ti.TypeId.FLOAT16) is dlpack.read([2, 16, 1]) is float16


def test_oneflow_is_as_recorded():
    recorded = {name: tuple(x) for name, x in SOURCE_TABLES["oneflow"]["from_dlpack"].items()}
    assert {oneflow.spell(t): dlpack.spell(t) for t in oneflow.types} == recorded
    taken = {}
    for triple in ((x, bits, lanes) for x in range(19) for bits in range(129) for lanes in (1, 2)):
        with contextlib.suppress(UnsupportedTypeError):
            taken[triple] = oneflow.from_dlpack(triple)
    assert taken == {triple: name for name, triple in recorded.items()}


@pytest.mark.parametrize(
    ("triple", "cause"),
    [
        ((2, 32, 4), "lanes must be 1, got 4"),
        ((5, 64, 2), "lanes must be 1, got 2"),
        ((1, 16, 1), "width must be 8 bits, got 16"),
        ((5, 64, 1), "complex"),
        ((6, 8, 1), "code must be 0, 1, 2 or 4, got 6"),
        ("kFloat", r"\(code, bits, lanes\)"),
    ],
)
def test_oneflow_refuses_with_the_cause(triple, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        oneflow.from_dlpack(triple)


def test_a_user_s_dialect():
    table = {float16: "f16", Vector(float16, 2): "vec2<f16>"}
    wgsl = Dialect("wgsl", table, aliases={"vec2h": Vector(float16, 2)})
    table.clear()
    for dialect in (wgsl, pickle.loads(pickle.dumps(wgsl))):
        assert dialect.types == (float16, Vector(float16, 2))
        assert dialect.spell(dialect.read(" VEC2H")) == "vec2<f16>"
    with pytest.raises(UnsupportedTypeError, match="wgsl has no type for Int8"):
        wgsl.spell(ti.int8)


class Shading(Dialect):
    def __init__(self, version):
        super().__init__("wgsl", {Vector(float16, 2): "vec2<f16>"})
        self.version = version


def test_a_subclass_with_its_own_constructor_is_copied_and_pickled():
    for twin in (copy.deepcopy(Shading(3)), pickle.loads(pickle.dumps(Shading(3)))):
        assert (twin.version, twin.read("Vec2 < f16 >")) == (3, Vector(float16, 2))


def test_a_user_s_enum_is_also_read_as_integers():
    code = enum.IntEnum("Code", ["HALF"])
    dialect = Dialect("coded", {float16: code.HALF})
    assert dialect.spell(dialect.read(1)) is code.HALF


def test_case_matters_where_it_tells_types_apart():
    dialect = Dialect("cased", {ti.int8: "ab", ti.uint8: "AB"})
    assert dialect.read(" AB ") is ti.uint8
    with pytest.raises(UnsupportedTypeError, match="it could be 'ab' or 'AB'"):
        dialect.read("Ab")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("x", {ti.int8: "a", ti.uint8: "a"}), "both Int8 and UInt8"),
        (("x", {ti.int8: "a"}, {"a": ti.uint8}), "both Int8 and UInt8"),
        (("x", {"a": ti.int8}), "must be a type"),
        (("x", {ti.int8: []}), "hashable"),
        (("x", [ti.int8]), "mapping"),
        ((3, {}), "string"),
    ],
)
def test_a_bad_table(arguments, cause):
    with pytest.raises(InvalidTypeError, match=cause):
        Dialect(*arguments)


def test_no_system_s_package_is_imported():
    program = """
import sys
before = set(sys.modules)
import typeir
for dialect in typeir.dialects.DIALECTS.values():
    dialect.read(dialect.spell(typeir.float16))
    try:
        dialect.read(object())
    except typeir.UnsupportedTypeError:
        pass
typeir.type_of([b"", 1]), typeir.from_annotation(list[int]), typeir.codegen.micro
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert set(loaded) - sys.stdlib_module_names == {"attr", "attrs", "typeir"}
