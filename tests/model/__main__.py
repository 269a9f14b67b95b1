"""The exhaustive check in full: `python -m tests.model`."""

from __future__ import annotations

import argparse
import sys
import time

from . import jobs
from .explore import CounterExample, Explorer
from .situation import LAYOUTS


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.model", description=__doc__)
    parser.add_argument("--faults", type=int, default=1, help="the most faults on one path")
    parser.add_argument("--members", type=int, default=5, help="the largest cluster to try every job on")
    parser.add_argument("--samples", type=int, default=20, help="how many seeded jobs of up to 7 members")
    parser.add_argument("--only", default="", help="only jobs whose name holds this text")
    args = parser.parse_args()
    work = [job for size in range(1, args.members + 1) for each in LAYOUTS for job in jobs.every(each, size)]
    work = [job for job in (*work, *map(jobs.sample, range(args.samples))) if args.only in job[0]]
    states = failures = 0
    for name, asked in work:
        explorer, started = Explorer(asked), time.monotonic()
        try:
            explorer.explore(args.faults)
            for event, regret in jobs.regrets(asked):
                Explorer(regret).finish(regret.world, (event,))
            print(f"ok    {name}: {explorer.states} states, {time.monotonic() - started:.1f} s", flush=True)
        except CounterExample as example:
            failures += 1
            print(f"WRONG {name}: {example}", flush=True)
        states += explorer.states
    print(f"{len(work)} jobs, {states} states, {failures} counter-examples")
    return int(bool(failures) or not work)


sys.exit(main())
