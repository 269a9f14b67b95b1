"""The exhaustive check in full: `python -m tests.model`."""

from __future__ import annotations

import argparse
import gc
import re
import sys
import time
from collections.abc import Iterator

from . import blind_spots, jobs, loop, remedy_jobs, upgrade_jobs
from .explore import Explorer
from .situation import LAYOUTS, Situation
from .state import CounterExample

PLAYBOOKS = {"scale": jobs, "upgrade": upgrade_jobs, "remediate": remedy_jobs}


def _work(playbooks: list[str], members: int, samples: int) -> Iterator[jobs.Job]:
    for source in map(PLAYBOOKS.__getitem__, playbooks):
        for size in range(1, members + 1):
            for layout in LAYOUTS:
                yield from source.every(layout, size)
        yield from map(source.sample, range(samples))


def _blinded(members: int) -> list[jobs.Job]:
    return [
        job for size in range(1, members + 1) for each in LAYOUTS for job in blind_spots.every(each, size)
    ]


def _check(asked: Situation, explorer: Explorer, faults: int) -> None:
    explorer.explore(faults)
    loop.check(asked)
    for event, regret in jobs.regrets(asked) if asked.playbook == "scale" else ():
        Explorer(regret).finish(regret.world, (event,))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.model", description=__doc__)
    parser.add_argument("--playbook", action="append", choices=PLAYBOOKS, help="only this one; repeatable")
    parser.add_argument("--faults", type=int, default=1, help="the most faults on one path")
    parser.add_argument("--members", type=int, default=5, help="the largest cluster to try every job on")
    parser.add_argument("--samples", type=int, default=20, help="seeded jobs of up to 7 members, a playbook")
    parser.add_argument("--only", type=re.compile, default="", help="only jobs whose name has this pattern")
    args = parser.parse_args()
    # The search keeps most of what it makes, so frequent collections find nothing.
    gc.set_threshold(100_000, 50, 100)
    every = _work(args.playbook or list(PLAYBOOKS), args.members, args.samples)
    work = [(name, asked) for name, asked in every if args.only.search(name)]
    blinded = [] if args.playbook else _blinded(args.members)
    work += [(name, asked) for name, asked in blinded if args.only.search(name)]
    states = failures = 0
    for name, asked in work:
        explorer, started = Explorer(asked), time.process_time()
        try:
            if blind_spots.TITLE in name:
                explorer.states = blind_spots.explore(asked)
            else:
                _check(asked, explorer, args.faults)
            print(
                f"ok    {name}: {explorer.states} states, {time.process_time() - started:.1f} s", flush=True
            )
        except CounterExample as example:
            failures += 1
            print(f"WRONG {name}: {example}", flush=True)
        states += explorer.states
    print(
        f"{len(work)} jobs, {states} states, {failures} counter-examples, {time.process_time():.0f} s of CPU"
    )
    return int(bool(failures) or not work)


sys.exit(main())
