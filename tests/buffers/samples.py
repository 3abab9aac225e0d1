"""Codes worth converting, and the way between lists of codes and bytes."""

import array
import functools
import math
import random
from fractions import Fraction

from tests.buffers.oracle import bits_of, code_at_or_below, facts_of, is_float, size_of_code
from tests.reference import SOURCE_TABLES
from typeir import NUMBER_TYPES

TYPES = {number.name: number for number in NUMBER_TYPES}
TYPECODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
NAMED_PAIRS = {
    routine: tuple(pair)
    for routine, pair in SOURCE_TABLES["mindspore_buffers"].items()
    if isinstance(pair, list)
}


@functools.cache
def item_size(name):
    return next(size for size in (1, 2, 4, 8) if bits_of(name) <= 8 * size)


def to_bytes(codes, name):
    return array.array(TYPECODES[item_size(name)], list(codes)).tobytes()


def to_codes(buffer, name):
    return array.array(TYPECODES[item_size(name)], bytes(buffer)).tolist()


def random_bytes(size):
    return random.Random(size).randbytes(size)


def _around(codes, name):
    """The codes and their neighbours, with both signs."""
    bits = bits_of(name)
    near = {code + step for code in codes for step in (-1, 0, 1)}
    if is_float(name) and facts_of(name).signed:
        mirrored = {code ^ 2 ** (bits - 1) for code in near}
    else:
        mirrored = {-code for code in near}
    return sorted({code % 2**bits for code in near | mirrored})


@functools.cache
def edge_codes(name):
    """Zeros, the ends of the subnormals and of the range, infinities, and NaNs of each kind."""
    if not is_float(name):
        return _around([0, 2 ** (bits_of(name) - 1)], name)
    facts = facts_of(name)
    one = facts.bias << facts.mantissa_bits
    return _around([0, 1 << facts.mantissa_bits, one, facts.largest + 1, facts.nan or 0], name)


@functools.cache
def hard_codes(source, target):
    """The edges of the source, and its codes on and around the edges and ties of the target.

    A source of one byte gives all 256. A float target of one byte gives all of its ties.
    """
    if bits_of(source) <= 8:
        return list(range(256))
    if is_float(target):
        facts = facts_of(target)
        normal = 1 << facts.mantissa_bits
        one = facts.bias * normal
        # A large tie, where an integer has more digits than a double.
        large = min(one + 60 * normal, facts.largest)
        codes = [0, 1, normal - 1, normal, one, one + 1, large, facts.largest - 1, facts.largest]
        codes = [code for code in codes if 0 <= code <= facts.largest]
        if facts.bits <= 8:
            codes = range(facts.largest + 1)
        steps = [(size_of_code(c, target), size_of_code(c + 1, target)) for c in codes]
    else:
        low, high = (0, 1) if target == "bool" else facts_of(target)
        steps = [(whole, whole + 1) for whole in (0, 1, 2, -low, high - 1, high)]
    sizes = {size for a, b in steps for size in (Fraction(a + b, 2), Fraction(b))}
    if is_float(source):
        codes = [code_at_or_below(size, source) for size in sizes]
    else:
        codes = [math.floor(size) for size in sizes if size < 2 ** bits_of(source)]
    return sorted({*edge_codes(source), *_around(codes, source)})
