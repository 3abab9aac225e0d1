"""The parts of a static inference pass: a lattice, unification and signatures."""

from typeir._support.publishing import publish as _publish
from typeir.inference._lattice import join as join, meet as meet
from typeir.inference._order import is_subtype as is_subtype
from typeir.inference._signatures.overloads import Overloads as Overloads
from typeir.inference._signatures.signature import Signature as Signature
from typeir.inference._substitution import Substitution as Substitution
from typeir.inference._unify import unify as unify
from typeir.inference._widen import widen as widen

_publish(globals())
