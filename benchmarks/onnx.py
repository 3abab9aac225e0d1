"""The ONNX pass beside three other tools: its time, and what it knows."""

import contextlib
import gc
import itertools
import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import onnx
from onnx import helper

from benchmarks.harness import Comparison, Footprint, KnownShapes
from benchmarks.memory import peak_of_command

NAMES = {
    "minilm": "MiniLM",
    "llama8": "an 8-layer Llama",
    "piper": "piper",
    "minilm_quantized": "MiniLM, quantized",
    "minilm_fused": "MiniLM, fused",
    "minilm_4bit": "MiniLM, in 4 bits",
    "unet_qoperator": "a UNet, quantized",
    "unet_extended": "a UNet, optimized",
    "gpt2": "GPT-2",
    "vit": "ViT",
    "kokoro": "Kokoro",
    "kokoro_quantized": "Kokoro, quantized",
}
TIMED = ("minilm", "llama8", "piper")
DEPLOYED = ("minilm_fused", "minilm_4bit")
LABELS = {
    "peer": "`onnx-shape-inference`",
    "built_in": "`onnx.shape_inference`, in C++",
    "runtime": "onnxruntime's `symbolic_shape_infer`",
}
TARGETS = {"peer": 15, "built_in": 1}
_ROUNDS = 5
_LARGE = 1024
_FUNCTIONS = {"min", "max", "Min", "Max", "Mod", "floor", "ceiling", "Abs", "sign"}

Row = Comparison | Footprint | KnownShapes
# A tool takes a model, and gives the work to time and a function from its result to a model.
Prepared = tuple[Callable[[], Any], Callable[[Any], onnx.ModelProto]]


def _ours(model: onnx.ModelProto) -> Prepared:
    from typeir.passes.onnx import infer

    return lambda: infer(model), lambda result: result.annotate(model)


def _peer(model: onnx.ModelProto) -> Prepared:
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    converted = onnx_ir.from_proto(model)
    return lambda: infer_symbolic_shapes(converted, warn_on_missing=False), onnx_ir.to_proto


def _built_in(model: onnx.ModelProto) -> Prepared:
    return lambda: onnx.shape_inference.infer_shapes(model, data_prop=True), lambda result: result


def _runtime(model: onnx.ModelProto) -> Prepared:
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    for x in model.graph.initializer:  # It reads every vector.
        if len(x.dims) == 1 and x.dims[0] > _LARGE:
            x.raw_data = bytes(x.dims[0] * helper.tensor_dtype_to_np_dtype(x.data_type).itemsize)

    def work() -> onnx.ModelProto:
        try:
            return SymbolicShapeInference.infer_shapes(model, auto_merge=True)
        except Exception as error:  # If it stops early, it leaves what it found in a file.
            if "Incomplete" not in str(error):
                raise
            return onnx.load("sym_shape_infer_temp.onnx", load_external_data=False)

    return work, lambda result: result


TOOLS = {"ours": _ours, "peer": _peer, "built_in": _built_in, "runtime": _runtime}


def measure() -> Iterator[Row]:
    from tests.passes.onnx import deployed, models

    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{name}.onnx") for name in NAMES}
        for name, path in paths.items():
            source, _, tool = (name, "", "") if name in models.MODELS else name.partition("_")
            model = models.load(source)
            model = deployed.through(model, models.feeds(source), tool) if tool else model
            onnx.save(_without_weights(model), path)
        yield from _models(paths)
        yield _tree_ensemble(Path(folder, "trees.onnx"))
        yield _external_weights(Path(folder))
    yield _nested_loops()
    yield from _scaling()


def _without_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """ONNX's own inference copies the model, and the weights would be most of its time."""
    for weights in model.graph.initializer:
        if math.prod(weights.dims) > _LARGE:
            weights.ClearField("raw_data")
    return model


def _models(paths: dict[str, Path]) -> Iterator[Row]:
    times: dict[str, dict[str, float]] = {}
    for name, path in paths.items():
        runs = {tool: [_in_a_new_process(tool, path)] for tool in TOOLS}
        yield KnownShapes(NAMES[name], *(results[0]["known"] for results in runs.values()))
        peers = TARGETS if name in TIMED else ("peer", "runtime") if name in DEPLOYED else ()
        for tool in ("ours", *peers) * (_ROUNDS - 1) if peers else ():
            runs[tool].append(_in_a_new_process(tool, path))
        times[name] = {tool: min(r["seconds"] for r in runs[tool]) for tool in TOOLS}
    for name, tool in itertools.product(TIMED, TARGETS):
        yield Comparison(NAMES[name], times[name]["ours"], LABELS[tool], times[name][tool])
    means = {tool: statistics.geometric_mean(times[name][tool] for name in TIMED) for tool in TOOLS}
    for tool, target in TARGETS.items():
        yield Comparison("their geometric mean", means["ours"], LABELS[tool], means[tool], target)
    for name in DEPLOYED:
        tool = min("peer", "runtime", key=times[name].__getitem__)
        yield Comparison(NAMES[name], times[name]["ours"], LABELS[tool], times[name][tool], 5)


def _in_a_new_process(tool: str, path: Path) -> Any:
    return json.loads(subprocess.check_output([sys.executable, "-m", __name__, tool, path]))


def _first_run(tool: str, path: str) -> dict[str, object]:
    TOOLS[tool](_chain(3))[0]()  # So that what each tool loads on its first call is not timed.
    work, as_model = TOOLS[tool](onnx.load(path))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        gc.collect()
        start = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
    return {"seconds": seconds, "known": _known(as_model(result).graph)}


def _known(graph: onnx.GraphProto) -> str:
    """Say how many of the nodes' results have a shape in terms of the inputs', and what is left."""
    given = {d.dim_param for x in graph.input for d in x.type.tensor_type.shape.dim} | _FUNCTIONS
    types = {x.name: x.type.tensor_type for x in (*graph.value_info, *graph.output)}
    # A constant's shape is stored with it, and takes no inference.
    names = [n for node in graph.node if node.op_type != "Constant" for n in node.output if n]
    known, unknown, new_names = 0, 0, set()
    for t in map(types.get, names):
        if (
            t is None
            or not t.HasField("shape")
            or not all(d.WhichOneof("value") for d in t.shape.dim)
        ):
            unknown += 1
            continue
        new = {w for d in t.shape.dim for w in re.findall(r"[^\W\d]\w*", d.dim_param)} - given
        known += not new
        new_names |= new
    parts = [f"{100 * known // len(names)}%"]
    parts += [f"{len(new_names):,} new name{'s' * (len(new_names) > 1)}"] * bool(new_names)
    return ", ".join(parts + [f"{unknown:,} unknown"] * bool(unknown))


def _external_weights(folder: Path) -> Footprint:
    """Annotate a model into another folder, which also copies its weights."""
    layers, width = 32, 4096
    size = 4 * width * width
    weights = [
        onnx.TensorProto(
            name=f"w{n}",
            data_type=onnx.TensorProto.FLOAT,
            dims=[width, width],
            data_location=onnx.TensorProto.EXTERNAL,
            external_data=[
                {"key": key, "value": str(value)}
                for key, value in {"location": "data", "offset": n * size, "length": size}.items()
            ],
        )
        for n in range(layers)
    ]
    nodes = [helper.make_node("MatMul", [f"x{n}", f"w{n}"], [f"x{n + 1}"]) for n in range(layers)]
    graph = helper.make_graph(nodes, "wide", [_floats("x0", ["N", width])], [], weights)
    (folder / "wide.onnx").write_bytes(helper.make_model(graph).SerializeToString())
    with (folder / "data").open("wb") as file:
        file.truncate(layers * size)
    (folder / "out").mkdir()
    peak = peak_of_command("infer", folder / "wide.onnx", "--output", folder / "out/wide.onnx")
    return Footprint("`typeir infer --output` with 2 GB of external weights", peak, 200e6)


def _tree_ensemble(path: Path) -> Comparison:
    from typeir.passes.onnx import infer

    count = 400_000
    lists = {f"nodes_{name}ids": range(count) for name in ("tree", "node", "truenode", "falsenode")}
    node = helper.make_node("TreeEnsembleRegressor", ["x"], ["y"], domain="ai.onnx.ml", **lists)
    node.attribute.append(helper.make_attribute("nodes_modes", ["BRANCH_LEQ"] * count))
    graph = helper.make_graph([node], "trees", [_floats("x", ["N", 4])], [])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("ai.onnx.ml", 3)]), path)
    ways = lambda: infer(path), lambda: infer(onnx.load(path))
    ours, loaded = map(min, zip(*(map(_seconds, ways) for _ in range(_ROUNDS)), strict=True))
    return Comparison(
        "a tree ensemble of 11 MB, by its path", ours, "after `onnx.load`", loaded, 0.9
    )


def _nested_loops() -> Comparison:
    def each_level(depth: int) -> float:
        nodes = [helper.make_node("Unknown", ["x"], [f"y{depth}"])]
        for n in reversed(range(depth)):
            inputs = [onnx.ValueInfoProto(name=f"{name}{n}") for name in "ics"]
            outputs = [inputs[1], onnx.ValueInfoProto(name=f"y{n + 1}")]
            body = helper.make_graph(nodes, "body", inputs, outputs)
            nodes = [helper.make_node("Loop", ["", "", "x"], [f"y{n}"], body=body)]
        work, _ = _ours(helper.make_model(helper.make_graph(nodes, "g", [_floats("x", ["N"])], [])))
        return min(_seconds(work) for _ in range(_ROUNDS)) / depth

    return Comparison("each of 30 nested loops", each_level(30), "each of 10", each_level(10), 0.5)


def _floats(name: str, shape: list[int | str]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def _chain(count: int) -> onnx.ModelProto:
    """Return a graph in which every third operator gives a shape not seen before."""
    nodes = []
    for n in range(count // 3):
        nodes += [
            helper.make_node("Concat", [f"x{n}", "x0"], [f"long{n}"], axis=1),
            helper.make_node("Add", [f"long{n}", f"long{n}"], [f"sum{n}"]),
            helper.make_node("Relu", [f"sum{n}"], [f"x{n + 1}"]),
        ]
    return helper.make_model(helper.make_graph(nodes, "chain", [_floats("x0", ["N", 4])], []))


def _scaling() -> Iterator[Row]:
    (small, _), (large, _) = _ours(_chain(10_000)), _ours(_chain(100_000))
    rounds = [(_seconds(small) / 10_000, _seconds(large) / 100_000) for _ in range(3)]
    each_of_few, each_of_many = map(min, zip(*rounds, strict=True))
    yield Comparison("each of 100,000 operators", each_of_many, "each of 10,000", each_of_few, 0.9)
    (few, _), (many, kept) = _memory(small), _memory(large)
    operation = "each of 100,000 operators, at the peak"
    yield Footprint(operation, many / 100_000, 1.25 * few / 10_000)
    yield Footprint("what caches keep after those 100,000", kept, 1e6)


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _memory(call: Callable[[], object]) -> tuple[int, int]:
    tracemalloc.start()
    call()
    gc.collect()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak, kept


if __name__ == "__main__":
    print(json.dumps(_first_run(*sys.argv[1:])))
