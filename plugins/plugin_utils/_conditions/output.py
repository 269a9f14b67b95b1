"""Conditions as a table for a person, and as metrics for Prometheus' textfile collector."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from .._words import listing, span
from .model import ERROR, WARNING, Condition
from .overview import Overview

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


_FIGURES = {
    "etcd_margin": ("margin", "How many more voters may fail."),
    "etcd_database_bytes": ("database_bytes", "The database that is nearest to its quota."),
    "etcd_quota_bytes": ("quota_bytes", "That quota."),
    "first_expiry_seconds": ("first_expiry_seconds", "The time left to the first certificate's end."),
    "backup_age_seconds": ("backup_age_seconds", "The age of the newest backup on the hosts."),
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


def summary(overview: Overview) -> str:
    size, quota = overview.database_bytes, overview.quota_bytes
    expiry, backup = overview.first_expiry_seconds, overview.backup_age_seconds
    rows = {
        "Cluster": overview.name,
        "Kubernetes": listing(overview.kubernetes_versions),
        "etcd": listing(overview.etcd_versions),
        "Leader": overview.leader,
        "Database": "" if size is None else f"{size >> 20} MiB" + (f" of {quota >> 20} MiB" if quota else ""),
        "First expiry": "" if expiry is None else f"in {span(expiry)}" if expiry > 0 else "passed",
        "Newest backup": "none on the hosts that answer" if backup is None else f"{span(backup)} old",
    }
    return "\n".join(_aligned([[name, value or "unknown"] for name, value in rows.items()]))


def metrics(conditions: Sequence[Mapping[str, Any]], overview: Mapping[str, Any], now: float) -> str:
    """A figure that is not known has no sample."""
    statuses = [
        ({**_labels(each), "status": status.lower()}, int(each["status"] == status))
        for each in conditions
        for status in ("True", "False", "Unknown")
    ]
    severities = [
        ({**_labels(each), "severity": severity.lower()}, int(each["severity"] == severity))
        for each in conditions
        for severity in (ERROR, WARNING)
    ]
    facts = {name: ",".join(overview.get(f"{name}_versions", ())) for name in ("kubernetes", "etcd")}
    gauges: dict[str, tuple[str, Sequence[tuple[Mapping[str, str], float | None]]]] = {
        "condition": ("1 for the status that a condition has.", statuses),
        "condition_severity": ("1 for the severity that a condition has.", severities),
        "info": ("The versions, and etcd's leader.", [({**facts, "leader": overview.get("leader", "")}, 1)]),
        **{name: (text, [({}, overview.get(key))]) for name, (key, text) in _FIGURES.items()},
        "health_timestamp_seconds": ("When health.yml ran.", [({}, now)]),
    }
    lines = []
    for name, (text, samples) in gauges.items():
        lines += [f"# HELP quorate_{name} {text}", f"# TYPE quorate_{name} gauge"]
        for labels, value in (each for each in samples if each[1] is not None):
            pairs = {**labels, "cluster": overview.get("name", "")}.items()
            listed = ",".join(f'{label}="{_escaped(each)}"' for label, each in pairs)
            lines.append(f"quorate_{name}{{{listed}}} {value:.0f}")
    return "\n".join([*lines, ""])


def _labels(condition: Mapping[str, Any]) -> dict[str, str]:
    return {"type": condition["type"], "host": condition.get("host", "")}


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
