"""The built-in rule sets: one function a system, which is called when its rules are first used.

Users see the order of `types`, in their tables and in the cases that a seed draws.
"""

import functools
from collections.abc import Mapping, Sequence

from typeir._mindspore import PRIORITY_ORDER
from typeir._support.caches import memoized
from typeir._types import number_table as n
from typeir._types.casting import can_cast, is_within, reach_of
from typeir._types.numbers import Complex, Float, Number, UInt, real_part
from typeir.promotion._operands import WIDE_DEFAULTS, category, is_inexact, width
from typeir.promotion._rule_parts import Lattice, OfOperands, Operators, fold
from typeir.promotion._rule_set import RuleSet

_SIGNED = (n.int8, n.int16, n.int32, n.int64)
_UNSIGNED = (n.uint8, n.uint16, n.uint32, n.uint64)
_INTO_WIDER_SIGNED = ([n.uint8, n.int16], [n.uint16, n.int32], [n.uint32, n.int64])
_BY_RANK = (n.bool_, n.int8, n.uint8, n.int16, n.uint16, n.int32, n.uint32, n.int64, n.uint64)
_FLOATS = (n.float16, n.bfloat16, n.float32, n.float64)
_FLOAT8 = (n.float8_e4m3fn, n.float8_e4m3fnuz, n.float8_e5m2, n.float8_e5m2fnuz)
_DEFAULTS: dict[Number, Number] = {n.weak_int: n.int64, n.weak_float: n.float32}
"""The types of literals in machine learning, where `WIDE_DEFAULTS` has those of Python."""


def widening() -> RuleSet:
    """The default: the order of `priority`, but a result holds each operand of its own kind."""
    order = Lattice.of_chains(
        [n.bool_, n.weak_int, *_SIGNED, n.weak_float, n.float16, n.float32, n.float64],
        [n.weak_int, n.uint8, n.int16],
        [n.weak_float, n.bfloat16, n.float32],
    )
    return RuleSet(name="widening", types=PRIORITY_ORDER, rule=order.join, defaults=_DEFAULTS)


def priority() -> RuleSet:
    """The order of MindSpore's `type_priority_map`: the highest operand wins."""
    return RuleSet.from_priority("priority", PRIORITY_ORDER, _DEFAULTS)


def mindspore() -> RuleSet:
    """MindSpore 2.10: a lattice, whose result is never left weak."""
    ranked = (n.bool_, n.weak_int, n.uint8, *_SIGNED, n.weak_float, *_FLOATS, n.complex64)
    unsigned = (n.uint16, n.uint32, n.uint64)
    order = Lattice.of_chains(
        [n.bool_, n.weak_int, n.uint8, n.int16],
        [n.weak_int, *_SIGNED, n.weak_float, n.float16, n.float32, n.float64, n.complex128],
        [n.weak_float, n.bfloat16, n.float32, n.complex64, n.complex128],
        *([n.bool_, t] for t in unsigned),
    )

    def promote(numbers: Sequence[Number]) -> Number | None:
        result = order.join(numbers)
        return result and _DEFAULTS.get(result, result)

    types = (*ranked, *unsigned, n.complex128)
    return RuleSet(
        name="mindspore", types=types, rule=promote, keeps_literals=True, defaults=_DEFAULTS
    )


def numpy() -> RuleSet:
    """NumPy 2: the first type that is safe for all arrays. Of a literal, the category counts."""
    order = (*_BY_RANK, n.float16, n.float32, n.float64, n.complex64, n.complex128)

    @functools.cache
    def is_safe(source: Number, t: Number) -> bool:
        # NumPy calls float64 safe for the 64-bit integers, though it rounds them.
        return can_cast(source, t) or (not is_inexact(source) and real_part(t) is n.float64)

    def first_safe(*arrays: Number) -> Number:
        return next(t for t in order if all(is_safe(source, t) for source in arrays))

    def promote(numbers: Sequence[Number]) -> Number:
        result = first_safe(*{t for t in numbers if not t.weak})
        highest = max(numbers, key=category)
        if category(highest) <= category(result):
            return result
        # A complex literal keeps the precision of a float.
        return first_safe(result, n.complex64) if is_inexact(result) else WIDE_DEFAULTS[highest]

    def kind(t: Number) -> tuple[int, bool]:
        """Order the kinds of `same_kind` casting, where unsigned is below signed."""
        return category(t), not isinstance(t, UInt)

    return RuleSet(
        name="numpy",
        types=(*order, *WIDE_DEFAULTS),
        rule=promote,
        keeps_literals=True,
        defaults=WIDE_DEFAULTS,
        operators=Operators(
            divide=lambda t: max(t, n.weak_float if t.weak else n.float64, key=category),
            float_math=lambda t: first_safe(WIDE_DEFAULTS.get(t, t), n.float16),
            sum=_wide_sum,
            abs=real_part,
            can_store=lambda result, target: kind(result) <= kind(target),
        ),
    )


def _wide_sum(t: Number) -> Number:
    """Return the type of a sum in NumPy and JAX, which add integers in 64 bits."""
    if is_inexact(t):
        return WIDE_DEFAULTS.get(t, t)
    return n.uint64 if isinstance(t, UInt) else n.int64


def torch() -> RuleSet:
    """PyTorch 2.13: three tiers, which are tensors with dimensions, those of rank 0, and literals.

    Each tier is promoted apart, and a lower one counts only if it brings a higher category.
    """
    defaults = _DEFAULTS | {n.weak_complex: n.complex64}
    ranked = (n.bool_, n.uint8, *_SIGNED, *_FLOATS, n.complex32, n.complex64, n.complex128)
    order = Lattice.of_chains(
        [n.bool_, n.uint8, n.int16],
        [n.bool_, *_SIGNED, n.float16, n.float32, n.float64, n.complex128],
        [n.int64, n.bfloat16, n.float32, n.complex64],
        [n.float16, n.complex32, n.complex64, n.complex128],
    )
    # Outside the lattice: the first mix only with its real floats, and the second with nothing.
    unsigned, float8 = (n.uint16, n.uint32, n.uint64), (*_FLOAT8, n.float8_e8m0fnu)

    def pair(a: Number, b: Number) -> Number | None:
        if a is b:
            return a
        if a in float8 or b in float8:
            return None
        if a in unsigned or b in unsigned:
            return next((t for t in (a, b) if isinstance(t, Float)), None)
        return order.join([a, b])

    def across_tiers(lower: Number, higher: Number) -> Number | None:
        if category(lower) <= category(higher):
            return higher
        if isinstance(lower, Complex):  # A float keeps its precision.
            return pair(higher, n.complex32) if isinstance(higher, Float) else lower
        return pair(higher, lower)

    def promote(numbers: Sequence[Number], rank_0: Sequence[Number] = ()) -> Number | None:
        tiers = [defaults[t] for t in numbers if t.weak], rank_0, [t for t in numbers if not t.weak]
        return fold(across_tiers, [fold(pair, tier) for tier in tiers if tier])

    return RuleSet(
        name="torch",
        types=(*ranked, *unsigned, *float8, *defaults),
        rule=promote,
        rank_0_rule=promote,
        keeps_literals=True,
        defaults=defaults,
        operators=Operators(
            divide=lambda t: max(t, n.weak_float if t.weak else n.float32, key=category),
            float_math=lambda t: defaults.get(t, t) if is_inexact(t) else n.float32,
            sum=lambda t: defaults.get(t, t) if is_inexact(t) else n.int64,
            abs=lambda t: None if t is n.bool_ else real_part(t),
            can_store=lambda result, target: category(result) <= category(target),
        ),
    )


def jax() -> RuleSet:
    """JAX 0.10 with 64-bit types on: a lattice in which literals have their own places."""
    return _jax("jax", narrowed={})


def jax32() -> RuleSet:
    """JAX 0.10 as it starts up: the same lattice, with every 64-bit operand and result narrowed."""
    narrowed = {n.int64: n.int32, n.uint64: n.uint32, n.float64: n.float32}
    return _jax("jax32", narrowed | {n.complex128: n.complex64})


def _jax(name: str, narrowed: Mapping[Number, Number]) -> RuleSet:
    small_integers = (n.int2, n.int4, n.uint2, n.uint4)
    small_floats = [t for t in n.NUMBER_TYPES if isinstance(t, Float) and t.bits < 16]
    usual = (n.bool_, n.weak_int, *_UNSIGNED, *_SIGNED, n.weak_float, *_FLOATS, n.weak_complex)
    types = (*usual, n.complex64, *small_integers, *small_floats, n.complex128)
    order = Lattice.of_chains(
        [n.bool_, n.weak_int, *_UNSIGNED, n.weak_float],
        [n.weak_int, *_SIGNED, n.weak_float, n.float16, n.float32, n.float64, n.complex128],
        *_INTO_WIDER_SIGNED,
        [n.weak_float, n.bfloat16, n.float32, n.complex64],
        [n.weak_float, n.weak_complex, n.complex64, n.complex128],
        *([n.weak_int, t] for t in small_integers),
        *([n.weak_float, t] for t in small_floats),
    )

    def inexact(t: Number) -> Number | None:
        if is_inexact(t) or t.weak:
            return max(t, n.weak_float, key=category)
        return {2: None, 64: n.float64}.get(t.bits, n.float32)

    def narrow(t: Number) -> Number:
        return narrowed.get(t, t)

    def promote(numbers: Sequence[Number]) -> Number | None:
        result = order.join(map(narrow, numbers))
        return result and narrow(result)

    defaults = {weak: narrow(t) for weak, t in WIDE_DEFAULTS.items()}
    operators = Operators(
        divide=lambda t: inexact(t) or t,  # The 2-bit integers divide as integers.
        float_math=inexact,
        sum=lambda t: None if t in small_integers else narrow(_wide_sum(t)),
        abs=lambda t: None if t in (n.int2, n.int4) else real_part(t),
    )
    return RuleSet(name=name, types=types, rule=promote, defaults=defaults, operators=operators)


def array_api() -> RuleSet:
    """The array API standard, 2025.12: bools, integers and floats do not mix."""
    order = Lattice.of_chains(
        [n.bool_],
        [n.weak_int, *_UNSIGNED],
        [n.weak_int, *_SIGNED],
        *_INTO_WIDER_SIGNED,
        [n.weak_int, n.weak_float, n.float32, n.float64, n.complex128],
        [n.weak_float, n.weak_complex, n.complex64, n.complex128],
        [n.float32, n.complex64],
    )
    integers = (n.weak_int, n.uint8, n.uint16, n.uint32, n.int8, n.int16, n.int32)
    inexact = (n.weak_float, n.float32, n.float64, n.weak_complex, n.complex64)
    types = (n.bool_, *integers, *inexact, n.uint64, n.int64, n.complex128)
    return RuleSet(name="array_api", types=types, rule=order.join, defaults=WIDE_DEFAULTS)


def c() -> RuleSet:
    """C's usual arithmetic conversions, where int has 32 bits and long has 64."""
    literals: dict[Number, Number] = {n.weak_int: n.int32, n.weak_float: n.float64}
    # The integer promotions: nothing is computed in less than an int.
    read_as = dict.fromkeys([n.bool_, n.int8, n.uint8, n.int16, n.uint16], n.int32) | literals
    order = Lattice.of_chains(
        [n.int32, n.uint32, n.int64, n.uint64, n.float16, n.float32, n.float64],
        [n.float16, n.complex32, n.complex64, n.complex128],
        [n.float32, n.complex64],
        [n.float64, n.complex128],
    )
    return RuleSet(
        name="c",
        types=(*read_as, *order.types),
        rule=lambda numbers: order.join(read_as.get(t, t) for t in numbers),
        keeps_literals=True,
        defaults=literals,
    )


def exact() -> RuleSet:
    """The narrowest type that holds every value of every operand, which may be of any format.

    It is a built-in type or, if that is no wider, an operand. It is never of a lower category
    than an operand, not even for a float whose values are all integers.
    """

    def limits(t: Number) -> tuple[float, ...]:
        return (*reach_of(t), category(t))

    built_in = {t: limits(t) for t in sorted(n.NUMBER_TYPES, key=width)}

    @memoized(count=128)  # By the limits and not the operands, so that it keeps no format alive.
    def narrowest(needed: tuple[float, ...]) -> Number | None:
        return next((t for t, reach in built_in.items() if is_within(needed, reach)), None)

    def promote(numbers: Sequence[Number]) -> Number | None:
        own = {t: built_in.get(t) or limits(t) for t in set(numbers)}
        needed = tuple(map(max, own[numbers[0]], *own.values()))
        if own.keys() <= built_in.keys():
            return narrowest(needed)
        holders = sorted((t for t in own if t not in built_in and own[t] == needed), key=str)
        return min(filter(None, [*holders, narrowest(needed)]), key=width, default=None)

    return RuleSet(name="exact", types=n.NUMBER_TYPES, rule=promote, takes_any_format=True)


def triton() -> RuleSet:
    """Triton 3.9: C's ranks without its promotion to int. Of a literal, the category counts."""
    defaults: dict[Number, Number] = {n.weak_int: n.int32, n.weak_float: n.float32}
    order = (*_BY_RANK, *_FLOAT8, n.bfloat16, n.float16, n.float32, n.float64)
    unsigned, has_math = (n.bool_, *_UNSIGNED), (n.weak_float, n.float32, n.float64)

    def pair(a: Number, b: Number) -> Number | None:
        low, high = sorted((a, b), key=order.index)
        if low is high:
            return high
        if high in _FLOAT8:
            return n.float16 if low in _FLOAT8 else None
        return n.float32 if high is n.bfloat16 else high

    def that_count(numbers: Sequence[Number]) -> list[Number]:
        """Return the concrete operands, and the default of a literal that is above them all."""
        concrete = [t for t in numbers if not t.weak]
        highest = max([*concrete, *numbers], key=category)
        return [*concrete, defaults[highest]] if highest.weak else concrete

    def divide(*numbers: Number) -> Number | None:
        if all(t.weak for t in numbers):
            return n.weak_float
        operands = that_count(numbers)
        if not any(map(is_inexact, operands)) and len({t in unsigned for t in operands}) > 1:
            return None
        return n.float64 if n.float64 in operands else n.float32

    def sum_of(t: Number) -> Number:
        if t.weak or is_inexact(t) or width(t) >= 32:
            return defaults.get(t, t)
        return n.uint32 if t in unsigned else n.int32

    return RuleSet(
        name="triton",
        types=(*order, *defaults),
        rule=lambda numbers: fold(pair, that_count(numbers)),
        keeps_literals=True,
        defaults=defaults,
        operators=Operators(
            divide=OfOperands(divide, "divide"),
            float_math=lambda t: defaults.get(t, t) if t in has_math else None,
            sum=sum_of,
            abs=lambda t: defaults.get(t, t),
        ),
    )


# Tables name the rule sets in this order.
_ALL = (widening, priority, mindspore, numpy, torch, jax, jax32, array_api, c, exact, triton)
SYSTEMS = {system.__name__: system for system in _ALL}
ADVISED = tuple(name for name in SYSTEMS if name not in ("priority", "triton"))
"""Those that an error may suggest. One loses precision, and one serves only its own language."""
