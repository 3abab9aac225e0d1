"""A user's rule that hands its work to a standard operator."""

import pytest

from tests.passes.onnx.text import model_of
from typeir import Dim, InferenceError, Tensor, float32, int64
from typeir.passes.onnx import infer

H, N = Dim("H"), Dim("N")


def inferred(inputs, body, rule):
    return infer(model_of(inputs, body), rules={("my", "Op"): rule})


def test_it_gives_the_types_and_the_conditions_of_the_standard_operator():
    inputs, attributes = "float[N,C,H] x, float[4,3,5] w, float gain", "strides=[2]"
    body = f'y = my.Op<{attributes}, activation="Relu">(x, w, gain)'
    ours = inferred(inputs, body, lambda call: call.delegate("Conv", call.inputs[:2]))
    standard = infer(model_of(inputs, f"y = Conv<{attributes}>(x, w)"))
    assert ours.types["y"] is standard.types["y"] is Tensor(float32, (N, 4, (H - 3) // 2))
    assert [*map(str, ours.sizes.conditions)] == ["C == 3", "H >= 5"]
    assert {c.origin for c in ours.sizes.conditions} == {"Op node 'y'"}


@pytest.mark.parametrize(
    ("inputs", "size"),
    [
        (lambda call: call.inputs, Dim.max(Dim.min(N, 3) - 1, 0)),
        (lambda call: [0, 2, 1], 0),
        (lambda call: [call.inputs[0], 1, 2, None, 7], Dim.max(Dim.min(N, 3) - 1, 0)),
        (lambda call: [call.inputs[n] for n in (0, 2, 1)], None),  # Which is which cannot be told.
    ],
)
def test_the_items_of_inputs_are_passed_on(inputs, size):
    result = inferred(
        "float[N] x", "y = my.Op(x, #[1], #[3])", lambda call: call.delegate("Slice", inputs(call))
    )
    (found,) = result.types["y"].shape
    assert found == Dim("_1") if size is None else result.sizes.proves(found, "==", size)


def test_other_attributes_types_and_numbers_of_results():
    def rule(call):
        (turned,) = call.delegate("Transpose", [Tensor(float32, (2, *call.inputs[0].shape))])
        return call.delegate("TopK", [turned, call.inputs[1]], axis=0)

    types = inferred("float[N] x", "y, z = my.Op<axis=1>(x, #[3])", rule).types
    assert (types["y"], types["z"]) == (Tensor(float32, (3, 2)), Tensor(int64, (3, 2)))


@pytest.mark.parametrize(
    ("name", "attributes"), [("Elu", {"alpha": 1}), ("Softmax", {"axis": None})]
)
def test_attributes_as_people_write_them(name, attributes):
    result = inferred("float[N] x", "y = my.Op(x)", lambda c: c.delegate(name, [0], **attributes))
    assert result.types["y"] is Tensor(float32, (N,))


@pytest.mark.parametrize(
    ("arguments", "attributes", "cause"),
    [
        (("Odd", [0]), {}, "cannot delegate to 'Odd'"),
        (("If", [0]), {}, "cannot delegate to 'If'"),
        (("Relu", ["x"]), {}, "takes types and indices"),
        (("Relu", [0, 0]), {}, "cannot have 2 inputs"),
        (("Relu", [0]), {"axis": 1}, "Relu has no attribute 'axis'"),
        (("Flatten", [0]), {"axis": "last"}, "Flatten cannot take axis='last'"),
        (("Det", [0]), {}, "expected rank 2"),
    ],
)
def test_refusals(arguments, attributes, cause):
    with pytest.raises(InferenceError, match=f"Op node 'y': .*{cause}"):
        inferred("float[N] x", "y = my.Op(x)", lambda call: call.delegate(*arguments, **attributes))


def test_what_holds_inside_a_rule_s_branch_does_not_reach_later_nodes():
    def rule(call):
        with call.sizes.branch(N, "==", 1):
            call.delegate("Flatten", [0], axis=0)
        return call.inputs[0]

    result = inferred("float[N,H] x", "a = my.Op(x); y = Flatten<axis=0>(x)", rule)
    assert result.types["y"] is Tensor(float32, (1, N * H))
