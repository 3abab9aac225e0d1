"""The parts of a static inference pass: a lattice, unification and signatures."""

from typeir._core.publishing import publish as _publish
from typeir.inference._lattice import join, meet
from typeir.inference._order import is_subtype
from typeir.inference._signature import Signature
from typeir.inference._substitution import Substitution
from typeir.inference._unify import unify
from typeir.inference._widen import widen

__all__ = ["Signature", "Substitution", "is_subtype", "join", "meet", "unify", "widen"]

_publish(globals())
