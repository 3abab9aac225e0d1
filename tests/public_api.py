"""The public modules, and their names."""

import importlib.util

PACKAGES = ("promotion", "buffers", "dialects", "inference", "kernel", "shapes", "quant", "ops")
MODULES = [
    "typeir",
    *(f"typeir.{name}" for name in PACKAGES),
    *("typeir.codegen.micro", "typeir.codegen.tflite_gpu", "typeir.strategies"),
    "typeir.passes.python",
    *(["typeir.passes.onnx"] if importlib.util.find_spec("onnx") else []),
]


def public_names(module_name):
    module = importlib.import_module(module_name)
    return {name: getattr(module, name) for name in module.__all__}
