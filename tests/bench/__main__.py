"""`python -m tests.bench`: time the collection and the baseline on the same jobs."""

from __future__ import annotations

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterator

from tests.lab.shell import OUTPUT, LabError, write

from . import jobs, summary
from .jobs import BASELINE, OURS
from .trial import Trial


def results(wanted: list[str], rounds: int) -> Iterator[jobs.Result]:
    for side in (OURS, BASELINE) * rounds:
        if "replace" in wanted:
            yield jobs.external(side)
        if set(wanted) - {"replace"}:
            yield from jobs.stacked(side, wanted)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument("--rounds", type=int, choices=range(1, 6), default=3)
    parser.add_argument("--jobs", nargs="+", choices=summary.JOBS, default=summary.JOBS, help="only these")
    args = parser.parse_args()
    trials: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    for job, side, trial in results(args.jobs, args.rounds):
        print(f"bench: that was {job}, {side}", flush=True)
        trials[job, side].append(trial)
        figures = summary.summarise(trials)
        write(OUTPUT / "bench.json", json.dumps(figures, indent=1) + "\n")
    misses = list(summary.misses(figures))
    print(summary.table(figures), *misses, sep="\n")
    return int(bool(misses))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"bench: {error}")
