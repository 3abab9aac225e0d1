"""Convert buffers from one number type to another: each result is the exact value, rounded once."""

from typeir._support.publishing import publish as _publish
from typeir.buffers._backends import backend as backend
from typeir.buffers._cast import cast as cast
from typeir.buffers._convert import convert as convert, decode as decode
from typeir.buffers._dlpack.protocol import ExchangeError as ExchangeError
from typeir.buffers._dlpack.view import TensorView as TensorView, from_dlpack as from_dlpack
from typeir.buffers._encode import encode as encode
from typeir.buffers._loss import Loss as Loss, loss as loss
from typeir.buffers._packing import pack as pack, unpack as unpack
from typeir.buffers._routines import (
    convert_same_type as convert_same_type,
    double_to_float as double_to_float,
    float_to_double as float_to_double,
    float_to_half as float_to_half,
    half_to_float as half_to_float,
    int_to_long as int_to_long,
    int_to_short as int_to_short,
    long_to_int as long_to_int,
    short_to_int as short_to_int,
)

_publish(globals())
