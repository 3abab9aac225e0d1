"""The parts of a static inference pass: a lattice, unification and signatures."""

from typeir._support.publishing import publish as _publish
from typeir.inference._lattice import is_subtype, join, meet, widen
from typeir.inference._signatures.overloads import Overloads
from typeir.inference._signatures.signature import Signature
from typeir.inference._unify import Substitution, unify

__all__ = [
    "Overloads", "Signature", "Substitution", "is_subtype", "join", "meet", "unify", "widen",
]  # fmt: skip
_publish(globals())
