"""The parts that a class can give its fields in the lattice."""

import enum


class Role(enum.Enum):
    """How the values of a field are ordered. A class names them in `_roles`."""

    COVARIANT = "types as they are; tuples item by item; any other value only with itself"
    CONTRAVARIANT = "as covariant, with types reversed"
    SHAPE = "as covariant, with None above every dimension"
    SEQUENCE = "as covariant, with the class's `repeated` field above every length"
    OPEN = "as covariant, with None above every value, even in a class that has no generic"
    UNPROMOTED = "as covariant, but rules never promote the numbers in it"
