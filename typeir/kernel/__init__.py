"""What a kernel language needs beyond tensors: pointers, structs, constants and optionals."""

from typeir._support.publishing import publish as _publish
from typeir._types.values import Literal, Optional
from typeir.kernel._memory import Index, Pointer
from typeir.kernel._opaque import Opaque
from typeir.kernel._structs import Struct

__all__ = ["Index", "Literal", "Opaque", "Optional", "Pointer", "Struct"]
_publish(globals())
