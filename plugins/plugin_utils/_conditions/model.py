"""Findings, and the conditions that sum them up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

ERROR, WARNING = "Error", "Warning"


@dataclass(frozen=True)
class Condition:
    """In Kubernetes' shape. A check gives one for each thing that it finds."""

    type: str
    status: str
    reason: str
    severity: str
    message: str
    # What to do about it.
    advice: str = ""
    # Empty for a condition of the cluster.
    host: str = ""
    # The hosts, member IDs or Nodes that a finding on the cluster is about.
    about: tuple[str, ...] = ()
    # Whether an error keeps the other playbooks from running.
    blocks: bool = True

    def __str__(self) -> str:
        return f"{self.host + ': ' if self.host else ''}{self.message} {self.advice}".strip()


@dataclass(frozen=True)
class Check:
    """Makes the findings of one condition."""

    type: str
    host: str = ""

    def good(self, reason: str = "Healthy", message: str = "") -> Condition:
        return Condition(self.type, "True", reason, "", message, host=self.host)

    def error(self, reason: str, message: str, advice: str, *about: str) -> Condition:
        return Condition(self.type, "False", reason, ERROR, message, advice, self.host, about)

    def warning(self, reason: str, message: str, advice: str, *about: str) -> Condition:
        return Condition(self.type, "False", reason, WARNING, message, advice, self.host, about)

    def unknown(self, reason: str, message: str, advice: str) -> Condition:
        return Condition(self.type, "Unknown", reason, ERROR, message, advice, self.host)


def summarise(findings: Sequence[Condition]) -> list[Condition]:
    """One condition for each type and host: the worst finding's reason, and every message."""
    groups: dict[tuple[str, str], list[Condition]] = {}
    for finding in findings:
        groups.setdefault((finding.host, finding.type), []).append(finding)
    conditions = []
    for group in groups.values():
        group.sort(key=lambda each: (ERROR, WARNING, "").index(each.severity))
        message = " ".join(dict.fromkeys(each.message for each in group if each.message))
        advice = " ".join(dict.fromkeys(each.advice for each in group if each.advice))
        conditions.append(replace(group[0], message=message, advice=advice))
    return conditions
