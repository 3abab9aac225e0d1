"""A program whose classes have names that typeir also uses.

`stored/own_names.jsonl` is its output with release 0.1.0. It opens such lines from its input.
"""

import base64
import enum
import json
import pickle
import sys

from typeir import *  # noqa: F403
from typeir import Int, Object, Type, define_type, inference, parse


class kernel(enum.Enum):
    Pointer = 1
    Index = 2


class gadgets(enum.Enum):
    Pointer = 1
    Index = 2


@define_type
class Pointer(Object):
    pointee: Type
    origin: kernel | gadgets | None = None


@define_type
class Literal(Object):
    value: object


@define_type
class Int24(Int):
    saturating: bool = False


SOURCES = [
    "Pointer(float32)",
    "Pointer(Pointer(int8, kernel.Pointer), kernel.Index)",
    "Pointer(Pointer(int8, gadgets.Pointer), gadgets.Index)",
    "Tuple([Literal(3), Literal(True), Literal('a'), Literal(Dim('N') + 1)])",
    "Int24(24)",
    "Tensor(Int24(24, True), ['N', 2])",
    "parse('pointer[INT_24[24]]')",
    "parse('int24')",
    "Literal(storage_size(Tensor(Int24(24), [5])))",
    "inference.join(Pointer(int8), Pointer(int16))",
    "inference.Signature.parse('(Pointer[T], Literal[1]) -> T').infer(Pointer(int8), Literal(1))",
]

for source in SOURCES:
    t = eval(source, {**globals(), "inference": inference})
    pickles = [base64.b64encode(pickle.dumps(t, protocol)).decode() for protocol in (2, 5)]
    print(json.dumps({"python": source, "text": str(t), "repr": repr(t), "pickles": pickles}))

for row in map(json.loads, sys.stdin):
    opened = [parse(row["text"]), *(pickle.loads(base64.b64decode(p)) for p in row["pickles"])]
    assert opened == [eval(row["python"])] * 3, row["python"]
