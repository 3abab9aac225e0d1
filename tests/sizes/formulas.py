"""Random formulas as Python text, to compute both with integers and with `Dim`s."""

from hypothesis import strategies as st

from typeir import Dim

NAMES = "NMK"


def computed(formula, values):
    """Return the formula's value by Python's integers, or None if it divides by 0."""
    try:
        return eval(formula, dict(values))
    except ZeroDivisionError:
        return None


def symbolic(formula):
    """Return the formula as a `Dim` or an int."""
    return eval(formula, {name: Dim(name) for name in NAMES} | {"min": Dim.min, "max": Dim.max})


formulas = st.recursive(
    st.sampled_from(NAMES) | st.integers(-3, 9).map(str),
    lambda parts: (
        st.builds("({}) {} ({})".format, parts, st.sampled_from([*"+-*%", "//"]), parts)
        | st.builds("({}) {} {}".format, parts, st.sampled_from(["//", "%"]), st.integers(2, 8))
        | st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), parts, parts)
    ),
    max_leaves=8,
).filter(lambda formula: computed(formula, {"N": 101, "M": 37, "K": 11}) is not None)
small_sizes = st.fixed_dictionaries(dict.fromkeys(NAMES, st.integers(0, 3) | st.integers(0, 40)))
