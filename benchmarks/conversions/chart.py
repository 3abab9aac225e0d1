"""The common pairs as an SVG bar chart."""

from benchmarks.conversions.common_pairs import COUNT, Times

_LEFT, _WIDTH, _TOP, _ROW = 190, 460, 50, 26
_OURS, _PEER = "#1f6feb", "#afb8c1"


def chart(times: list[Times]) -> str:
    rows = [each.beside_fastest() for each in times]
    limits = [each.ours["memcpy"] for each in times]
    scale = _WIDTH / max(COUNT / seconds for seconds in [*limits, *(row.ours for row in rows)])
    height = _TOP + _ROW * len(rows) + 10
    shapes = [
        f'<rect width="100%" height="{height}" fill="white"/>',
        _text(10, 20, "Billions of elements a second, at 4M elements. Longer is faster."),
        _bar(_LEFT, 30, 20, _OURS) + _text(_LEFT + 25, 39, "typeir"),
        _bar(_LEFT + 90, 30, 20, _PEER) + _text(_LEFT + 115, 39, "the fastest peer"),
        _bar(_LEFT + 240, 30, 2, "black") + _text(_LEFT + 247, 39, "memcpy of the same traffic"),
    ]
    for index, (row, limit) in enumerate(zip(rows, limits, strict=True)):
        y = _TOP + index * _ROW
        ours, peer, memcpy = (COUNT / seconds for seconds in (row.ours, row.peer, limit))
        figures = f"{ours / 1e9:.1f}; {row.peer_name} {peer / 1e9:.1f}"
        shapes += [
            _text(10, y + 14, row.operation),
            _bar(_LEFT, y, ours * scale, _OURS),
            _bar(_LEFT, y + 10, peer * scale, _PEER),
            _bar(_LEFT + memcpy * scale, y, 2, "black", height=20),
            _text(_LEFT + _WIDTH + 15, y + 14, figures),
        ]
    size = f'width="{_LEFT + _WIDTH + 160}" height="{height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, *shapes, "</svg>\n"])


def _bar(x: float, y: int, width: float, color: str, height: int = 10) -> str:
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{color}"/>'


def _text(x: int, y: int, text: str) -> str:
    return f'<text x="{x}" y="{y}" font-size="12">{text}</text>'
