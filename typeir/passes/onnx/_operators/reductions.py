"""Operators that reduce axes, and the losses."""

from typing import Final

import typeir as ti
from typeir import shapes
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._operators.declaration import partial_if, rule
from typeir.passes.onnx._operators.elementwise import FOLDS, total
from typeir.passes.onnx._values import Output, PartialShape, Shape, Value

_STEPS: Final = {"Max": "Max", "Min": "Min", "Prod": "Mul", "Sum": "Add"}


@rule("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare")
@rule("ReduceMax ReduceMin ReduceProd ReduceSum")
def _reduce(call: Node, x: Value, given: Value | None = None) -> Output:
    name, keeps = call.name.removeprefix("Reduce"), bool(call["keepdims"])
    if given and given.known is None and given.dims != (0,):
        if keeps:
            return Output([1 if size == 1 else None for size in x.shape])
        return Output([None] * (x.rank - 1) if len(given.items) == 1 else None)  # Two may be one.
    axes = call.integers("axes", given)
    if not axes and call.get("noop_with_empty_axes"):
        return Output(x.dims)
    if not axes and not keeps and x.dims is None:
        return Output(())
    reduced = sorted({shapes.axis(axis, x.rank) for axis in axes}) if axes else range(x.rank)
    shape = shapes.reduce(x.shape, reduced, keeps)
    partial_if(call, x.element is ti.bool_ and not call.proves(shapes.count(x.dims), ">", 0))
    if x.span and x.span.is_reached and name in ("Min", "Max") and len(reduced) == x.rank:
        is_filled = call.proves(shapes.count(x.dims), ">", 0)
        return Output(shape, [x.span[name == "Max"]] if is_filled else None)
    if x.dims == (0,) and name in ("Prod", "Sum"):
        return Output(shape, [int(name == "Prod")])
    if not (x.known and name in _STEPS and x.element in (ti.int32, ti.int64, ti.bool_)):
        return Output(shape)
    kept = [axis for axis in range(x.rank) if axis not in reduced]
    rows = x.array.transpose([*kept, *reduced]).reshape(shapes.count(shape), -1)
    return Output(shape, [total(FOLDS[_STEPS[name]], call, *row) for row in rows])


@rule("ArgMax ArgMin", needs_items=True)
def _position(call: Node, x: Value) -> PartialShape:
    return shapes.reduce(x.shape, [call.axis(x)], bool(call["keepdims"]))


@rule("GlobalAveragePool GlobalLpPool GlobalMaxPool", needs_items=True)
def global_pool(call: Node, x: Value) -> Shape:
    partial_if(call, x.rank == 2)
    return *call.shape(x, 2)[:2], *[1] * (x.rank - 2)


@rule("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", is_partial=True)
def _loss(call: Node, x: Value, labels: Value, weights: Value | None = None) -> list[Shape | None]:
    shape = labels.dims
    if x.dims is not None:
        batch, classes, *rest = call.shape(x, 2)
        shape = call.expect(labels, batch, *rest)
        call.expect(weights, classes)
    return [shape if call["reduction"] == "none" else (), x.dims]
