"""`python -m tests.bench.growth` writes .lab/growth.json, and exits with 1 if a target is missed."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.lab import programs
from tests.lab.host import install_packages
from tests.lab.shell import OUTPUT, write

from . import hosts, planners, playbooks, targets, transfers
from .control_plane import ETCD, KUBERNETES

PARTS = ("planners", "playbooks", "transfers")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--jobs", default="", help="a pattern for the names of planners and playbooks")
    parser.add_argument("--workers", nargs=2, type=int, default=(500, 5000))
    parser.add_argument("--planes", type=int, choices=range(1, 8), default=3, help="control-plane nodes")
    parser.add_argument("--megabytes", nargs="+", type=int, default=(200, 2000))
    parser.add_argument("--scratch", type=Path, default="/dev/shm", help="a directory with 8 GB free")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    return parser.parse_args()


def _rows(part: str, asked: argparse.Namespace) -> Iterator[dict[str, Any]]:
    sizes = sorted(asked.workers)
    if part == "planners":
        for job in (name for name in planners.JOBS if re.search(asked.jobs, name)):
            yield from ({"job": job, "size": size, **planners.measure(job, size)} for size in sizes)
    elif part == "playbooks":
        jobs = [name for name in playbooks.JOBS if re.search(asked.jobs, name)]
        yield from playbooks.measure(asked.inside, jobs, asked.planes, sizes)
    else:
        for megabytes in asked.megabytes:
            yield from transfers.measure(asked.inside, megabytes)


def main() -> int:
    asked = _arguments()
    if not asked.inside:
        if os.geteuid():
            sys.exit("The benchmark makes namespaces, so run it as root.")
        # There is no network inside.
        install_packages()
        programs.kubernetes(KUBERNETES)
        programs.kubernetes(playbooks.TARGET)
        programs.etcd(ETCD)
        return hosts.isolated(str(__package__), sys.argv[1:], asked.scratch.absolute())
    hosts.make_network()
    report = OUTPUT / "growth.json"
    report.unlink(missing_ok=True)
    results: dict[str, list[dict[str, Any]]] = {part: [] for part in PARTS}
    for part in asked.parts:
        for row in _rows(part, asked):
            print(part, json.dumps(row), flush=True)
            results[part].append(row)
    if not any(results.values()):
        sys.exit(f"No job matches {asked.jobs!r}.")
    missed = list(targets.missed(results))
    write(report, json.dumps({**results, "missed": missed}, indent=1) + "\n")
    print(*(f"MISSED: {each}" for each in missed), f"Missed targets: {len(missed)}. See {report}.", sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
