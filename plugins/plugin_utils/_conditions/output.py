"""Conditions as a table for a person, and as metrics for Prometheus' textfile collector."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from .model import ERROR, WARNING, Condition

_COLUMNS = {
    "APIServerPodHealthy": "API",
    "ControllerManagerPodHealthy": "MANAGER",
    "SchedulerPodHealthy": "SCHEDULER",
    "EtcdPodHealthy": "ETCD",
    "EtcdMemberHealthy": "MEMBER",
    "Joined": "JOINED",
    "Promoted": "VOTER",
    "CertificatesValid": "CERTS",
    "PortsOpen": "PORTS",
}


def as_json(condition: Condition) -> dict[str, Any]:
    left_out = {"about", "blocks", *([] if condition.host else ["host"])}
    return {name: value for name, value in asdict(condition).items() if name not in left_out}


def table(conditions: Sequence[Condition]) -> str:
    cells = {(each.host, each.type): _cell(each) for each in conditions}
    hosts = sorted({each.host for each in conditions} - {""})
    rows = [
        ["HOST", *_COLUMNS.values()],
        *([host, *(cells.get((host, kind), "-") for kind in _COLUMNS)] for host in hosts),
    ]
    overall = [
        [each.type, _cell(each), each.message * (not each.severity)] for each in conditions if not each.host
    ]
    lines = [*_aligned(overall), "", *_aligned(rows)]
    for severity in (ERROR, WARNING):
        found = {
            (each.host or "cluster", each.message, each.advice): None
            for each in conditions
            if each.severity == severity
        }
        for where, message, advice in found:
            lines += ["", f"{severity}, {where}: {message}", *([f"  Next: {advice}"] if advice else [])]
    return "\n".join(lines)


def metrics(conditions: Sequence[dict[str, Any]], now: float) -> str:
    lines = [
        "# HELP quorate_condition 1 for the status that a condition has.",
        "# TYPE quorate_condition gauge",
    ]
    for each in conditions:
        for status in ("True", "False", "Unknown"):
            labels = {"type": each["type"], "host": each.get("host", ""), "status": status.lower()}
            text = ",".join(f'{name}="{_escaped(value)}"' for name, value in labels.items())
            lines.append(f"quorate_condition{{{text}}} {int(each['status'] == status)}")
    name = "quorate_health_timestamp_seconds"
    return "\n".join(
        [*lines, f"# HELP {name} When health.yml ran.", f"# TYPE {name} gauge", f"{name} {now:.0f}", ""]
    )


def _cell(condition: Condition) -> str:
    if condition.status == "Unknown":
        return "unknown"
    return {ERROR: "ERROR", WARNING: "warning"}.get(condition.severity, "ok")


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows
    ]


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
