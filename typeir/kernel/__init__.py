"""What a kernel language needs beyond tensors: pointers, structs, constants and optionals."""

from typeir._support.publishing import publish as _publish
from typeir.kernel._memory import Index as Index, Pointer as Pointer, Struct as Struct
from typeir.kernel._values import Literal as Literal, Opaque as Opaque, Optional as Optional

_publish(globals())
