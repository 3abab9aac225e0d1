"""Graphs with a part changed at random get types or one line of refusal."""

import pytest
from hypothesis import given, settings, strategies as st

from tests.fuzz.targets import SEEDS
from tests.passes.onnx.graphs import DECLARED, bodies, model_of
from typeir import InferenceError
from typeir.passes.onnx import infer

onnx = pytest.importorskip("onnx")

SCHEMAS = sorted(onnx.defs.get_all_schemas(), key=lambda schema: (schema.domain, schema.name))
NUMBERS = st.sampled_from([0, 1, 2, 3, -1, -2, -7, 65, 2**31, 2**63 - 1, -(2**63)])
VALUES = {
    "INT": NUMBERS,
    "INTS": st.lists(NUMBERS, min_size=1, max_size=4),
    "FLOAT": st.floats(width=32),
    "FLOATS": st.lists(st.floats(width=32), min_size=1, max_size=4),
    "STRING": st.sampled_from([b"", b"SAME_UPPER", b"VALID", b"ij,j->", b"bidirectional", b"\xff"]),
    "STRINGS": st.just([b"a", b"b"]),
}
ANY_VALUE = st.one_of(*VALUES.values())


def seed_model(text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "my": 1]> g {text}')


def add_any_operator(draw, model, names):
    schema = draw(st.sampled_from(SCHEMAS))
    inputs = draw(st.lists(names, min_size=schema.min_input, max_size=min(schema.max_input, 9)))
    outputs = [f"new{len(model.graph.node)}_{n}" for n in range(min(schema.max_output, 4))]
    attributes = {
        name: draw(VALUES.get(attribute.type.name, ANY_VALUE))
        for name, attribute in sorted(schema.attributes.items())
        if attribute.required or not draw(st.integers(0, 2))
    }
    count = draw(st.integers(1, len(outputs)))
    node = onnx.helper.make_node(schema.name, inputs, outputs[:count], domain=schema.domain)
    node.attribute.extend(onnx.helper.make_attribute(*pair) for pair in attributes.items())
    model.graph.node.append(node)
    del model.opset_import[:]
    for domain, version in ({"": 21} | {schema.domain: schema.since_version}).items():
        model.opset_import.add(domain=domain, version=max(version, 0 if domain else 21))


def change_a_node(draw, model, names):
    node = draw(st.sampled_from(model.graph.node[:]))
    match draw(st.sampled_from(["input", "output", "attribute", "op_type", "opset"])):
        case "input" | "output" as field:
            listed, place = getattr(node, field), draw(st.integers(0, 3))
            listed[place : place + 1] = draw(st.lists(names, max_size=2))
        case "attribute" if node.attribute:
            attribute = draw(st.sampled_from(node.attribute[:]))
            name = draw(st.sampled_from([attribute.name, attribute.name, "other"]))
            attribute.CopyFrom(onnx.helper.make_attribute(name, draw(ANY_VALUE)))
        case "op_type":
            node.op_type = draw(st.sampled_from(SCHEMAS)).name
        case _:
            model.opset_import[0].version = draw(st.integers(0, 40))


@pytest.mark.parametrize(
    "count", [300, pytest.param(30_000, marks=pytest.mark.exhaustive)], ids=["some", "many"]
)
def test_only_one_line_comes_out(count):
    refusals = []
    seeds = st.sampled_from(SEEDS["onnx"]).map(seed_model)

    @settings(max_examples=count)
    @given(seeds | bodies().map(lambda body: model_of(DECLARED, body)), st.data())
    def attempt(model, data):
        made = [name for node in model.graph.node for name in node.output]
        names = st.sampled_from([*(x.name for x in model.graph.input), *made, ""])
        data.draw(st.sampled_from([add_any_operator, change_a_node]))(data.draw, model, names)
        try:
            infer(model).annotate(model)
        except InferenceError as error:
            refusals.append(str(error))

    attempt()
    assert 0.1 * count < len(refusals) < 0.9 * count
    assert [text for text in refusals if not text.isprintable() or len(text) > 2000] == []
