"""ansible-playbook against the benchmark's hosts, and what it costs on each side."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from tests.lab.shell import REPOSITORY

from .hosts import Host

_HERE = Path(__file__).parent
_SAMPLE_SECONDS = 0.25
_CONTROLLER = "the-controller"


@dataclass(frozen=True)
class Cost:
    status: int
    output: str
    # Megabytes are 10**6 bytes.
    figures: dict[str, float]
    contacted: set[str]


class Controller:
    def __init__(self, directory: Path, hosts: Iterable[Host]) -> None:
        self.directory = directory
        directory.mkdir()
        for host in hosts:
            (directory / f"{host.name}.json").write_text(json.dumps(host.prefix))

    def list_hosts(self, groups: Mapping[str, Mapping[str, str]]) -> None:
        """Each group has its hosts' addresses by name."""
        lines = ["[all:vars]", "ansible_connection=growth", "ansible_become=false"]
        lines.append(f"ansible_python_interpreter={sys.executable}")
        for group, hosts in groups.items():
            lines += [f"[{group}]", *(f"{name} ansible_host={address}" for name, address in hosts.items())]
        (self.directory / "inventory.ini").write_text("\n".join(lines) + "\n")

    def answer_as(self, worker: Host, answer: Mapping[str, Any]) -> None:
        """What every host without namespaces is to answer."""
        pattern = {"name": worker.name, "address": worker.address, "answer": json.dumps(answer)}
        (self.directory / "pattern").write_text(json.dumps(pattern))

    def playbook(self, name: str, *options: str, **variables: object) -> tuple[Cost, dict[str, Any]]:
        """With the run's report."""
        report = self.directory / "report"
        report.unlink(missing_ok=True)
        extra = json.dumps({"quorate_report": str(report), **variables})
        cost = self._run("ansible-playbook", str(REPOSITORY / "playbooks" / name), "-e", extra, *options)
        return cost, json.loads(report.read_text()) if report.exists() else {}

    def module(self, host: Host, name: str, **options: object) -> tuple[Cost, dict[str, Any]]:
        """With the module's result."""
        tree = self.directory / "results"
        shutil.rmtree(tree, ignore_errors=True)
        call = ("-m", f"quorate.controlplane.{name}", "-a", json.dumps(options), "--tree", str(tree))
        cost = self._run("ansible", host.name, *call)
        if not (tree / host.name).exists():
            raise AssertionError(f"{name} gave no result:\n{cost.output[-3000:]}")
        return cost, json.loads((tree / host.name).read_text())

    def _run(self, program: str, *arguments: str) -> Cost:
        log, output = self.directory / "calls.log", self.directory / "output.log"
        log.write_text("")
        environment = {
            **os.environ,
            "ANSIBLE_COLLECTIONS_PATH": str(REPOSITORY / "playbooks/collections"),
            "ANSIBLE_CONNECTION_PLUGINS": str(_HERE / "connection"),
            "ANSIBLE_PIPELINING": "true",
            "GROWTH_DIRECTORY": str(self.directory),
        }
        meter = (sys.executable, "-IS", str(_HERE / "meter.py"), str(log), _CONTROLLER)
        argv = [
            *meter,
            str(Path(sys.executable).with_name(program)),
            "-i",
            str(self.directory / "inventory.ini"),
            *arguments,
        ]
        start = time.monotonic()
        with output.open("w") as file:
            process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=environment
            )
        root, together = psutil.Process(process.pid), 0
        while process.poll() is None:
            together = max(together, _memory(root, program))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_SAMPLE_SECONDS)

        *calls, whole = [line.split() for line in log.read_text().splitlines()]
        on_hosts = sum(float(seconds) for _host, seconds, _peak in calls)
        figures = {
            "wall_seconds": time.monotonic() - start,
            "controller_cpu_seconds": float(whole[1]) - on_hosts,
            "controller_rss_mb": int(whole[2]) * 1024 / 1e6,
            "controller_pss_mb": together / 1e6,
            "modules_cpu_seconds": on_hosts,
            "module_rss_mb": max((int(peak) for _host, _seconds, peak in calls), default=0) * 1024 / 1e6,
        }
        rounded = {name: round(value, 1) for name, value in figures.items()}
        return Cost(process.returncode, output.read_text(), rounded, {host for host, _, _ in calls})


def _memory(root: psutil.Process, program: str) -> int:
    """Of Ansible and all its forks, with shared pages counted once."""
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in root.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss if process.name() == program[:15] else 0
    return total
