"""Results as Markdown tables."""

from collections.abc import Sequence

from benchmarks.harness import Comparison, Duration, Footprint, KnownShapes

Row = Comparison | Footprint | KnownShapes

_HEADINGS = {
    Comparison: ("operation", "typeir", "peer", "its time", "times faster"),
    Duration: ("time", "typeir"),
    Footprint: ("memory", "typeir"),
    KnownShapes: (
        "shapes known",
        "typeir",
        "`onnx-shape-inference`",
        "`onnx.shape_inference`",
        "onnxruntime's `symbolic_shape_infer`",
    ),
}


def table(rows: Sequence[Row]) -> str:
    tables = []
    for kind, heading in _HEADINGS.items():
        if body := [line(row) for row in rows if type(row) is kind]:
            tables.append("\n".join([_joined(heading), _joined(["---"] * len(heading)), *body]))
    return "\n\n".join(tables)


def line(row: Row) -> str:
    if isinstance(row, KnownShapes):
        return _joined([row.model, row.ours, row.peer, row.built_in, row.runtime])
    if isinstance(row, Footprint):
        return _joined([row.operation, _amount(row, row.ours)])
    times = [_seconds(row.ours), row.peer_name, _seconds(row.peer)]
    return _joined([row.operation, *times, f"{row.ratio:,.2f}"])


def miss(row: Comparison | Footprint) -> str:
    """Say which target a row falls short of."""
    if isinstance(row, Footprint):
        return f"missed: {line(row)} at most {_amount(row, row.target)}"
    return f"missed: {line(row)} at least {row.target:g}"


def _joined(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _amount(row: Footprint, amount: float) -> str:
    return _seconds(amount) if isinstance(row, Duration) else _bytes(amount)


def _seconds(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def _bytes(size: float) -> str:
    return f"{size / 1e6:.3g} MB" if size >= 1e5 else f"{size:,.0f} B"
