"""Rewrite the tables that end operators.md from the code: `python -m docs.operator_tables`."""

import json
from collections.abc import Iterator
from pathlib import Path

from docs.dialect_tables import table
from typeir import Tensor, TypeIRError, ops, parse
from typeir.ops._declaration import NUMPY, STANDARD

PAGE = Path(__file__).with_name("operators.md")
MARKER = "<!-- The rest is written by docs/operator_tables.py. -->\n"
CALLS = """
    add(i32, f16); add(i8, 1.5); add(i8, 128); add(u64, i64); subtract(bool, bool); iadd(i32, f32);
    divide(i16, i16); floor_divide(bool, bool); pow(bool, bool); square(bool); sqrt(i8); sqrt(i64);
    ceil(i32); abs(bool); sum(bool); sum(u8); cumulative_sum(i8); mean(i32); var(c64); any(u8);
    argmax(f32); less(c64, c64); clip(u8, 0, 4000); matmul(f32, f64); fft.fft(f16)
"""
INTRODUCTION = """\
## The functions

Brackets hold the optional parameters. These are the standard's, which every library has:
"""
ADDITIONS = """\
`numpy` has these too. `jax` and `jax32` have those that `jax.numpy` has; `out` must be None.
A function that is also listed above takes NumPy's parameters here.
Only JAX takes `size` with its `fill_value`, and `length`.
"""


def _element(library: ops.Library, call: str) -> str:
    name, _, words = call.removesuffix(")").partition("(")
    args = [Tensor(parse(x), (2,)) if x[0].isalpha() else json.loads(x) for x in words.split(", ")]
    try:
        return str(library.infer(name, *args).element.name)
    except TypeIRError:
        return "-"


def _listed(names: list[str], functions: dict) -> Iterator[list[str]]:
    """Yield a row for each list of parameters, with the functions that have it."""
    groups: dict[str, list[str]] = {}
    for name in names:
        words: list[list[str]] = [[], []]
        for p in functions[name].parameters:
            words[p.is_optional].append("*" * p.is_variadic + p.name)
        text = " ".join(
            filter(None, [", ".join(words[0]), words[1] and f"[{', '.join(words[1])}]"])
        )
        groups.setdefault(text, []).append(f"`{name}`")
    return ([" ".join(group), f"`{text}`"] for text, group in groups.items())


def current_page() -> str:
    """Return the page as it should be."""
    calls = map(str.strip, CALLS.split(";"))
    results = ([f"`{c}`", *(_element(x, c) for x in ops.LIBRARIES.values())] for c in calls)
    wider = [name for name, f in NUMPY.items() if name not in STANDARD or STANDARD[name] != f]
    heading = ["functions", "parameters"]
    return "\n".join(
        [
            PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER,
            table(["call", *ops.LIBRARIES], results),
            INTRODUCTION,
            table(heading, _listed(sorted(STANDARD), STANDARD)),
            ADDITIONS,
            table(heading, _listed(sorted(wider), NUMPY)),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
