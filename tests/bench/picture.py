"""Every round of every job, as an SVG."""

from __future__ import annotations

from collections.abc import Iterator

from .jobs import BASELINE, OURS
from .summary import TARGETS, Summary

_LEFT, _PER_RATIO, _ROW, _TOP = 100, 280, 40, 36
_COLOURS = {OURS: "#1f6feb", BASELINE: "#6e7781"}


def svg(summary: Summary) -> str:
    """Each job has its own scale, on which the baseline's median is 1."""
    rows = [part for row, job in enumerate(summary) for part in _row(job, summary, _TOP + row * _ROW)]
    legend = (
        f'<tspan fill="{_COLOURS[OURS]}">● ours</tspan> <tspan fill="{_COLOURS[BASELINE]}">● baseline</tspan>'
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="820" height="{_TOP + len(summary) * _ROW}" '
            'font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            f'<text x="{_LEFT}" y="18">{legend} <tspan fill="#cf222e">| target</tspan> '
            "(a dot for each round, a bar for the median)</text>",
            *rows,
            "</svg>\n",
        ]
    )


def _row(job: str, summary: Summary, top: int) -> Iterator[str]:
    per_second = _PER_RATIO / summary[job][BASELINE]["seconds"]
    yield f'<text x="8" y="{top + 18}">{job}</text>'
    for y, side in ((top, OURS), (top + 14, BASELINE)):
        figures, fill = summary[job][side], f'fill="{_COLOURS[side]}"'
        width = figures["seconds"] * per_second
        yield f'<rect x="{_LEFT}" y="{y}" width="{width:.0f}" height="12" {fill} opacity="0.3"/>'
        for seconds in figures["runs"]:
            yield f'<circle cx="{_LEFT + seconds * per_second:.0f}" cy="{y + 6}" r="3.5" {fill}/>'
        yield f'<text x="{_LEFT + 4}" y="{y + 10}" font-size="11">{figures["seconds"]:g} s</text>'
    target = _LEFT + TARGETS[job] * _PER_RATIO
    yield f'<path d="M{target:.0f} {top - 3}v32" stroke="#cf222e" stroke-width="2"/>'
