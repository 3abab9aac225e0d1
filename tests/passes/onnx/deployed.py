"""Models as onnxruntime's own tools leave them."""

import contextlib
import copy
import io
import logging
import tempfile
import warnings
from pathlib import Path

from tests.passes.onnx import models
from tests.passes.onnx.runtime import onnx, onnxruntime


def _by_files(tool):
    """Make a function of a model and its feeds from one that reads a path and writes another."""

    def through(model, feeds):
        with tempfile.TemporaryDirectory() as folder:
            source, target = (str(Path(folder, name)) for name in ("in.onnx", "out.onnx"))
            onnx.save(model, source)
            tool(source, target, feeds)
            return onnx.load(target)

    return through


def _optimized(level):
    def tool(source, target, feeds):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
        options.optimized_model_filepath, options.log_severity_level = target, 4
        onnxruntime.InferenceSession(source, options)

    return _by_files(tool)


@_by_files
def _fused(source, target, feeds):
    from onnxruntime.transformers.optimizer import optimize_model

    kind = "gpt2" if any("past" in name for name in feeds[0]) else "bert"
    optimize_model(source, kind, opt_level=0).save_model_to_file(target)


def _float16(model, feeds):
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    converted = OnnxModel(convert_float_to_float16(model, keep_io_types=True))
    converted.topological_sort()
    return converted.model


_FLOATS = {"DefaultTensorType": onnx.TensorProto.FLOAT}


@_by_files
def _dynamic(source, target, feeds):
    from onnxruntime import quantization

    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_dynamic(source, target, weight_type=unsigned, extra_options=_FLOATS)


def _static(form):
    def tool(source, target, feeds):
        from onnxruntime import quantization

        class Reader(quantization.CalibrationDataReader):
            rest = iter(feeds)

            def get_next(self):
                return next(self.rest, None)

        options = {"activation_type": quantization.QuantType.QUInt8, "extra_options": _FLOATS}
        kind = quantization.QuantFormat[form]
        quantization.quantize_static(source, target, Reader(), quant_format=kind, **options)

    return _by_files(tool)


def _four_bits(model, feeds):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    # For a table, it raises the opset to 21 and converts no node, which breaks an old model.
    is_recent = any(opset.version >= 18 for opset in model.opset_import)
    operators = ("MatMul", "Gather") if is_recent else ("MatMul",)
    quantizer = MatMulNBitsQuantizer(model, block_size=16, op_types_to_quantize=operators)
    quantizer.process()
    return quantizer.model.model


def _bnb4(model, feeds):
    from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer

    quantizer = MatMulBnb4Quantizer(model, MatMulBnb4Quantizer.NF4, 16)
    quantizer.process()
    return quantizer.model.model


TOOLS = {
    **{level.lower(): _optimized(f"ORT_ENABLE_{level}") for level in ("BASIC", "EXTENDED", "ALL")},
    "fused": _fused,
    "float16": _float16,
    "dynamic": _dynamic,
    "qdq": _static("QDQ"),
    "qoperator": _static("QOperator"),
    "4bit": _four_bits,
    "bnb4": _bnb4,
}


def through(model, feeds, tools):
    """Return a copy of a model after each tool of a text like `fused+4bit`, with no shapes."""
    model = copy.deepcopy(model)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        logging.disable()
        try:
            for name in tools.split("+"):
                model = TOOLS[name](model, feeds)
        finally:
            logging.disable(logging.NOTSET)
    return models.stripped(model)
