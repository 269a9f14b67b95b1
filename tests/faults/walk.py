"""Taking one job to its end, with a fault in each step for which a case is open."""

from __future__ import annotations

import contextlib
import random
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

from tests import checks
from tests.lab import cluster, probe
from tests.lab.ansible import Play
from tests.lab.node import Node
from tests.lab.shell import LabError, wait_until

from . import steps, truth
from .cases import Ledger, Result
from .injectors import FAULTS, Fault, SlowLearner
from .jobs import Job
from .steps import Step

_POLL = 0.02
# How long a step of each kind lasts, in seconds, until one has been seen. Faults strike within that.
_SECONDS = dict.fromkeys(steps.TITLES, 1.0) | {
    **{"install": 4, "equip": 4, "check_peers": 3, "join_member": 6, "start_control_plane": 8, "clean": 4},
    **{"repoint_apiserver": 10, "stop_control_plane": 8, "fetch": 4, "upgrade_etcd": 8},
    **{"upgrade_control_plane": 40, "upgrade_kubelet": 25, "join_workers": 10, "remove_workers": 5},
    **dict.fromkeys(("maintain", "accept_keys", "use_keys", "drop_keys", "extend_ca"), 25),
    **{"reconfigure_kubelet": 4, "rewrite_objects": 2, "follow_balancer": 2, "offer_address": 2},
}


class Stuck(LabError):
    """The job did not end well, so its lab is of no more use."""


class Walk:
    def __init__(self, job: Job, layout: str, ledger: Ledger, seed: int) -> None:
        self.job, self.layout, self.ledger, self.seed = job, layout, ledger, seed
        self.results: list[Result] = []
        self._large = False
        self._struck: set[tuple[str, str]] = set()
        self._variables: dict[str, Any] = dict(job.variables)

    def run(self) -> None:
        print(f"faults: {self.layout} {self.job.name}", flush=True)
        if self._open("join_member") == [f"join_member.{self.layout}/slow_learner"]:
            SlowLearner.prepare()
            self._large = True
        probe.start(clients=2, server=cluster.current().endpoint)
        try:
            while not self._play():
                truth.await_recovery()
            self._verify()
        except (AssertionError, LabError) as error:
            probe.kill()
            # Outside pytest, an assertion says nothing of itself.
            problem = str(error) if isinstance(error, LabError) else traceback.format_exc()
            for result in self.results[-1:]:
                result.problem = problem[-2000:]
            self.ledger.save()
            raise Stuck(f"{self.layout} {self.job.name}: {problem}") from error
        lost = probe.stop("faults-probe").lost_writes
        for result in self.results:
            result.converged, result.lost_writes = True, lost
        self.ledger.save()
        probe.sweep(self.job.voters[0])
        if self._large:
            SlowLearner.tidy(self.job.voters)

    def _play(self) -> bool:
        """One run, from a directory and a home of its own. True if it had no fault, and converged."""
        with tempfile.TemporaryDirectory() as home:
            play = Play(self.job.playbook, home=Path(home), **self._variables)
            try:
                struck = self._follow(play)
            finally:
                if play.process.poll() is None:
                    play.kill()
        outcome = play.finish()
        if outcome.report.get("outcome") == "converged":
            # A host that was away at the end still has the lock, until the next run.
            return not struck
        if outcome.report.get("outcome") == "stopped":
            self._variables["quorate_rotate_confirm"] = outcome.report["notices"][-1].rpartition("=")[2]
            return False
        if not struck:
            raise LabError(f"The run after the fault had healed did not converge. See {play.log}\n{outcome}")
        return False

    def _follow(self, play: Play) -> bool:
        """Returns whether any fault struck."""
        seen, struck, deadline = None, False, time.monotonic() + 3600
        while play.process.poll() is None:
            output = play.log.read_text()
            step = steps.latest(output)
            if step and step != seen and not step.is_over(output):
                seen, struck = step, self._meet(play, step) or struck
            if time.monotonic() > deadline:
                raise LabError(f"The run has not ended within an hour. Its last step: {seen}")
            time.sleep(_POLL)
        return struck

    def _meet(self, play: Play, step: Step) -> bool:
        began = time.monotonic()
        cases = [case for case in self._open(step.kind) if self._large or "slow_learner" not in case]
        if not cases:
            return False
        case, tries = cases[0], self.ledger.tries[cases[0]]
        host = step.host if step.host in [node.name for node in truth.hosts()] else self._first_plane()
        fault = FAULTS[case.partition("/")[2]](play, step, Node(host))
        share = random.Random(f"{self.seed} {case}").uniform(0.2, 0.8) / (1 + tries)
        if self._ends_within(play, step, 0 if fault.at_once else share * _SECONDS[step.kind]):
            # What is left of a step after a fault says nothing of its length.
            if (step.kind, step.host) not in self._struck:
                _SECONDS[step.kind] = time.monotonic() - began
            self.ledger.note(Result(case, False, problem="The step ended first."))
            return False
        at = round(time.monotonic() - began, 2)
        result = Result(case, False, job=f"{self.layout} {self.job.name}", step=step.title, at=at)
        self._struck.add((step.kind, step.host))
        self._inject(fault, result)
        print(f"faults: {time.strftime('%X')} {case} at {at} s: {result.proof or 'missed'}", flush=True)
        self.ledger.note(result)
        self.results.append(result)
        return True

    def _inject(self, fault: Fault, result: Result) -> None:
        play, step = fault.play, fault.step
        try:
            fault.strike()
        except LabError as error:
            result.problem = str(error)
            return
        end = time.monotonic() + fault.lasts
        try:
            result.margin = step.margin
            if step.margin:
                with contextlib.suppress(LabError):
                    result.quorum = False
                    wait_until("a write to etcd", truth.has_quorum, 30)
                    result.quorum = True
            # One that was in place from the start heals with the step, unless the run then ends by itself.
            self._ends_within(play, step if fault.at_once else None, end - time.monotonic())
            result.proof = fault.proof()
        finally:
            fault.heal()
        result.fired = bool(result.proof)

    def _ends_within(self, play: Play, step: Step | None, seconds: float) -> bool:
        """Whether the step, or else the run, did."""
        with contextlib.suppress(LabError):
            wait_until(
                "the end",
                lambda: play.process.poll() is not None or (step and step.is_over(play.log.read_text())),
                seconds,
                interval=_POLL,
            )
            return True
        return False

    def _open(self, kind: str) -> list[str]:
        return self.ledger.open_at(kind, self.layout)

    def _first_plane(self) -> str:
        """Where the collection makes its calls to the API."""
        return min(self.job.planes)

    def _verify(self) -> None:
        truth.assert_sound(self.job.voters, self.job.planes)
        assert set(checks.nodes()) == {*self.job.planes, *self.job.workers}
        if self.job.proof:
            self.job.proof()
        for program, version in self.job.versions.items():
            for name in self.job.voters if program == "etcd" else self.job.planes:
                assert checks.running_version(name, program) == version, f"{program} on {name}"
