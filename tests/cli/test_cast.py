from fractions import Fraction

import pytest


@pytest.mark.parametrize(
    ("arguments", "value", "bits", "exact"),
    [
        ("1 --to f16", 1.0, "0x3c00", True),
        ("-0 --to bf16", -0.0, "0x8000", True),
        ("-1e5 --to f16", "-inf", "0xfc00", False),
        ("NaN --to f32", "nan", "0x7fc00000", True),
        ("1/3 --to f32", 11184811 / 2**25, "0x3eaaaaab", False),
        ("0x101 --to u8", 1, "0x01", False),
        ("-2.9 --to i4", -2, "0xe", False),
        ("True --to bool", True, "0x01", True),
        ("'1 - 2j' --to c32", [1.0, -2.0], "0x3c00 0xc000", True),
        ("'(1-2j)' --to c32", [1.0, -2.0], "0x3c00 0xc000", True),
        # Read as a double first, this would be the tie 1 + 2**-11, and go down.
        ("1.00048828125000000000001 --to f16", 1 + 2**-10, "0x3c01", False),
    ],
)
def test_cast(shell, arguments, value, bits, exact):
    facts = shell.facts(f"cast {arguments}")
    assert (facts["value"], facts["bits"], facts["exact"]) == (value, bits, exact)


def test_the_error_is_from_the_value_as_typed(shell):
    assert shell.facts("cast 0.1 --to f64")["error"] == float(Fraction(0.1) - Fraction(1, 10))
    assert shell.output("cast 0.1 --to f16").endswith("error  -2.44141e-05\n")
    assert shell.output("cast 1e-900 --to f16").endswith("error  -1e-900\n")


@pytest.mark.parametrize(
    ("arguments", "value", "remedy"),
    [
        ("2.5 --to i8 --rounding nearest_away", 3, None),
        ("2.5 --to i8 --rounding Toward-Positive", 3, None),
        ("1e30 --to f16 --rounding toward_zero", 65504, "clamped"),
        ("465 --to float8_e4m3fn", "nan", "replaced"),
        ("465 --to float8_e4m3fn --overflow ' SATURATE'", 448, "clamped"),
        ("inf --to f16", "inf", None),
        ("inf --to f16 --overflow saturate", 65504, "clamped"),
        ("nan --to i8", 0, "replaced"),
        ("300 --to u8", 44, "wrapped"),
        ("300 --to u8 --overflow saturate", 255, "clamped"),
        ("300.0 --to u8", 255, "clamped"),
        ("1+1e9j --to c32 --overflow saturate", [1, 65504], "clamped"),
        ("2j --to bool", True, None),
        ("0j --to bool", False, None),
    ],
)
def test_rounding_and_overflow(shell, arguments, value, remedy):
    facts = shell.facts(f"cast {arguments}")
    assert (facts["value"], facts["range"]) == (value, remedy)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("one --to f32", "expected a number such as 3, "),
        ("1/0 --to f32", "expected a number such as 3, "),
        ("1e99999 --to f32", "is past the limit of 2,000"),
        ("300 --to u8 --overflow error", "'300' does not fit uint8 (0 to 255)"),
        ("1 --to f16 --rounding up", "rounding must be nearest_even, "),
        ("1 --to f16 --overflow wrap", "overflow must be default, "),
        ("1j --to f32", "a complex value needs a complex type"),
        ("1 --to float", "--to must be a concrete number type, such as float32, got Float"),
    ],
)
def test_refusals(shell, arguments, message):
    assert message in shell.refusal(f"cast {arguments}")
