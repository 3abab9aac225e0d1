"""The fuzzer's targets, briefly: on their seeds, and on seeded changes to them."""

import pytest
from hypothesis import given, strategies as st

import typeir
from tests.fuzz.targets import SEEDS, TARGETS, attempt


@pytest.mark.parametrize("name", TARGETS)
def test_only_our_own_errors_come_out(name):
    needs = {"native": "typeir.buffers._native", "onnx": "onnx", "options": "onnx"}
    pytest.importorskip(needs.get(name, "typeir"))
    seeds = [text.encode() for text in SEEDS[name]]
    for seed in seeds:
        TARGETS[name](seed)

    @given(st.sampled_from(seeds), st.sampled_from(seeds), st.data())
    def spliced(seed, other, data):
        cut, resume = (data.draw(st.integers(0, len(text))) for text in (seed, other))
        attempt(name, seed[:cut] + data.draw(st.binary(max_size=2)) + other[resume:])

    spliced()


@pytest.mark.parametrize(
    ("name", "owner", "printer"),
    [("types", typeir, "pretty"), ("mlir", type(typeir.dialects.mlir), "spell")],
)
def test_a_broken_printer_is_found(name, owner, printer, monkeypatch):
    monkeypatch.setattr(owner, printer, lambda *arguments: "]")
    with pytest.raises(AssertionError, match="cannot read back"):
        attempt(name, SEEDS[name][0].encode())
