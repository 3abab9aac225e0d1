"""Results as Markdown tables."""

from collections.abc import Sequence

from benchmarks.harness import Comparison, Footprint, KnownShapes

_HEADINGS = {
    Comparison: ("operation", "typeir", "peer", "its time", "times faster", "target"),
    Footprint: ("memory", "typeir", "target"),
    KnownShapes: ("shapes known", "typeir", "`onnx-shape-inference`", "`onnx.shape_inference`"),
}


def table(rows: Sequence[Comparison | Footprint | KnownShapes]) -> str:
    tables = []
    for kind, heading in _HEADINGS.items():
        if body := [_cells(row) for row in rows if isinstance(row, kind)]:
            lines = [heading, ["---"] * len(heading), *body]
            tables.append("\n".join(f"| {' | '.join(cells)} |" for cells in lines))
    return "\n\n".join(tables)


def _cells(row: Comparison | Footprint | KnownShapes) -> list[str]:
    if isinstance(row, KnownShapes):
        return [row.model, row.ours, row.peer, row.built_in]
    verdict = "" if row.is_met else " **missed**"
    if isinstance(row, Footprint):
        return [row.operation, _bytes(row.ours), f"at most {_bytes(row.target)}{verdict}"]
    target = "" if row.target is None else f"{row.target:g}{verdict}"
    times = [_seconds(row.ours), row.peer_name, _seconds(row.peer)]
    return [row.operation, *times, f"{row.ratio:,.2f}", target]


def _seconds(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def _bytes(size: float) -> str:
    return f"{size / 1e6:.3g} MB" if size >= 1e5 else f"{size:,.0f} B"
