"""The exact words that two code generators write for types, placeholders included."""

from typeir.codegen import micro, tflite_gpu

__all__ = ["micro", "tflite_gpu"]
