"""The codecs of `typeir.quant`: scaling, as a stage around a conversion."""
