"""`type_of` with rules, against what each system makes of a scalar operand."""

import itertools

import pytest

import typeir as ti
from typeir import PromotionError, Tensor, type_of
from typeir.dialects import to_numpy, to_torch
from typeir.promotion import RuleSet, get_rules

np = pytest.importorskip("numpy")

SCALARS = [True, 1, 1.0, 1j, np.sqrt(64), *(np.dtype(code).type(1) for code in "?bBhiqQefFD")]


def promoted(rules, *values):
    t = get_rules(rules).try_promote(*(type_of(value, rules=rules) for value in values))
    return t and get_rules(rules).concrete(t).element


@pytest.mark.filterwarnings("ignore:Casting complex", "ignore:ComplexHalf")
@pytest.mark.parametrize("shape", [(), (2,)])
def test_pytorch(shape):
    torch = pytest.importorskip("torch")
    elements = [t for t in get_rules("torch").types if not t.weak]
    for t, scalar in itertools.product(elements, SCALARS):
        x = torch.empty(shape, dtype=to_torch(t))
        try:
            theirs = ti.dialects.torch.read(torch.result_type(x, scalar))
        except RuntimeError:
            theirs = None
        mixes_with_no_bool = t.name.startswith(("float8", "uint16", "uint32", "uint64"))
        if scalar is True and shape == () and mixes_with_no_bool:
            theirs = None  # The limit that the docs give.
        assert promoted("torch", x, scalar) is theirs, (t, repr(scalar))


@pytest.mark.parametrize(("rules", "module"), [("numpy", "numpy"), ("jax32", "jax.numpy")])
def test_numpy_and_jax_count_a_numpy_scalar_as_an_array(rules, module):
    result_type = pytest.importorskip(module).result_type
    for t, scalar in itertools.product([ti.bool_, ti.uint8, ti.float16], SCALARS):
        x = np.empty(2, to_numpy(t))
        assert type_of(scalar, rules=rules) is type_of(scalar)
        assert promoted(rules, x, scalar).name == result_type(x, scalar).name, (t, repr(scalar))


def test_the_rules_reach_into_containers():
    value = (np.int8(1), [True, "a"], {"scale": np.float32(1)})
    assert type_of(value, rules=get_rules("torch")) is ti.parse(
        "Tuple[WeakInt, List[Tensor[Bool,()], String], Dictionary[[scale],[WeakFloat]]]"
    )
    assert type_of(np.ones(()), rules="torch") is Tensor(ti.float64, ())


def test_other_rules():
    assert type_of(np.int8(1), rules=RuleSet.from_priority("torch", [ti.int8])) is ti.int8
    with pytest.raises(PromotionError, match="did you mean torch"):
        type_of(1, rules="troch")
