"""Convert buffers from one number type to another: each result is the exact value, rounded once."""

from typeir._support.publishing import publish as _publish
from typeir.buffers._backends import backend
from typeir.buffers._convert import cast, convert, decode, pack, unpack
from typeir.buffers._dlpack import ExchangeError, TensorView, from_dlpack
from typeir.buffers._encode import encode
from typeir.buffers._loss import Loss, loss
from typeir.buffers._routines import (
    convert_same_type,
    double_to_float,
    float_to_double,
    float_to_half,
    half_to_float,
    int_to_long,
    int_to_short,
    long_to_int,
    short_to_int,
)

__all__ = [
    "ExchangeError", "Loss", "TensorView", "backend", "cast", "convert", "convert_same_type",
    "decode", "double_to_float", "encode", "float_to_double", "float_to_half", "from_dlpack",
    "half_to_float", "int_to_long", "int_to_short", "long_to_int", "loss", "pack", "short_to_int",
    "unpack",
]  # fmt: skip
_publish(globals())
