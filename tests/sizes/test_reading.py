"""Formulas in text: our own, and as SymPy, PyTorch and JAX print them."""

import pytest

from typeir import Dim, ParseError, Tensor, int8, parse
from typeir.inference import Signature

N, M = Dim("N"), Dim("M")


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (" N +\n M ", N + M),
        ("?", None),
        ("2**10 - 1", 1023),
        ("Min(512, N)", Dim.min(N, 512)),
        ("Mod(N, 8) + PythonMod(M, 3)", N % 8 + M % 3),
        ("floor(N/2 + 1/2)", (N + 1) // 2),
        ("floor(N/2 - M/3 + 1)", (3 * N - 2 * M) // 6 + 1),
        ("ceiling(N/M)", -(-N // M)),
        ("CeilToInt(IntTrueDiv(N, 8))", (N + 7) // 8),
        ("TruncToInt(1.5*ToFloat(N))", 3 * N // 2),
        ("ModularIndexing(N, 2, 3)", N // 2 % 3),
        ("floordiv(N + 1, 2) - mod(M, 2)", (N + 1) // 2 - M % 2),
        ("- N^2*M + 3*N**3", 3 * N * N * N - N * N * M),
        ("min(min,max)*max", Dim.min("min", "max") * Dim("max")),
    ],
)
def test_spellings(text, size):
    assert Dim.parse(text) == size


def test_truncation_is_toward_zero():
    size = Dim.parse("trunc((N - 5)/2) + Abs(N - 3)")
    assert [size.evaluate({"N": n}) for n in range(9)] == [
        int((n - 5) / 2) + abs(n - 3) for n in range(9)
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("N/2", "divide with //"),
        ("IntTrueDiv(N, 2)", "divide with //"),
        ("floor(min(N/2, 3))", "divide with //"),
        ("floor(N/0)", "cannot divide a size by 0"),
        ("floor(0.1*N)", "write it as a fraction"),
        ("floor(1e99999999999999999999*N)", "write it as a fraction"),
        ("1.5*N", "expected a dimension"),
        ("2**N", "an exponent must be an integer"),
        ("N**-1", "divide with //"),
        ("TruncToInt(49.0*(1 - IntTrueDiv(N, 49)))", "rounded twice"),
        ("N**257", "256 factors"),
        ("9**9**9", "past the limit of 8,192"),
        ("flor(N)", "unknown function 'flor'; did you mean floor"),
        ("min()", "must number 1 or more, got 0"),
        ("Mod(N)", "must number 2, got 1"),
        ("N M", "expected the end of the text"),
        pytest.param("min(" * 9999, "64 levels", id="deep calls"),
        pytest.param("N^" * 9999, "64 levels", id="deep powers"),
        pytest.param("min(" + "N," * 9999, "1,024 terms", id="many arguments"),
        (3, "reads a string"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(ParseError, match=cause):
        Dim.parse(text)


def test_types_and_signatures_have_the_same_grammar():
    t = Tensor(int8, ("min", 7 % N, Dim.max("max", 2)))
    assert str(t) == "Tensor[Int8,(min,7%N,max(max,2))]"
    assert parse(str(t)) is t
    diagonal = Signature.parse("(Tensor[T,(*B,M,N)]) -> Tensor[T,(*B,min(M,N))]")
    assert diagonal.infer(Tensor(int8, (5, 3))) is Tensor(int8, (3,))
