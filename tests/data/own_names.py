"""A program whose classes have names that typeir also uses. It opens what it has stored."""

import base64
import enum
import json
import pickle
from pathlib import Path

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


for line in (Path(__file__).parent / "stored/own_names.jsonl").read_text("utf-8").splitlines():
    row = json.loads(line)
    opened = [parse(row["text"]), *(pickle.loads(base64.b64decode(p)) for p in row["pickles"])]
    assert opened == [eval(row["python"], globals() | {"inference": inference})] * 3, row["python"]
