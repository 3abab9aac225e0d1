"""`Affine` and `Blocked` as types: building, text, pickles, sizes, the lattice and signatures."""

import array
import itertools
import math
import pickle
import random

import pytest
from hypothesis import Phase, find, given, settings

import typeir as ti
from tests.inference.test_lattice import check_pair, check_triple
from typeir import (
    InferenceError,
    InvalidTypeError,
    Tensor,
    int4,
    int8,
    parse,
    quant,
    storage_size,
    strategies as ts,
)
from typeir.cli import main
from typeir.inference import Signature, is_subtype, join, meet, unify
from typeir.quant import Affine, Blocked, mxfp4

BLOCKED = [t for t in vars(quant).values() if isinstance(t, Blocked)]
ROWS = Affine(int8, scale=[0.5, 0.25], axis=0)
AFFINE = [
    Affine(int8),
    Affine(int8, axis=0),
    Affine(int8, scale=0.1),
    Affine(int8, scale=1e-300),
    Affine(ti.uint8, ti.bfloat16, scale=2, zero_point=128),
    Affine(ti.float8_e4m3fn, scale=1, range=(-240, 240)),
    Affine(ti.Int(3), scale=[1.5], axis=-1, range=(-3, 3)),
    *(Affine(int8, scale=scale) for scale in (0.0, -0.0, -0.5)),
    Affine(int8, scale=[-0.0, -1e-3], axis=0),
    ROWS,
    Affine(int8, zero_point=[1, 2], axis=0),
    Affine(int4, scale=[[1, 2], [3, 4]], zero_point=[[0, -1], [2, 3]], axis=1, block=2),
]


@pytest.mark.parametrize("t", [*BLOCKED, *AFFINE], ids=str)
def test_text_source_and_pickles_give_the_type_back(t):
    assert parse(str(t)) is parse(ti.pretty(t, 12)) is parse(str(t).upper()) is t
    assert eval(repr(t), vars(ti)) is t
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        assert pickle.loads(stored := pickle.dumps(t, protocol)) is t
        assert b"._" not in stored


@settings(max_examples=25)
@given(ts.types(include="quant"), ts.types(include=["kernel", "quant"]))
def test_any_type_with_them_inside(a, b):
    assert parse(str(a)) is pickle.loads(pickle.dumps(a)) is a
    assert is_subtype(a, join(a, b))
    assert is_subtype(meet(a, b), a)


@pytest.mark.parametrize("word", ["quant.mx", "block="])
def test_the_strategy_reaches_each_kind(word):
    only_generating = settings(max_examples=2000, phases=[Phase.generate])
    find(ts.types(include="quant"), lambda t: word in str(t), settings=only_generating)


def test_the_text():
    assert len(BLOCKED) == 9
    assert str(Tensor(mxfp4, ("N", 32))) == "Tensor[quant.mxfp4,(N,32)]"
    assert parse("mxfp4") is parse("Blocked[MXFP4]") is Blocked(" MXFP4") is mxfp4
    assert parse("Affine[i8, f32, scale=(0.5, 0.25), zero_point=0, axis=0]") is ROWS
    assert repr(ROWS) == "quant.Affine(int8, scale=(0.5, 0.25), axis=0)"


def test_equal_meanings_are_one_type():
    same = {"zero_point": [0, 0], "range": [-128, 127]}
    assert Affine(int8, scale=array.array("f", [0.5, 0.25]), axis=0, **same) is ROWS
    assert Affine(int8, scale=iter([0.5, 0.25]), axis=0) is ROWS
    assert Affine(ti.float16, zero_point=[0.0, -0.0], axis=0) is Affine(ti.float16, axis=0)
    assert Affine(int8, scale=[2], zero_point=[1]) is Affine(int8, scale=2.0, zero_point=1)


def test_scales_from_arrays():
    np, torch = pytest.importorskip("numpy"), pytest.importorskip("torch")
    scales = [0.5, 0.25]
    for each in (np.float16(scales), list(np.float32(scales)), torch.tensor(scales).bfloat16()):
        assert Affine(int8, scale=each, zero_point=np.int8([0, 0]), axis=np.int64(0)) is ROWS
    assert Affine(int8, scale=np.float32(0.1)).scale == 0.10000000149011612
    grid = np.arange(1.0, 7).reshape(2, 3).T
    assert np.array_equal(np.asarray(Affine(int8, scale=grid, axis=0, block=2).scale), grid)


def test_the_sign_of_a_zero_scale_is_part_of_the_type():
    plus, minus = (Affine(int8, scale=[zero, 1], axis=0) for zero in (0.0, -0.0))
    assert ti.inference.join(plus, minus) is Affine(int8, axis=0)
    assert str(Affine(int8, scale=0.0).scale) != str(Affine(int8, scale=-0.0).scale)


def test_scales_read_as_tuples():
    scale = AFFINE[-1].scale
    assert scale == ((1, 2), (3, 4)) != scale[::-1]
    assert (len(scale), scale[-1][0], list(scale[0])) == (2, 3, [1, 2])
    assert hash(scale) == hash(((1, 2), (3, 4)))


@pytest.mark.parametrize(
    ("storage", "fields", "cause"),
    [
        *((int8, {"scale": s}, "must be finite") for s in (-math.inf, math.inf, math.nan)),
        (int8, {"scale": [1, math.nan], "axis": 0}, "must be finite, got nan"),
        *((int8, {"scale": s}, "must be a number") for s in ("1", True, 1j, 10**400, [1, [2]])),
        (int8, {"scale": [[1], [2, 3]], "axis": 0, "block": 2}, "one length"),
        (int8, {"scale": [], "axis": 0}, "one length"),
        (int8, {"scale": {1, 2}, "axis": 0}, "a sequence"),
        (int8, {"scale": itertools.repeat(1), "axis": 0}, "past the limit"),
        (int8, {"scale": [[1] * 10**4] * 10**4, "axis": 0, "block": 2}, "limit of 67,108,864"),
        (int8, {"scale": [1, 2]}, "several scales or zero points need an axis"),
        (int8, {"scale": 1, "axis": 0}, "one for each slice"),
        (int8, {"scale": [1, 2], "axis": 1, "block": 2}, "the tensor's rank"),
        (int8, {"block": 2}, "needs the axis"),
        (int8, {"axis": 0, "block": 0}, "a block must be"),
        (int8, {"axis": 64}, "an axis must be"),
        (int8, {"zero_point": 128}, "from -128 to 127, got 128"),
        (int8, {"zero_point": -128, "range": (-127, 127)}, "from -127 to 127"),
        (ti.uint8, {"zero_point": [0, -1], "axis": 0}, "from 0 to 255, got -1"),
        (int8, {"zero_point": 0.5}, "must be an integer"),
        (
            int8,
            {"scale": [1, 2], "zero_point": [0, 0, 0], "axis": 0},
            "the 2 scales, got 3",
        ),
        (ti.float16, {"zero_point": 1}, "float's zero point must be 0"),
        (int8, {"range": (1, 1)}, "two rising integers"),
        (int8, {"range": (0, 128)}, "128, which Int8 lacks"),
        (int8, {"range": (0, 1 << 2000)}, "2,001 bits, which Int8 lacks"),
        (ti.Float.of(4, 0, specials="fn"), {"range": (0, 4)}, "0, which"),
        (ti.float8_e4m3fn, {"range": (0, 17)}, "17, which"),
        *((t, {}, "the storage must be") for t in (ti.uint32, ti.float32, ti.bool_, ti.Int())),
        (int8, {"expressed": int8}, "must be a float"),
    ],
)
def test_a_bad_affine_is_refused(storage, fields, cause):
    with pytest.raises(InvalidTypeError, match=cause):
        Affine(storage, **fields)


@pytest.mark.parametrize(
    ("element", "good", "bad", "cause"),
    [
        (ROWS, (2, 5), (3, 2), "needs 3 scales, got 2"),
        (ROWS, ("2*N", None), ("2*N+1",), "scales, got 2"),
        (AFFINE[1], (7,), (), "has no axis 0"),
        (AFFINE[-2], (2,), (3,), "needs 3 zero points"),
        (AFFINE[-1], (2, 3), (2, 5), r"needs \(2,3\) scales, got \(2,2\)"),
        (AFFINE[-1], ("N", None), (2, 4, 1), r"needs \(2,2,1\) scales"),
        (mxfp4, (3, 64), (64, 48), "multiple of 32"),
        (mxfp4, ("N",), ("32*N+1",), "multiple of 32"),
        (quant.nvfp4, (None,), (), "multiple of 16"),
    ],
)
def test_a_tensor_refuses_a_shape_that_contradicts_its_element(element, good, bad, cause):
    good, bad = ([ti.Dim.parse(n) if type(n) is str else n for n in s] for s in (good, bad))
    for cls in (Tensor, ti.Ref):
        assert cls(element, good).element is cls(element).element is element
        with pytest.raises(InvalidTypeError, match=cause):
            cls(element, bad)


def test_sizes():
    sizes = {t.name: storage_size(Tensor(t, (32,)), packed=True) for t in BLOCKED}
    assert sizes == {
        **{"mxfp8_e4m3": 33, "mxfp8_e5m2": 33, "mxfp6_e2m3": 25, "mxfp6_e3m2": 25, "mxfp4": 17},
        **{"mxint8": 33, "nvfp4": 2 * 9 + 4, "q8_0": 34, "q4_0": 18},
    }
    assert storage_size(Tensor(mxfp4, ("N", 64))) == 66 * ti.Dim("N")
    assert storage_size(Tensor(Affine(int4, scale=1), (3,)), packed=True) == 2
    with pytest.raises(InvalidTypeError, match="in blocks of 32"):
        storage_size(mxfp4)


def test_the_lattice():
    elements = [*AFFINE, mxfp4, quant.q4_0, int8, ti.AnyType(), ti.Never()]
    samples = [*elements, *map(Tensor, elements), Tensor(ROWS, (2,)), Tensor(AFFINE[1], (3,))]
    for a, b in itertools.combinations(samples, 2):
        check_pair(a, b)
    for triple in random.Random(0).sample(list(itertools.combinations(samples, 3)), 500):
        check_triple(*triple)
    assert join(AFFINE[2], AFFINE[3]) is Affine(int8)
    assert not is_subtype(ROWS, Affine(int8))
    assert join(Affine(int8), Affine(ti.int16), rules="numpy") is ti.AnyType()
    assert unify(Affine(ti.TypeVar("T")), Affine(int8))[ti.TypeVar("T")] is int8


@pytest.mark.parametrize("rules", ti.promotion.RULE_SETS)
@pytest.mark.parametrize("t", [AFFINE[2], Tensor(mxfp4, (32,))], ids=str)
def test_no_rules_promote_them(t, rules):
    with pytest.raises(ti.PromotionError, match="dequantize"):
        ti.promote(t, t, rules=rules)


@pytest.mark.parametrize(
    ("text", "shapes", "result"),
    [
        ("(Tensor[T,(*B)]) -> Tensor[T,(*B)]", [(2, 2)], Tensor(ROWS, (2, 2))),
        ("(Tensor[T,(M,N)]) -> Tensor[T,(M,N)]", [(2, None)], Tensor(ROWS, (2, None))),
        ("(T) -> T", [(2, 2)], Tensor(ROWS, (2, 2))),
        ("(Tensor[T,(M,N)]) -> Tensor[f32,(N,M)]", [(2, 3)], Tensor(ti.float32, (3, 2))),
        ("(Tensor[T,(M,N)]) -> Tensor[T,(N,M)]", [(2, 2)], None),
        ("(Tensor[T,(M,N)]) -> Tuple[Tensor[T,(M,N)],Tensor[T,(M*N)]]", [(2, 1)], None),
        ("(Tensor[T,(?,?)]) -> Tensor[T,(?,?)]", [(2, 2)], None),
        ("(Tensor[T]) -> Tensor[T]", [(2, 2)], None),
        ("(Tensor[T,(N)]) -> T", [(2,)], None),
        ("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]", [(2,), (2, 2)], None),
    ],
)
def test_a_signature_keeps_the_axis_of_the_scales(text, shapes, result):
    signature, arguments = Signature.parse(text), [Tensor(ROWS, shape) for shape in shapes]
    if result:
        assert signature.infer(*arguments) is result
        return
    with pytest.raises(InferenceError, match=r"argument 1, element: .* may move the scales' axis"):
        signature.infer(*arguments)
    signature.infer(*(Tensor(AFFINE[2], shape) for shape in shapes))


def test_signatures_match_their_parts():
    signature = Signature.parse("(Tensor[Affine[S,E,zero_point=Z],(*B)]) -> Tensor[E,(*B)]")
    assert signature.infer(Tensor(AFFINE[4], (3,))) is Tensor(ti.bfloat16, (3,))
    signature = Signature.parse("(Tensor[Affine[S]]) -> Affine[S,scale=2]")
    assert signature.infer(Tensor(AFFINE[2])) is Affine(int8, scale=2)
    assert signature.infer(Tensor()) is signature.infer(ti.Unknown()) is ti.AnyType()
    signature = Signature.parse("(Tensor[Blocked[F],(M,N)]) -> Tensor[Blocked[F],(2*M,N)]")
    assert signature.infer(Tensor(mxfp4, (1, 32))) is Tensor(mxfp4, (2, 32))
    signature = Signature.parse("(Tensor[f32,(M,N)]) -> Tensor[mxfp4,(M,N)]")
    assert Signature.parse(str(signature)) == signature
    with pytest.raises(InferenceError, match="multiple of 32"):
        signature.infer(Tensor(ti.float32, (32, 1)))


def test_errors_and_show_abbreviate_the_scales(capsys):
    t = Tensor(Affine(int8, scale=range(1, 385), axis=0), (384, 7))
    with pytest.raises(ti.PromotionError, match=r"\(1,2,3,\.\.\. 384 in all\),axis=0\],\(384,7\)"):
        ti.promote(t, t, rules="numpy")
    main(["show", str(t)])
    main(["show", "Tensor[q4_0,(64)]"])
    shown = capsys.readouterr().out
    assert "384 in all" in shown
    assert "68 bytes, or 36 packed" in shown
    assert len(shown) < 1000


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_type_of_pytorch_s_quantized_tensors():
    torch = pytest.importorskip("torch")
    x, scales = torch.ones(2, 4), torch.tensor([0.5, 0.25])
    for dtype, storage in {
        "quint8": "u8",
        "qint8": "i8",
        "qint32": "i32",
        "quint4x2": "u4",
    }.items():
        q = torch.quantize_per_tensor(x, 0.1, 3, getattr(torch, dtype))
        assert ti.type_of(q) is Tensor(Affine(parse(storage), scale=0.1, zero_point=3), (2, 4))
    q = torch.quantize_per_channel(x, scales, torch.tensor([0, 0]), 0, torch.qint8)
    assert ti.type_of(q) is Tensor(ROWS, (2, 4))
    with pytest.raises(ti.UnsupportedTypeError, match="whole zero points"):
        ti.type_of(torch.quantize_per_channel(x, scales, scales, 0, torch.quint8))
