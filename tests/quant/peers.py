"""Quantizing by the live systems. Each function takes an element type, and gives a callable."""

import numpy as np


def _tables(t):
    scales = np.asarray(t.scale, t.expressed.name)
    return scales, np.broadcast_to(np.asarray(t.zero_point), scales.shape)


def _onnx_model(t, operator):
    from onnx import helper, numpy_helper

    scales, points = _tables(t)
    tables = {"s": scales, "z": points.astype(t.storage.name)}
    constants = [numpy_helper.from_array(table, name) for name, table in tables.items()]
    node = helper.make_node(operator, [*"xsz"], ["y"], axis=t.axis, block_size=t.block)
    kinds = [constant.data_type for constant in constants][
        :: 1 if operator == "QuantizeLinear" else -1
    ]
    ends = ([helper.make_tensor_value_info(*end, None)] for end in zip("xy", kinds, strict=True))
    graph = helper.make_graph([node], "one", *ends, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)


def onnxruntime(t, operator="QuantizeLinear"):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(_onnx_model(t, operator).SerializeToString(), options)
    return lambda x: session.run(None, {"x": x})[0]


def onnx_reference(t):
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(_onnx_model(t, "QuantizeLinear"))
    return lambda x: evaluator.run(None, {"x": x})[0]


def torch(t):
    import torch

    dtype = getattr(torch, f"q{t.storage.name}")
    scales, points = (torch.from_numpy(table.copy()) for table in _tables(t))
    if t.axis is None:
        return lambda x: torch.quantize_per_tensor(x, t.scale, t.zero_point, dtype)
    return lambda x: torch.quantize_per_channel(x, scales, points, t.axis, dtype)


def litert(t, shape, kernels):
    """`kernels` is `BUILTIN_REF`, or `AUTO` for XNNPACK."""
    import flatbuffers
    from ai_edge_litert import interpreter, schema_py_generated as schema

    scales, points = (table.ravel().tolist() for table in _tables(t))
    parameters = schema.QuantizationParametersT(
        scale=scales, zeroPoint=points, quantizedDimension=t.axis or 0
    )
    kind = getattr(schema.TensorType, t.storage.name.upper())
    tensors = [
        schema.TensorT(shape=shape, name="x"),
        schema.TensorT(shape=shape, name="y", type=kind, quantization=parameters),
    ]
    operators = [schema.OperatorT(inputs=[0], outputs=[1])]
    code = schema.BuiltinOperator.QUANTIZE
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=code)],
        subgraphs=[schema.SubGraphT(tensors=tensors, inputs=[0], outputs=[1], operators=operators)],
        buffers=[schema.BufferT()],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    runner = interpreter.Interpreter(
        model_content=bytes(builder.Output()),
        experimental_op_resolver_type=interpreter.OpResolverType[kernels],
    )
    runner.allocate_tensors()

    def run(x):
        runner.set_tensor(0, x)
        runner.invoke()
        return runner.get_tensor(1)

    return run
