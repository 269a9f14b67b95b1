"""Request latency over time through an upgrade, ours above the baseline's."""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure

from .trial import Trial

# The words for our kinds of step.
_WORDS = {"upgrade_etcd etcd on": "etcd", "upgrade_control_plane": "kubeadm", "upgrade_kubelet": "kubelet"}
# A step that is shorter than this share of the picture has no room for its name.
_NAMED = 0.015


def draw(ours: Trial, baseline: Trial, path: Path) -> None:
    figure = Figure(figsize=(10, 6), dpi=110, layout="constrained")
    longest = max(ours.seconds, baseline.seconds)
    panels = figure.subplots(2, sharex=True, sharey=True)
    names = ("quorate.controlplane", "kubeadm's documented procedure")
    for panel, trial, name in zip(panels, (ours, baseline), names, strict=True):
        for failed, style in (
            (False, {"s": 2, "c": "tab:blue"}),
            (True, {"s": 30, "c": "red", "marker": "x"}),
        ):
            chosen = [sample for sample in trial.samples if bool(sample[3]) == failed]
            times, took = [each[0] - trial.started for each in chosen], [each[1] for each in chosen]
            panel.scatter(times, took, label="failed" if failed else "served", **style)
        ends = [*(at for at, _ in trial.marks[1:]), trial.started + trial.seconds]
        for (at, step), end in zip(trial.marks, ends, strict=True):
            panel.axvline(at - trial.started, color="0.8", linewidth=0.8, zorder=0)
            if end - at > _NAMED * longest:
                panel.text(at - trial.started + 1, 150, _label(step), rotation=90, va="top", size=8)
        panel.axvline(trial.seconds, color="0.3", linewidth=0.8)
        figures = f"{trial.failed} of {trial.requests:,} requests failed, slowest {trial.slowest:.2f} s"
        panel.set_title(f"{name}: {figures}", loc="left", size=10)
        panel.set(yscale="log", ylim=(0.001, 200), xlim=(0, longest * 1.01), ylabel="Latency")
        panel.set_yticks([0.001, 0.01, 0.1, 1, 10], ["1 ms", "10 ms", "100 ms", "1 s", "10 s"])
        panel.minorticks_off()
    panels[1].set_xlabel("Seconds since the upgrade began")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower right", ncols=2, frameon=False)
    figure.savefig(path)


def _label(step: str) -> str:
    for kind, word in _WORDS.items():
        step = step.replace(kind, word)
    return " ".join(step.split()[:2])
