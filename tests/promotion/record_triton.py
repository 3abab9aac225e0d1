"""Records Triton's table: `python -m tests.promotion.record_triton`. It needs no GPU."""

import itertools
import json
from unittest import mock

from tests.reference import DATA

RENAMED = {
    "bool": "int1",
    "float8_e4m3fn": "float8e4nv",
    "float8_e4m3fnuz": "float8e4b8",
    "float8_e5m2": "float8e5",
    "float8_e5m2fnuz": "float8e5b16",
}
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
CONCRETE = [*RENAMED, *INTEGERS, "bfloat16", "float16", "float32", "float64"]
LITERALS = {"int_literal": 1, "float_literal": 1.0}
METHOD = (
    "TritonSemantic with a builder that emits nothing. pairs: binary_op_type_checking_impl; "
    "triples: ternary_op_type_checking_impl, where that is not a fold of the pairs; divide: "
    "truediv; float_math: tl.sqrt. The literals are 1 and 1.0, and two of them are left to Python. "
    "null: refused."
)


def recorded():
    import triton
    import triton.language as tl
    from triton.language.semantic import TritonSemantic

    builder = mock.MagicMock(**{"options.supported_fp8_dtypes": tl.dtype.FP_TYPES})
    semantic = TritonSemantic(builder)
    semantic.cast = lambda value, dtype: tl.tensor(None, dtype)  # Which exist depends on the GPU.
    dtypes = {name: getattr(tl, RENAMED.get(name, name)) for name in CONCRETE}
    names = {dtype: name for name, dtype in dtypes.items()}
    every = [*CONCRETE, *LITERALS]

    def answer(function, *operands):
        values = [LITERALS.get(name) or tl.tensor(None, dtypes[name]) for name in operands]
        try:
            result = function(*values)
        except (TypeError, ValueError):
            return None
        result = result[0] if isinstance(result, tuple) else result
        return names[getattr(result, "dtype", result)]

    def table(function, python):
        def cell(a, b):
            if a in LITERALS and b in LITERALS:
                return f"{type(python(LITERALS[a], LITERALS[b])).__name__}_literal"
            return answer(function, a, b)

        return {a: {b: cell(a, b) for b in every} for a in every}

    pairs = table(semantic.binary_op_type_checking_impl, lambda a, b: a + b)
    triples = [
        [a, b, c, result]
        for a, b, c in itertools.product(every, repeat=3)
        if {a, b, c} - set(LITERALS)
        and (result := answer(semantic.ternary_op_type_checking_impl, a, b, c))
        != (pairs[a][b] and pairs[pairs[a][b]][c])
    ]
    unary = {
        "float_math": lambda x: tl.sqrt(x, _semantic=semantic),
        "abs": lambda x: tl.abs(x, _semantic=semantic),
        "sum": lambda x: tl.standard._pick_sum_dtype(x.dtype, None),
    }
    operators = {op: {a: answer(f, a) for a in CONCRETE} for op, f in unary.items()}
    return {
        "system": f"Triton {triton.__version__}",
        "method": METHOD,
        "defaults": {name: answer(semantic.to_tensor_type, name) for name in LITERALS},
        "pairs": pairs,
        "triples": triples,
        "operators": operators | {"divide": table(semantic.truediv, lambda a, b: a / b)},
    }


if __name__ == "__main__":
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in recorded().items())
    (DATA / "promotion/triton.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
