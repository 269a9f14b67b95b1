"""Medians, spread and targets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from .jobs import BASELINE, OURS
from .trial import Trial

# The most that our time may be of the baseline's, by the clock.
TARGETS = {"scale": 1.4, "replace": 1.4, "upgrade": 0.9, "reconfigure": 1.1, "noop": 2}
JOBS = list(TARGETS)
_SUMS = ("requests", "failed", "client_go_requests", "client_go_failed", "client_go_unexcused", "transfers")

Summary = dict[str, dict[str, Any]]


def summarise(trials: Mapping[tuple[str, str], Sequence[Trial]]) -> Summary:
    """Times are medians. Counts are the sums of all runs, and `slowest` is the worst of them."""
    summary: Summary = {}
    for job in JOBS:
        if trials.get((job, OURS)) and trials.get((job, BASELINE)):
            ours, baseline = _side(trials[job, OURS]), _side(trials[job, BASELINE])
            ratio = round(ours["seconds"] / baseline["seconds"], 2)
            summary[job] = {OURS: ours, BASELINE: baseline, "ratio": ratio}
    return summary


def table(summary: Summary) -> str:
    def seconds(side: Mapping[str, Any]) -> str:
        return f"{side['seconds']:g} s ({min(side['runs']):g} to {max(side['runs']):g})"

    rows = [["Job", "Ours", "Baseline", "Ratio", "Target", "client-go lost", "The probe lost"], ["---"] * 7]
    for job, figures in summary.items():
        ours, baseline = figures[OURS], figures[BASELINE]
        lost = [f"{ours[name]} / {baseline[name]}" for name in ("client_go_failed", "failed")]
        times = [seconds(ours), seconds(baseline), f"{figures['ratio']:.2f}", f"{TARGETS[job]:g}"]
        rows.append([f"`{job}`", *times, *lost])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def misses(summary: Summary) -> Iterator[str]:
    for job, figures in summary.items():
        ratio, ours = figures["ratio"], figures[OURS]
        if ratio > TARGETS[job]:
            yield f"{job} takes {ratio} times as long as the baseline. The target is {TARGETS[job]}."
        if ours["client_go_unexcused"]:
            yield f"In {job}, client-go lost {ours['client_go_unexcused']} requests outside a transfer."
        if ours["surplus_transfers"]:
            yield f"{job} moved etcd's leadership more than once in a pass over the members."


def _side(trials: Sequence[Trial]) -> dict[str, Any]:
    return {
        "seconds": round(median(trial.seconds for trial in trials), 1),
        "runs": [round(trial.seconds, 1) for trial in trials],
        **{name: sum(getattr(trial, name) for trial in trials) for name in _SUMS},
        "surplus_transfers": sum(max(0, trial.transfers - trial.passes) for trial in trials),
        "slowest": max(trial.slowest for trial in trials),
    }
