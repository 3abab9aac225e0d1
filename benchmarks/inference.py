"""Signatures beside JAX and PyTorch, and the ONNX pass beside ONNX's own and onnxruntime's."""

import gc
import itertools
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import jax
import onnx
import torch
from huggingface_hub import hf_hub_download
from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

from benchmarks.harness import Comparison, Footprint, best_times
from docs.examples import onnx_inference
from typeir import Float, Tensor, float32
from typeir.inference import Signature

MATMUL = Signature.parse(
    "(Tensor[T,(*B,M,K)], Tensor[T,(*B,K,N)]) -> Tensor[T,(*B,M,N)]", where={"T": Float()}
)
_CALLS, _ROUNDS = 200, 15
_unseen = itertools.count(2)


def measure() -> Iterator[Comparison | Footprint]:
    for name, batch in (("matrices", ()), ("batches", (8, 12))):
        yield from _matmul(f"`infer` matmul of {name}, new shapes", batch)
    yield from _minilm()
    yield from _scaling()


def _matmul(operation: str, batch: tuple[int, ...]) -> Iterator[Comparison]:
    """Each library's arguments are built before the clock starts."""
    libraries: list[tuple[Callable[..., Any], Callable[..., Any]]] = [
        (lambda shape: Tensor(float32, shape), MATMUL.infer),
        (lambda shape: torch.empty(shape, device="meta"), torch.matmul),
        (
            lambda shape: jax.ShapeDtypeStruct(shape, "float32"),
            lambda a, b: jax.eval_shape(jax.numpy.matmul, a, b),
        ),
    ]

    def seconds(build: Callable[..., Any], infer: Callable[..., Any]) -> float:
        sizes = itertools.islice(_unseen, _CALLS)
        pairs = [(build((*batch, n, 64)), build((*batch, 64, n + 1))) for n in sizes]
        return _seconds(lambda: [infer(a, b) for a, b in pairs]) / _CALLS

    rounds = [list(itertools.starmap(seconds, libraries)) for _ in range(_ROUNDS)]
    ours, meta, traced = map(min, zip(*rounds, strict=True))
    yield Comparison(operation, ours, "`jax.eval_shape`", traced, 10)
    yield Comparison(operation, ours, "PyTorch's meta tensors", meta, 1)


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _our_pass(model: onnx.ModelProto) -> Callable[[], object]:
    return lambda: onnx_inference.infer(model, onnx_inference.input_types(model), lambda text: None)


def _minilm() -> Iterator[Comparison]:
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    # The peers copy the model, and 90 MB of weights would be most of their time.
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) > 1:
            weights.ClearField("raw_data")
    ours, runtime, built_in = best_times(
        _our_pass(model),
        lambda: SymbolicShapeInference.infer_shapes(model, auto_merge=True),
        lambda: onnx.shape_inference.infer_shapes(model, data_prop=True),
        rounds=5,
    )
    operation = "the ONNX pass on MiniLM"
    yield Comparison(operation, ours, "onnxruntime's `SymbolicShapeInference`", runtime, 1)
    yield Comparison(operation, ours, "`onnx.shape_inference`, in C++", built_in)


def _chain(count: int) -> onnx.ModelProto:
    """Return a graph in which every third operator gives a shape not seen before."""
    make, nodes = onnx.helper, []
    for n in range(count // 3):
        nodes += [
            make.make_node("Concat", [f"x{n}", "x0"], [f"long{n}"], axis=1),
            make.make_node("Add", [f"long{n}", f"long{n}"], [f"sum{n}"]),
            make.make_node("Relu", [f"sum{n}"], [f"x{n + 1}"]),
        ]
    start = make.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, ["N", 4])
    return make.make_model(make.make_graph(nodes, "chain", [start], []))


def _scaling() -> Iterator[Comparison | Footprint]:
    small, large = _our_pass(_chain(10_000)), _our_pass(_chain(100_000))
    rounds = [(_seconds(small) / 10_000, _seconds(large) / 100_000) for _ in range(3)]
    each_of_few, each_of_many = map(min, zip(*rounds, strict=True))
    yield Comparison("each of 100,000 operators", each_of_many, "each of 10,000", each_of_few, 0.8)
    (few, _), (many, kept) = _memory(small), _memory(large)
    operation = "each of 100,000 operators, at the peak; the target is 1.25 times each of 10,000"
    yield Footprint(operation, many / 100_000, 1.25 * few / 10_000)
    yield Footprint("what caches keep after those 100,000", kept, 1e6)


def _memory(call: Callable[[], object]) -> tuple[int, int]:
    tracemalloc.start()
    call()
    gc.collect()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak, kept
