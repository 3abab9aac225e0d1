"""`can_cast`, against what NumPy and ml_dtypes really do to values."""

import pytest

import typeir as ti
from typeir import NUMBER_TYPES, Complex, Float, can_cast

REALS = [t for t in NUMBER_TYPES if not isinstance(t, Complex)]


@pytest.fixture(scope="module")
def values():
    """Every value of each narrow type, and the hardest ones of each wide type."""
    np, ml_dtypes = pytest.importorskip("numpy"), pytest.importorskip("ml_dtypes")

    def listed(t):
        if isinstance(t, Float) and t.bits <= 16:
            codes = np.arange(2**t.bits, dtype=f"u{np.dtype(t.name).itemsize}")
            with np.errstate(invalid="ignore"):
                return codes.view(t.name).astype(float).tolist()
        if isinstance(t, Float):
            info = np.finfo(t.name)
            return [float(x) for x in (info.max, info.smallest_subnormal, 1 + info.eps, "inf")]
        low, high = (
            (0, 1) if t is ti.bool_ else (ml_dtypes.iinfo(t.name).min, ml_dtypes.iinfo(t.name).max)
        )
        return range(low, high + 1) if t.bits <= 16 else [low, high]

    def holder(t):
        if isinstance(t, Float) and t.bits > 16:
            return lambda x: x != x or np.dtype(t.name).type(x).item() == x
        if t.bits > 16:
            low, high = listed(t)
            return lambda x: low <= x <= high and x % 1 == 0 and repr(x) != "-0.0"
        members = {float(x).hex() for x in listed(t)}
        return lambda x: float(x).hex() in members and (float(x) == x or x != x)

    with np.errstate(over="ignore"):
        yield {t: (listed(t), holder(t)) for t in REALS}


@pytest.mark.parametrize("source", REALS, ids=str)
def test_real_types(source, values):
    for target in REALS:
        holds = values[target][1]
        assert can_cast(source, target) == all(map(holds, values[source][0])), target


@pytest.mark.parametrize(
    ("source", "target", "answer"),
    [
        (ti.float32, ti.complex64, True),
        (ti.float64, ti.complex64, False),
        (ti.int8, ti.complex32, True),
        (ti.int64, ti.complex128, False),
        (ti.complex32, ti.complex64, True),
        (ti.complex128, ti.complex64, False),
        (ti.complex32, ti.float64, False),
        (ti.complex32, ti.bool_, False),
    ],
)
def test_complex_types(source, target, answer):
    assert can_cast(source, target) is answer


@pytest.mark.parametrize("other", [ti.Int(), ti.weak_int, ti.Tensor(ti.int8), "int8"])
def test_only_concrete_numbers(other):
    with pytest.raises(ti.InvalidTypeError, match="each argument of can_cast must be a"):
        can_cast(other, ti.int64)
