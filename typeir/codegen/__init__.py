"""The type names, and placeholders, in code that MindSpore Lite and TensorFlow Lite generate."""

from typeir.codegen import micro, tflite_gpu

__all__ = ["micro", "tflite_gpu"]
