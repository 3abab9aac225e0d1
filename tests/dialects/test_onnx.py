"""`from_onnx` and `to_onnx`, against the protos that ONNX's own helpers make."""

import pytest

import typeir as ti
from typeir import Dim, List, MapTensor, Tensor, Unknown, dialects, float32, int64, kernel
from typeir.dialects import from_onnx, to_onnx

onnx = pytest.importorskip("onnx")
make = onnx.helper
FLOAT, INT64, STRING = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.STRING
N, M = Dim("N"), Dim("M")


def floats(shape):
    return make.make_tensor_type_proto(FLOAT, shape)


@pytest.mark.parametrize(
    ("proto", "t"),
    [
        (floats([0, "N", None]), Tensor(float32, [0, N, None])),
        (floats([]), Tensor(float32, [])),
        (floats(None), Tensor(float32)),
        (floats(["batch-size", "N+1", "3"]), Tensor(float32, ["batch-size", "N+1", "3"])),
        (make.make_tensor_type_proto(STRING, [2]), Tensor(ti.String(), [2])),
        (make.make_tensor_type_proto(0, [2]), Tensor(Unknown(), [2])),
        (make.make_sequence_type_proto(floats([3])), List(repeated=Tensor(float32, [3]))),
        (make.make_optional_type_proto(floats(None)), kernel.Optional(Tensor(float32))),
        (make.make_map_type_proto(INT64, floats([])), MapTensor(int64, Tensor(float32, []))),
        (make.make_sparse_tensor_type_proto(FLOAT, None), from_onnx("sparse_tensor(float)")),
        (onnx.TypeProto(opaque_type={"domain": "a.b", "name": "C"}), kernel.Opaque("a.b", "C")),
        (onnx.TypeProto(sequence_type={}), List(repeated=Unknown())),
        (onnx.TypeProto(), Unknown()),
    ],
)
def test_both_ways(proto, t):
    assert from_onnx(proto) is from_onnx(make.make_value_info("x", proto)) is t
    assert to_onnx(t) == proto


def test_unknown_sizes():
    assert from_onnx(floats(["", "?", -1])) is Tensor(float32, [None] * 3)


def test_a_formula_is_read_only_over_the_given_names():
    proto = floats(["N + M", "N-K", "floor(N/2)", "N M", "N-1", "7", "-N-1"])
    expected = (N + M, Dim("N-K"), N // 2, Dim("N M"), Dim("N-1"), Dim("7"), Dim("-N-1"))
    assert from_onnx(proto, {"N", "M", "N-1"}).shape == expected
    t = Tensor(float32, [Dim("batch-size") * 2, "batch-size", Dim.min(N, 512)])
    assert from_onnx(to_onnx(t), ["batch-size", "N"]) is t


def test_initializers():
    values = make.make_tensor("w", FLOAT, [2], [1, 2])
    assert from_onnx(values) is Tensor(float32, [2])
    sparse = make.make_sparse_tensor(values, make.make_tensor("i", INT64, [2], [0, 5]), [3, 4])
    assert from_onnx(sparse) is Tensor(float32, [3, 4])


def test_the_text_of_every_element_and_every_schema():
    for name, code in onnx.TensorProto.DataType.items()[1:]:
        assert from_onnx(f"tensor({name.lower()})") is Tensor(dialects.onnx.read(code))
    constraints = [c for s in onnx.defs.get_all_schemas_with_history() for c in s.type_constraints]
    texts = {text.replace(" ", "") for c in constraints for text in c.allowed_type_strs}
    assert len({from_onnx(text) for text in texts}) == len(texts)
    t = List(repeated=MapTensor(int64, Tensor(float32)))
    assert from_onnx(" SEQ( map(int64, Tensor (FLOAT)))\n") is t


@pytest.mark.parametrize(
    ("elements", "shared"),
    [
        ([Tensor(float32, [N, 2]), Tensor(float32, [N, 3])], floats(["N", None])),
        ([Tensor(float32, [N]), Tensor(float32, [N])], floats(["N"])),
        ([Tensor(float32, [N]), Tensor(float32, [N, 3])], floats(None)),
        ([Tensor(float32, [N]), Unknown()], onnx.TypeProto()),
        ([], onnx.TypeProto()),
        (
            [List([Tensor(float32, [N, 2])]), List(repeated=Tensor(float32, [N, 3]))],
            make.make_sequence_type_proto(floats(["N", None])),
        ),
        (
            [MapTensor(int64, Tensor(float32, [2])), MapTensor(int64, Tensor(float32, [3]))],
            make.make_map_type_proto(INT64, floats([None])),
        ),
        (
            [kernel.Optional(Tensor(float32, [2])), kernel.Optional(Tensor(float32, [3]))],
            make.make_optional_type_proto(floats([None])),
        ),
    ],
)
def test_a_list_keeps_what_its_elements_share(elements, shared):
    assert to_onnx(List(elements)).sequence_type.elem_type == shared


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (from_onnx, [1], "takes a TypeProto"),
        (from_onnx, ["tensor(flaot)"], "did you mean 'float'"),
        (from_onnx, ["list(float)"], "cannot read 'list"),
        (from_onnx, [make.make_tensor_type_proto(99, [])], "cannot read 99"),
        (from_onnx, [floats(["N"]), "N"], "a collection such as"),
        (from_onnx, [floats(["N"]), 3], "a collection such as"),
        (from_onnx, ["seq(" * 5000 + ")" * 5000], "64 levels"),
        (to_onnx, [float32], r"a scalar is Tensor\(float32, \(\)\)"),
        (to_onnx, [Tensor(ti.Int(7))], "has no type for Int"),
        (to_onnx, [List([Tensor(float32), Tensor(int64)])], "no sequence of both"),
        (to_onnx, ["Tensor"], "the argument of to_onnx"),
    ],
)
def test_refusals(function, arguments, message):
    with pytest.raises(ti.TypeIRError, match=message):
        function(*arguments)


def test_a_deep_proto_is_refused():
    inner = proto = onnx.TypeProto()
    for _ in range(2000):
        inner = inner.sequence_type.elem_type
        inner.SetInParent()
    with pytest.raises(ti.InvalidTypeError, match="64 levels"):
        from_onnx(proto)
