"""Sequences and optionals."""

from collections.abc import Sequence
from typing import Any

import typeir as ti
from typeir import InferenceError, List, Tensor, Type, dialects, shapes
from typeir.dialects._onnx import common_type, members
from typeir.kernel import Optional
from typeir.passes.onnx._call import DEPENDS_ON_DATA, UNCHECKED, Node
from typeir.passes.onnx._operators.declaration import rule
from typeir.passes.onnx._operators.layout import concatenated, parts, replaced
from typeir.passes.onnx._values import MAX_ITEMS, Item, Output, Value, length


def repeated(member: Type, count: Item = None) -> Value:
    """Return a sequence of `count` tensors of one type."""
    if isinstance(count, int) and 0 < count <= MAX_ITEMS:
        return Value(List([member] * count))
    return Value(List(repeated=member), None if count is None else (count,))


def _listed(types: Sequence[Type]) -> Value:
    is_short = len(types) <= MAX_ITEMS
    return Value(List(types)) if is_short else repeated(common_type(*types), len(types))


def any_member(sequence: Value) -> Tensor:
    """Return a type that each element of a sequence has."""
    member = common_type(*members(sequence.type))
    return member if isinstance(member, Tensor) else Tensor(ti.Unknown())


def _place(call: Node, sequence: Value, position: Value | None) -> int | None:
    """Return an index from the start, if it and the type of each element are known."""
    inserts = call.name == "SequenceInsert"
    count, index = length(sequence), position.item if position else None
    if type(index) is type(count) is int and not -count <= index < count + inserts:
        raise InferenceError(f"the position {index} is out of range for the length {count}")
    if position:
        call.require(index, "<=" if inserts else "<", count)
        call.require(index, ">=", None if count is None else -count)
    elif not inserts:
        call.require(count, ">=", 1)
    if not isinstance(count, int) or count > MAX_ITEMS:
        return None
    index = index if position else count - 1 + inserts
    return (index + count if index < 0 else index) if isinstance(index, int) else None


def _elements(sequence: Value) -> list[Type]:
    types = list(members(sequence.type))
    return types if len(types) > 1 else types * length(sequence)  # type: ignore[operator]


@rule("SequenceEmpty")
def _empty(call: Node) -> Value:
    return repeated(Tensor(dialects.onnx.read(call.get("dtype", 1))), 0)


@rule("SequenceConstruct")
def _construct(call: Node, *inputs: Value) -> Value:
    return _listed([x.type for x in inputs])


@rule("SequenceLength")
def _length(call: Node, sequence: Value) -> Output:
    return Output((), [length(sequence)])


@rule("SequenceAt")
def _at(call: Node, sequence: Value, position: Value) -> Value:
    index = _place(call, sequence, position)
    return Value(any_member(sequence) if index is None else _elements(sequence)[index])


@rule("SequenceInsert")
def _insert(call: Node, sequence: Value, x: Value, position: Value | None = None) -> Value:
    index, count = _place(call, sequence, position), length(sequence)
    if index is None:
        member = x.type if count == 0 else common_type(any_member(sequence), x.type)
        return repeated(member, None if count is None else count + 1)
    types = _elements(sequence)
    return _listed([*types[:index], x.type, *types[index:]])


@rule("SequenceErase")
def _erase(call: Node, sequence: Value, position: Value | None = None) -> Value:
    index, count = _place(call, sequence, position), length(sequence)
    if index is None or count == 1:
        return repeated(any_member(sequence), None if count is None else call.size(count - 1))
    types = _elements(sequence)
    return _listed(types[:index] + types[index + 1 :])


@rule("SplitToSequence")
def _split(call: Node, x: Value, given: Value | None = None) -> Value:
    if x.dims is None:
        return repeated(Tensor(x.element))
    axis = call.axis(x)
    size = x.dims[axis]

    def pieces(count: Item, *sizes: Item) -> Value:
        return repeated(Tensor(x.element, replaced(x.shape, axis, *sizes)), count)

    # The text ignores `keepdims` beside a split, but PyTorch exports `unbind` with a split of 1.
    if given is None or (given.dims == () and given.item == 1):
        return pieces(size, *[1] * bool(call["keepdims"]))
    if given.dims and given.known and None not in given.known:
        return _listed([Tensor(x.element, p.shape) for p in parts(call, x, axis, given.known)])
    if given.dims or not call.proves(given.item, ">", 0):
        call.sizes.drop(DEPENDS_ON_DATA)
    if given.dims:
        is_even = given.span and given.span[0] == given.span[1]
        return pieces(given.dims[0], given.span[0] if given.span and is_even else None)
    step: Item = given.item if given.dims == () else None
    if not call["keepdims"]:  # onnxruntime drops the axis, and fails if a piece is longer than 1.
        call.sizes.drop(UNCHECKED)
        if not (call.proves(step, "!=", 1) and call.proves(size, "!=", 1)):
            return repeated(Tensor(x.element))
    if not call.proves(step, ">", 0):
        return pieces(None, None)
    count = (size + step - 1) // step
    if call.proves(size % step, "==", 0):
        return pieces(count, step)
    if not (isinstance(count, int) and count <= MAX_ITEMS):
        return pieces(count, None)
    lengths = [step] * (count - 1) + [size - step * (count - 1)]
    return _listed([Tensor(x.element, replaced(x.dims, axis, n)) for n in lengths])


@rule("ConcatFromSequence")
def _concat(call: Node, sequence: Value) -> Output:
    each: list[Any] = [getattr(t, "shape", None) for t in members(sequence.type)]
    count, axis = length(sequence), call["axis"]
    call.require(count, ">=", 1)
    is_new = call["new_axis"]
    shape: Any = shapes.stack(each, axis, sizes=call.sizes) if is_new else concatenated(call, each)
    if shape and len(each) == 1:
        axis = shapes.axis(axis, len(shape))
        shape = replaced(shape, axis, None if None in (shape[axis], count) else shape[axis] * count)
    return Output(shape, element=any_member(sequence).element)


@rule("Optional")
def _optional(call: Node, x: Value | None = None) -> Value:
    return Value(Optional(x.type if x else dialects.from_onnx(call["type"])), (int(bool(x)),))


@rule("OptionalHasElement")
def _has_element(call: Node, x: Value | None = None) -> Output:
    if x and (isinstance(x.type, Optional) or x.type is ti.Unknown()):
        return Output((), x.known)
    return Output((), [int(bool(x) and x.type is not ti.NoneType())])  # type: ignore[union-attr]


@rule("OptionalGetElement")
def _get_element(call: Node, x: Value) -> Value:
    if x.type is ti.NoneType() or (isinstance(x.type, Optional) and x.known == (0,)):
        raise InferenceError("the optional has no element")
    if isinstance(x.type, Optional):
        call.require(x.item, "==", 1)
    return Value(x.type.element) if isinstance(x.type, Optional) else x
