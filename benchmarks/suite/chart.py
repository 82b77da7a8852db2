"""Draws leads as an SVG: a row for each comparison, and a dot for each of its figures."""

import math
import statistics
from html import escape

from peers import Leads

LEFT, WIDTH, TOP, ROW = 120, 560, 44, 30
TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100, 200)


def draw(comparisons: dict[str, Leads]) -> str:
    def x(lead: float) -> float:
        return round(LEFT + WIDTH * math.log(lead / TICKS[0], TICKS[-1] / TICKS[0]), 1)

    def text(x: float, y: float, anchor: str, words: str) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    bottom = TOP + ROW * len(comparisons)
    title = "Times as fast as the faster peer: a dot for each figure, a bar at their geometric mean"
    parts = ['<rect width="100%" height="100%" fill="white"/>', text(12, 22, "start", title)]
    for tick in TICKS:
        colour = "#555" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x(tick)} {TOP}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x(tick), bottom + 18, "middle", f"{tick:g}x"))
    for row, (name, leads) in enumerate(comparisons.items()):
        y = TOP + ROW * row + ROW // 2
        parts.append(text(LEFT - 12, y + 4, "end", name))
        parts += [
            f'<circle cx="{x(lead)}" cy="{y}" r="5" fill="#1f6fb2" opacity="0.5">'
            f"<title>{escape(label)}: {lead:.1f}x</title></circle>"
            for label, lead in leads.items()
        ]
        mean = x(statistics.geometric_mean(leads.values()))
        parts.append(f'<path d="M{mean} {y - 10}v20" stroke="#111" stroke-width="2"/>')
    size = f'width="{LEFT + WIDTH + 30}" height="{bottom + 30}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
