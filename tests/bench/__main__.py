"""`python -m tests.bench`: time the collection and the baseline on the same jobs."""

from __future__ import annotations

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict

from tests.lab import revision
from tests.lab.shell import OUTPUT, LabError, write

from . import jobs, picture, summary
from .jobs import BASELINE, OURS
from .trial import Trial

_SAVED = OUTPUT / "bench-trials.json"
Trials = dict[tuple[str, str], list[Trial]]


def results(wanted: list[str], rounds: int, trials: Trials) -> Iterator[jobs.Result]:
    """Only those that are still missing."""
    for number in range(rounds):
        for side in (OURS, BASELINE):
            missing = [job for job in wanted if len(trials[job, side]) <= number]
            if "replace" in missing:
                yield jobs.external(side)
            if set(missing) - {"replace"}:
                yield from (each for each in jobs.stacked(side, missing) if each[0] in missing)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument("--rounds", type=int, choices=range(1, 6), default=3)
    parser.add_argument("--jobs", nargs="+", choices=summary.JOBS, default=summary.JOBS, help="only these")
    parser.add_argument("--fresh", action="store_true", help="forget the rounds that this commit has had")
    args = parser.parse_args()
    commit = revision.tested("tests/bench")
    saved = json.loads(_SAVED.read_text()).get(commit, []) if _SAVED.exists() and not args.fresh else []
    trials: Trials = defaultdict(list)
    for job, side, fields in saved:
        trials[job, side].append(Trial(**fields))
    for job, side, trial in results(args.jobs, args.rounds, trials):
        print(f"bench: that was {job}, {side}", flush=True)
        trials[job, side].append(trial)
        saved.append([job, side, asdict(trial)])
        write(_SAVED, json.dumps({commit: saved}))
    figures = summary.summarise(trials)
    write(OUTPUT / "bench.json", json.dumps(figures, indent=1) + "\n")
    write(OUTPUT / "bench.svg", picture.svg(figures))
    misses = list(summary.misses(figures))
    print(summary.table(figures), *misses, sep="\n")
    return int(bool(misses))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"bench: {error}")
