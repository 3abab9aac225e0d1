"""What a kernel language needs beyond tensors: pointers, structs, constants and optionals."""

from typeir._support.publishing import publish as _publish
from typeir._types.values import Literal as Literal, Optional as Optional
from typeir.kernel._memory import Index as Index, Pointer as Pointer, Struct as Struct
from typeir.kernel._opaque import Opaque as Opaque

_publish(globals())
