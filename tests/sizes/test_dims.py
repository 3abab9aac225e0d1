"""`Dim` arithmetic, against Python's integers."""

import operator
import pickle

import pytest
from hypothesis import given, settings, strategies as st

import typeir as ti
from tests.sizes.formulas import computed, formulas, small_sizes, symbolic
from typeir import Dim, InvalidTypeError, Tensor, float32, substitute

N, M = Dim("N"), Dim("M")


@settings(max_examples=400)
@given(formulas, st.lists(small_sizes, min_size=3, max_size=3))
def test_arithmetic_agrees_with_integers(formula, points):
    dim = symbolic(formula)
    for values in points:
        if (result := computed(formula, values)) is not None:
            assert substitute(dim, values) == computed(str(dim), values) == result
            assert isinstance(dim, int) or dim.evaluate(values) == result


@given(formulas, formulas, formulas)
def test_ring_laws_hold_as_equality(x, y, z):
    a, b, c = map(symbolic, (x, y, z))
    assert a * (b + c) == c * a + b * a
    assert hash((a + b) + c) == hash(a + (c + b))
    assert a - a == 0


@given(formulas, formulas)
def test_exact_division_undoes_a_product(x, y):
    a, b = symbolic(x), symbolic(y)
    if isinstance(b, Dim):
        assert (a * b) // b == a


@given(formulas)
def test_text_repr_and_pickles_open_to_the_same_dim(formula):
    dim = symbolic(formula)
    assert Dim.parse(formula) == Dim.parse(str(dim)) == eval(repr(dim)) == dim
    assert pickle.loads(pickle.dumps(dim)) == dim


def test_canonical_forms():
    assert N * 2 == N + N
    assert N // 2 // 3 == N // 6
    assert ((N + 1) // 2 + 1) // 2 == (N + 3) // 4
    assert (4 * N + 2) // 2 == 2 * N + 1
    assert (N * N - M * M) // (N + M) == N - M
    assert type(N + 3 - N) is int
    assert N != "N"


@pytest.mark.parametrize(
    "op",
    [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, Dim.min, Dim.max],
)
def test_arithmetic_with_an_unknown_is_unknown(op):
    assert op(N, None) is op(None, N) is None


@pytest.mark.parametrize(
    "ways",
    [
        "(N+7)//8; -(-N//8); (N-1)//8+1",
        "(N+1)//2; -(-N//2); N-N//2",
        "32*((N+31)//32); N+(-N)%32; N+(32-N%32)%32; (N+31)//32*32",
        "N%8; N-N//8*8; (N+16)%8; N%8%8; N%8%16",
        "N%M; N-N//M*M; (N+M)%M; N%M%M",
        "(N-1)//M+1; -(-N//M); (N+M-1)//M",
        "min(N,4); min(min(N,8),4); min(4,N,N+1); min(N+1,5)-1; -max(-N,-4)",
        "N; max(N,min(N,512)); max(N,0); max(N,N//2); min(N,9223372036854775807)",
        "8*N; M*N*64//(M*8)",
        "N//8; M*N//(M*8); -N//-8",
        "3*N//4; 3*N//2//2",
        "3*N//2; N+N//2",
        "(N+1)%2; 1-N%2",
        "(-N)%32; 31-(N+31)%32",
        "max(N-5,0); max(N,5)-5",
        "max(5-N,0); 5-min(N,5)",
        "max(N-M,0); -min(M-N,0)",
        "(N-M)//2; -((M-N+1)//2)",
        "8-N%8; (7-N)%8+1",
        "N//(2*M); N//2//M; N//M//2",
        "N//8; M*N//8//M",
        "2*min(N,2); min(2*N,4)",
        "((M+1)//2)*((N+1)//2); (M-M//2)*(N-N//2)",
        "2*N//(M+N); 4*N//(2*N+2*M)",
    ],
)
def test_what_is_written_in_two_ways_is_one_dim_and_prints_as_the_first(ways):
    (dim,) = set(map(symbolic, ways.split("; ")))
    assert str(dim) == ways.partition(";")[0]


def test_a_formula_too_long_to_reduce_opens_as_it_was_stored():
    """In canonical form each factor is two terms, and there would be 2**20 in all."""
    text = "*".join(f"(({name}+1)//2)" for name in "abcdefghijklmnopqrst")
    dim = Dim.parse(text)
    assert (str(dim), pickle.loads(pickle.dumps(dim))) == (text, dim)
    assert substitute(dim, dict.fromkeys(dim.symbols, 5)) == 3**20


def test_a_size_padded_to_a_multiple_has_no_remainder():
    """PyTorch's report 136216."""
    padded = N + (32 - N % 32) % 32
    assert (padded, padded % 32) == ((N + 31) // 32 * 32, 0)


def test_a_quotient_by_a_sum_is_not_taken_apart():
    """PyTorch's report 134268."""
    assert substitute(2 * N // (N + M), {"N": 3, "M": 3}) == 1
    assert substitute(2 * N // (N + M), {N: 3, "M": 3}) == 1


@pytest.mark.parametrize("size", [Dim.min(N - 5, 3), (N - 5) // M])
def test_an_atom_may_be_negative(size):
    assert substitute(size, {"N": 2, "M": 1}) == -3
    assert ti.merge_dims(size + 3, 0) == ti.merge_dims(-size - 1, 2) - 2 == 0
    assert Dim.max(size, 0) != size


def test_min_and_max_take_integers_and_names():
    assert (Dim.min(3, -2, 5), Dim.max(3), Dim.max("N", 0)) == (-2, 3, N)
    for arguments in [(), (N, 1.5), (None, True)]:
        with pytest.raises(InvalidTypeError):
            Dim.min(*arguments)


@pytest.mark.parametrize("op", [min, max, operator.lt, operator.le, operator.gt, operator.ge])
@pytest.mark.parametrize("pair", [(N, 3), (3, N), (N, M)])
def test_pythons_own_order_is_refused_with_the_way_out(op, pair):
    with pytest.raises(InvalidTypeError, match=r"Dim\.min.*Sizes\.proves"):
        op(*pair)


@pytest.mark.parametrize("choose", [lambda n: n + 1 if n % 2 else n, lambda n: (n - M) or 1])
def test_the_truth_of_a_dim_is_refused_with_the_way_out(choose):
    with pytest.raises(InvalidTypeError, match=r"depends on the sizes.*Sizes\.proves.*is None"):
        choose(N)


@pytest.mark.parametrize(
    "step", ["v - v // 3", "v + v // 2", "v - (v + 1) // 4", "(2 * v + 2) // 3", "2 * v - v // 5"]
)
def test_a_formula_that_is_fed_back_grows_by_a_step(step):
    size, number, lengths = N, 1000, []
    for _ in range(30):
        size, number = (eval(step, {"v": v}) for v in (size, number))
        lengths.append(len(str(size)))
    assert lengths[29] - lengths[19] <= 1.1 * (lengths[19] - lengths[9]) <= 200
    assert size.evaluate({"N": 1000}) == Dim.parse(str(size)).evaluate({"N": 1000}) == number


def test_a_remainder_of_multiples_of_one_sum():
    """TVM's report 17765."""
    assert 64 * (N + 1) % (31 * (N + 1)) == 2 * N + 2
    assert (-7 * N - 7 * M) // (2 * N + 2 * M) == -4


def test_powers_and_divmod():
    assert ((N + 1) ** 2, N**1, N**0) == (N * N + 2 * N + 1, N, 1)
    assert (divmod(N, 8), divmod(8, N)) == ((N // 8, N % 8), (8 // N, 8 % N))
    for exponent in -1, 0.5, N, 10**6:
        with pytest.raises(InvalidTypeError):
            N**exponent


def test_divisors():
    assert (N // 2 + 8 // (N // M + 1)).divisors == (M, N // M + 1)


def test_a_zero_divisor_is_refused():
    for divide in (lambda: N // 0, lambda: N % 0, lambda: substitute(N % M, {"M": 0})):
        with pytest.raises(InvalidTypeError, match="cannot divide a size by 0"):
            divide()
    with pytest.raises(InvalidTypeError, match="N//M: a divisor is 0"):
        (N // M).evaluate({"N": 1, "M": 0})


def test_evaluate_builds_another_systems_formula():
    sympy = pytest.importorskip("sympy")
    n, m = sympy.symbols("n m", integer=True)
    built = (Dim.min(N, M, 9) - N % 8).evaluate({"N": n, "M": m}, min=sympy.Min)
    assert built == sympy.Min(n, m, 9) - sympy.Mod(n, 8)


def test_evaluate_needs_every_name():
    with pytest.raises(InvalidTypeError, match="'M' has no value"):
        (N + M).evaluate({"N": 1})
    with pytest.raises(InvalidTypeError, match="expected a mapping"):
        N.evaluate([1])


@pytest.mark.parametrize("other", [1.5, True, "M"])
def test_only_integers_mix_in(other):
    with pytest.raises(TypeError):
        N + other


def test_symbols():
    assert ((N + 1) // 2 * Dim("a b") + M - M).symbols == {"N", "a b"}


def test_substitute_reaches_every_shape_at_once():
    t = ti.Tuple([Tensor(float32, (N, M, N * 2 + M, "K"))])
    assert substitute(t, {"N": "M", "M": 3}) is ti.Tuple([Tensor(float32, (M, 3, M * 2 + 3, "K"))])
    assert substitute(t, {"N": None}) is ti.Tuple([Tensor(float32, (None, M, None, "K"))])
    assert [substitute(size, {"N": 8}) for size in ("N", 3, None)] == [8, 3, None]


def test_substitute_refuses():
    with pytest.raises(InvalidTypeError, match="cannot be negative, got -2"):
        substitute(Tensor(float32, [N - 3]), {"N": 1})
    with pytest.raises(InvalidTypeError, match="expected a mapping"):
        substitute(N, [("N", 1)])
