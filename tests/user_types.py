"""A front-end's own types, as the tests define them. Pickles need them in a module."""

import enum

import attrs

from typeir import Object, Type, define_type


class Space(enum.Enum):
    GLOBAL = 1
    SHARED = 2


@define_type
class Pointer(Object):
    pointee: Type
    space: Space = Space.GLOBAL


@define_type
class Box(Object):
    value: object


@define_type(kw_only=True)
class Quantized(Object):
    storage: Type
    scale: float = attrs.field(default=1.0, converter=float, validator=attrs.validators.gt(0))


@define_type
class Token(Object):
    pass


def widest(*numbers):
    """A function for a rule set."""
    return max(numbers, key=lambda t: t.bits or 0)


def is_no_wider(result, target):
    return widest(target, result) is target
