"""Which targets a set of measurements misses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

CONTROLLER_MB, MODULE_MB = 300, 100

Row = Mapping[str, Any]


def missed(results: Mapping[str, Sequence[Row]]) -> Iterator[str]:
    yield from _steeper_than_linear(results["planners"], "lines")
    for figure in ("controller_cpu_seconds", "modules_cpu_seconds"):
        yield from _steeper_than_linear(results["playbooks"], figure)
    for row in results["playbooks"]:
        for figure in ("controller_rss_mb", "controller_pss_mb"):
            yield from _too_large(row, figure, CONTROLLER_MB)
        if row["needless"]:
            yield f"{_case(row)}: {row['needless']} hosts were contacted without need"
    for row in results["transfers"]:
        yield from _too_large(row, "module_rss_mb", MODULE_MB)
        yield from _deadline(row)


def _steeper_than_linear(rows: Sequence[Row], figure: str) -> Iterator[str]:
    smallest: dict[str, Row] = {}
    for row in sorted(rows, key=lambda each: each["size"]):
        base = smallest.setdefault(row["job"], row)
        if row[figure] * base["size"] > base[figure] * row["size"]:
            yield f"{_case(row)}: {figure} is {row[figure] / base[figure]:.1f} times that at {base['size']}"


def _too_large(row: Row, figure: str, limit: int) -> Iterator[str]:
    if row[figure] >= limit:
        yield f"{_case(row)}: {figure} is {row[figure]}, not under {limit}"


def _deadline(row: Row) -> Iterator[str]:
    if not row["stops"] and row["error"]:
        yield f"{_case(row)}: it failed while it made progress: {row['error']}"
    if row["stops"] and "timed out" not in row["error"].lower():
        yield f"{_case(row)}: a standstill did not time out: {row['error']}"
    if row["stops"] and row["gave_up_after"] > 2 * row["timeout"]:
        yield f"{_case(row)}: a standstill was borne for {row['gave_up_after']} s"


def _case(row: Row) -> str:
    return f"{row['job']} ({row['size']})"
