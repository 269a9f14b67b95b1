"""Medians, spread and targets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from .jobs import BASELINE, OURS
from .trial import Trial

# For each job: the most that our time may be of the baseline's, the failed requests, and the slowest one.
_TARGETS: dict[str, tuple[float, int | None, float | None]] = {
    "scale": (1.25, None, None),
    "replace": (1.25, 0, None),
    "upgrade": (1.25, 0, 1),
    "reconfigure": (1.25, 0, 1),
    "noop": (4, None, None),
}
JOBS = list(_TARGETS)

Summary = dict[str, dict[str, Any]]


def summarise(trials: Mapping[tuple[str, str], Sequence[Trial]]) -> Summary:
    """Times are medians. `failed` is the sum of all runs, and `slowest` the worst of them."""
    summary: Summary = {}
    for job in _TARGETS:
        if trials.get((job, OURS)) and trials.get((job, BASELINE)):
            ours, baseline = _side(trials[job, OURS]), _side(trials[job, BASELINE])
            ours["settle"] = median(trial.settle for trial in trials[job, OURS])
            ratio = round((ours["seconds"] - ours["settle"]) / baseline["seconds"], 2)
            summary[job] = {OURS: ours, BASELINE: baseline, "ratio": ratio}
    return summary


def table(summary: Summary) -> str:
    def seconds(side: Mapping[str, Any]) -> str:
        return f"{side['seconds']:g} s ({min(side['runs']):g} to {max(side['runs']):g})"

    rows = [["Job", "Ours", "Of that, settle", "Baseline", "Ratio", "Failed", "Slowest"], ["---"] * 7]
    for job, figures in summary.items():
        ours, baseline = figures[OURS], figures[BASELINE]
        times = [seconds(ours), f"{ours['settle']:g} s", seconds(baseline), f"{figures['ratio']:.2f}"]
        failed = f"{ours['failed']} / {baseline['failed']}"
        rows.append([f"`{job}`", *times, failed, f"{ours['slowest']:.2f} / {baseline['slowest']:.2f} s"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def misses(summary: Summary) -> Iterator[str]:
    for job, figures in summary.items():
        ratio, failed, slowest = _TARGETS[job]
        if figures["ratio"] > ratio:
            yield f"{job} takes {figures['ratio']} times as long as the baseline. The target is {ratio}."
        if failed is not None and figures[OURS]["failed"] > failed:
            yield f"{job} failed {figures[OURS]['failed']} requests. The target is none."
        if slowest and figures[OURS]["slowest"] >= slowest:
            yield f"{job} made a request last {figures[OURS]['slowest']} s. The target is under {slowest} s."


def _side(trials: Sequence[Trial]) -> dict[str, Any]:
    return {
        "seconds": round(median(trial.seconds for trial in trials), 1),
        "runs": [round(trial.seconds, 1) for trial in trials],
        "requests": sum(trial.requests for trial in trials),
        "failed": sum(trial.failed for trial in trials),
        "slowest": max(trial.slowest for trial in trials),
    }
