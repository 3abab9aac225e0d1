"""Random integer widths and float formats, each as a type and as the oracle's facts."""

import random
from typing import NamedTuple

from hypothesis import strategies as st

from tests.buffers.oracle import (
    BITS,
    code_at_or_below,
    facts_of,
    float_facts,
    integer_facts,
    is_float,
    size_of_code,
)
from tests.buffers.samples import TYPES, hard_codes, item_size
from typeir import Float, Int, UInt

SPECIALS = ("ieee", "fn", "fnuz", "finite", "p3109")


class Format(NamedTuple):
    type: object
    facts: object

    def __repr__(self):
        return str(self.type)


def built_in(name):
    return Format(TYPES[name], name)


def integer(bits, signed):
    return Format((Int if signed else UInt)(bits), integer_facts(bits, signed))


def floating(exponent_bits, mantissa_bits, bias, signed=True, specials="ieee"):
    t = Float.of(exponent_bits, mantissa_bits, bias=bias, signed=signed, specials=specials)
    return Format(t, float_facts(exponent_bits, mantissa_bits, bias, signed, specials))


@st.composite
def floats(draw, max_bits=64):
    """Any float, and often one whose range ends near an end of float32's or float64's."""
    specials = draw(st.sampled_from(SPECIALS))
    signed = specials in ("fnuz", "p3109") or draw(st.booleans())
    least_mantissa = int(specials in ("ieee", "p3109"))
    room = max_bits - signed
    exponent = draw(st.integers(1 + (specials == "ieee"), min(11, room - least_mantissa)))
    most_mantissa = min(room - exponent, 52 if exponent < 11 or specials == "ieee" else 51)
    mantissa = draw(st.integers(least_mantissa, most_mantissa) | st.just(most_mantissa))
    # The powers of two of the largest and smallest values, with a bias of 0.
    top = float_facts(exponent, mantissa, 0, signed, specials).largest >> mantissa
    bottom = 1 - mantissa if mantissa else 0
    near = [2 ** (exponent - 1) - 1, top - 127, 127, bottom + 126, bottom + 149, bottom - 104]
    lowest, highest = top - 1023, bottom + 1074
    nearby = st.builds(int.__add__, st.sampled_from([*near, lowest, highest]), st.integers(-3, 3))
    bias = draw(st.just(near[0]) | nearby | st.integers(lowest, highest))
    return floating(exponent, mantissa, min(max(bias, lowest), highest), signed, specials)


integers = st.builds(integer, st.integers(1, 64), st.booleans())
formats = st.one_of(floats(8), floats(16), floats(25), floats(), integers)
built_ins = st.sampled_from(["float32", "float32", "float64", "float16", *BITS]).map(built_in)
pairs = st.tuples(built_ins, formats) | st.tuples(formats, built_ins) | st.tuples(formats, formats)


def codes_to_convert(source, target):
    """The hard codes, some around random ties of the target, and some with spare bits set."""
    generator = random.Random(0)
    width, codes = 8 * item_size(source), list(hard_codes(source, target))
    if width > 8 and is_float(source) and is_float(target):
        for code in (generator.randint(0, facts_of(target).largest) for _ in range(8)):
            tie = (size_of_code(code, target) + size_of_code(code + 1, target)) / 2
            below = code_at_or_below(tie, source) + generator.choice([0, facts_of(source).sign])
            codes += [(below + step) % 2**width for step in (-1, 0, 1)]
    return codes + [generator.getrandbits(width) for _ in range(32)]
