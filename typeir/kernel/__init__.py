"""What a kernel language needs beyond tensors: pointers, structs, constants and optionals."""

from typeir._support.publishing import publish as _publish
from typeir._types.meta_types import Literal, Optional
from typeir.kernel._classes import Index, Opaque, Pointer, Struct

__all__ = ["Index", "Literal", "Opaque", "Optional", "Pointer", "Struct"]
_publish(globals())
