"""`python -m tests.faults`: start labs and run jobs on them until every case has been tried."""

from __future__ import annotations

import argparse
import sys

from tests.lab import cluster
from tests.lab.shell import LabError

from . import jobs, upkeep
from .cases import RESULTS, Ledger
from .walk import Stuck, Walk

# Each lab's jobs, and the kinds of step that they take.
LAYOUTS = {
    "stacked": (jobs.stacked, jobs.STACKED),
    "external": (jobs.external, jobs.EXTERNAL),
    "upkeep": (upkeep.upkeep, upkeep.UPKEEP),
    "floating": (upkeep.floating, upkeep.FLOATING),
}


def use_lab(layout: str, ledger: Ledger, seed: int) -> None:
    def wanted(kinds: set[str]) -> bool:
        return any(ledger.open_at(kind, layout) for kind in kinds)

    cluster.require_vacant()
    try:
        for job in LAYOUTS[layout][0](wanted):
            Walk(job, layout, ledger, seed).run()
    except Stuck as error:
        print(f"faults: FAILED: {error}", flush=True)
        ledger.failed_jobs.append(str(error).partition("\n")[0])
    finally:
        cluster.down()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.faults")
    parser.add_argument("--only", default="", help="a regular expression for the cases, named STEP/FAULT")
    parser.add_argument("--seed", type=int, default=1, help="decides when in its step each fault strikes")
    parser.add_argument("--fresh", action="store_true", help="forget the cases that have passed")
    args = parser.parse_args()
    ledger = Ledger(args.only, args.fresh)
    if not ledger.chosen:
        parser.error(f"No case matches {args.only!r}. An example: join_member.stacked/partition")
    tried = -1
    while ledger.open and tried < (tried := ledger.tries.total()):
        for layout, (_jobs, kinds) in LAYOUTS.items():
            if any(ledger.open_at(kind, layout) for kind in kinds):
                use_lab(layout, ledger, args.seed)
    passed = sum(map(ledger.passed, ledger.chosen))
    print(ledger.table(), f"{passed} of {len(ledger.chosen)} cases passed. See {RESULTS}", sep="\n")
    for job in ledger.failed_jobs:
        print(f"FAILED: {job}")
    return int(not ledger.clean)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"faults: {error}")
