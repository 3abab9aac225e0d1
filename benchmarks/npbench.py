"""How much of NPBench's NumPy kernels the Python pass types: `python -m benchmarks.npbench CLONE`.

Each kernel's own `initialize` runs at two small sizes. A size that differs between them becomes a
name, or a parameter plus a constant, and a float becomes `weak_float`.
"""

import json
import runpy
import sys
import time
from pathlib import Path

import numpy as np

from tests.passes.python.running import Program
from typeir import Dim, Tensor, TypeIRError, type_of, weak_float

_SETTINGS = {
    "lenet": [{"N": 2, "H": 20, "W": 24}, {"N": 3, "H": 28, "W": 29}],
    "stockham_fft": [{"R": 2, "K": 3}, {"R": 3, "K": 2}],
    "spmv": [{"M": 9, "N": 11, "nnz": 20}, {"M": 12, "N": 17, "nnz": 31}],
    "gramschmidt": [{"M": 6, "N": 4}, {"M": 9, "N": 5}],
    "conv2d_bias": [
        {"N": 2, "C_in": 3, "C_out": 4, "K": 2, "H": 7, "W": 8},
        {"N": 3, "C_in": 5, "C_out": 2, "K": 3, "H": 9, "W": 6},
    ],
}
"""For kernels whose parameters must suit each other. The others get distinct small numbers."""


def _settings(name, preset):
    sizes = [key for key, value in preset.items() if type(value) is int]
    first = {key: 4 + n for n, key in enumerate(sizes)}
    second = {
        key: 3 + len(sizes) - n + n % 2 * 3 + (len(sizes) == 1) * 3 for n, key in enumerate(sizes)
    }
    if len(sizes) > 5:  # Each is then a level of one nest of loops.
        first, second = ({key: 2 + (n + k) % 3 % 2 for n, key in enumerate(sizes)} for k in (0, 1))
    return [preset | each for each in _SETTINGS.get(name, [first, second])]


def _arguments(info, folder, setting):
    values = dict(setting)
    if init := info.get("init"):
        module = runpy.run_path(str(folder / f"{info['module_name']}.py"))
        made = module[init["func_name"]](*(values[key] for key in init["input_args"]))
        made = made if len(init["output_args"]) > 1 else [made]
        values |= dict(zip(init["output_args"], made, strict=True))
    return [values[key] for key in info["input_args"]]


def _symbolic(runs, settings):
    """Return arguments that stand for both runs, and the value of each name in each."""
    worlds = [{}, {}]

    def size(*pair):
        if pair[0] == pair[1]:
            return pair[0]
        offsets = {
            key: {n - s[key] for n, s in zip(pair, settings, strict=True)} for key in settings[0]
        }
        near = [(abs(min(d)), key, min(d)) for key, d in offsets.items() if len(d) == 1]
        _, key, offset = min(near, default=(0, "n{}_{}".format(*pair), 0))
        for world, n in zip(worlds, pair, strict=True):
            world[key] = n - offset
        return Dim(key) + offset

    def argument(a, b):
        if isinstance(a, np.ndarray):
            return Tensor(type_of(a).element, map(size, a.shape, b.shape))
        return size(a, b) if type(a) is int else weak_float if type(a) is float else a

    return list(map(argument, *runs)), worlds


def main(clone):
    typed = exact = total = complete = count = 0
    for path in sorted(Path(clone).glob("bench_info/*.json")):
        info, count = json.loads(path.read_bytes())["benchmark"], count + 1
        folder = Path(clone, "npbench/benchmarks", info["relative_path"])
        settings = _settings(path.stem, info["parameters"]["S"])
        runs = [_arguments(info, folder, setting) for setting in settings]
        arguments, worlds = _symbolic(runs, settings)
        source = (folder / f"{info['module_name']}_numpy.py").read_text("utf-8")
        program, start = Program(source, info["func_name"]), time.process_time()
        try:
            result = program.infer(*arguments)
        except TypeIRError as error:
            print(f"{path.stem}: {error}")
            continue
        seconds, places = time.process_time() - start, set()
        for world, run in zip(worlds, runs, strict=True):
            seen = program.check(result, world, *run)  # It asserts that nothing is wrong.
            places |= {
                place for place, types in seen.items() if any(isinstance(t, Tensor) for t in types)
            }
        claims = [result.types.get((program.file, *place)) for place in places]
        known = sum(map(_is_exact, claims))
        typed, exact, total = typed + 1, exact + known, total + len(claims)
        complete += result.sizes.complete
        print(
            f"{path.stem}: {known} of {len(claims)}, {seconds:.2f} s, {result.sizes.complete}",
            *result.unknown,
        )
    print(f"{typed} of {count} kernels are typed, {complete} with complete conditions.")
    print(f"{exact} of {total} assignments of arrays have their element type and every size.")


def _is_exact(t):
    """Whether each size is a formula in the caller's names, or in a loop's turn."""
    if not (isinstance(t, Tensor) and t.element.bits and t.shape is not None):
        return False
    names = [name for n in t.shape if isinstance(n, Dim) for name in n.symbols]
    return not any(name[1:].isdigit() and name[0] == "_" for name in names)


if __name__ == "__main__":
    main(*sys.argv[1:])
