"""How an operator of onnxruntime is declared. ONNX has no schema for it, so it has a signature.

    a:Q (scale:float zero:Q?) b:Q2 -> int32; N axis=1 mode=plain pads=[] kernel_shape[]

Each input has a name and an element type, and `?` if it may be omitted, or `*` if it repeats. A
capital is a type variable. The rule is not passed the inputs in parentheses, which hold one item.
After the outputs' types come the attributes, of which those without a default are required.
"""

import functools
import re
from collections.abc import Callable
from typing import Any, Final

from onnx import AttributeProto, TensorProto, helper
from onnx.defs import OpSchema

from typeir.passes.onnx._operators.declaration import Function, rule
from typeir.passes.onnx._schemas import Schema

NO_KERNEL: Final = "onnxruntime has no CPU kernel for its element types and attributes"
_INPUT: Final = re.compile(r"(\w+):(\w+)([?*]?)")
_KINDS: Final = OpSchema.FormalParameterOption
_OPTIONS: Final = {"": _KINDS.Single, "?": _KINDS.Optional, "*": _KINDS.Variadic}
_VARIABLES: Final = {
    "F": ["float16", "bfloat16", "float", "double"],
    "I": ["int32", "int64"],
    "Q": ["int8", "uint8"],
    "T": [name.lower() for name, code in TensorProto.DataType.items() if code],
    "Z": ["uint8", "float16", "bfloat16", "float"],  # Zero points, packed or not.
}


def contrib(names: str, signature: str, **traits: Any) -> Callable[[Function], Function]:
    """Declare a rule, as `rule` does. Few of these kernels say what an empty input does."""
    inputs = _INPUT.findall(re.sub(r"\(.*?\)", lambda m: re.sub(r"\w+:", "_:", m[0]), signature))
    takes = None if "*" in signature else [n for n, row in enumerate(inputs) if row[0] != "_"]
    usual: Any = {"domain": "com.microsoft", "takes": takes, "needs_items": True}
    return rule(names, schema=functools.cache(lambda: _schema(signature)), **usual | traits)


def _schema(signature: str) -> Schema:
    inputs, outputs, attributes = re.split("->|;", signature + ";")[:3]
    rows = _INPUT.findall(inputs), [(t, t, "?") for t in outputs.split()]
    variables = {t for _, t, _ in rows[0] + rows[1] if t[0] in _VARIABLES}
    schema = OpSchema(
        "",
        "",
        1,
        inputs=[_parameter(*row) for row in rows[0]],
        outputs=[_parameter(*row) for row in rows[1]],
        type_constraints=[(v, [f"tensor({t})" for t in _VARIABLES[v[0]]], "") for v in variables],
        attributes=[_attribute(*text.partition("=")[::2]) for text in attributes.split()],
    )
    return Schema(schema)


def _parameter(name: str, t: str, mark: str) -> OpSchema.FormalParameter:
    spelling = t if t[0] in _VARIABLES else f"tensor({t})"
    return OpSchema.FormalParameter(
        name, spelling, param_option=_OPTIONS[mark], is_homogeneous=mark != "*"
    )


def _attribute(name: str, default: str) -> OpSchema.Attribute:
    if default == "[]":
        return OpSchema.Attribute(name, AttributeProto(name=name, type=AttributeProto.INTS))
    if default:
        value = default if default.isalpha() else int(default)
        return OpSchema.Attribute(name, helper.make_attribute(name, value))
    kind = OpSchema.AttrType.INTS if "[]" in name else OpSchema.AttrType.INT
    return OpSchema.Attribute(name.removesuffix("[]"), kind)
