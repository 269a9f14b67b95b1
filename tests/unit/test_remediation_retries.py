"""Retry control, over several runs of the real loop."""

from __future__ import annotations

import json
from typing import Any

import pytest

from tests.model import drive
from tests.model.calls import Failed, Part
from tests.model.mending_stories import hung, remediate
from tests.model.situation import Situation


def _attempt(asked: Situation, after: int = 0, fails: str = "") -> str:
    """Run after that many seconds. Returns the attempt that began, or else the outcome."""

    def before(part: Part) -> None:
        if part.handler.__name__ == fails:
            raise Failed("it fails")

    asked.world.clock += after
    report = drive.run(asked, before=before)[0].report
    return next((step["title"] for step in report.steps if step["kind"] == "begin_remedy"), report.outcome)


def _beyond_help(**wish: Any) -> Situation:
    return remediate("external", **wish).machine("cp2", broken=frozenset({"kube-scheduler"}))


def test_the_threshold_counts_from_the_first_look_that_found_it_unhealthy() -> None:
    asked = hung(remediate(remediation_after="5m"))
    assert [_attempt(asked, each) for each in (0, 299, 1)] == [
        *["converged"] * 2,
        "Begin to restart cp3 (attempt 1)",
    ]


def test_a_recovery_resets_the_threshold() -> None:
    asked = hung(remediate(remediation_after="5m"))
    _attempt(asked)
    _attempt(asked.machine("cp3", broken=frozenset()), 200)
    assert _attempt(hung(asked), 200) == "converged"


@pytest.mark.parametrize(("most", "attempts"), [(0, 1), (2, 3), (None, 5)])
def test_max_retry_counts_the_attempts_after_the_first(most: int | None, attempts: int) -> None:
    asked = _beyond_help(remediation_max_retry=most)
    begun = [f"Begin to restart cp2 (attempt {number + 1})" for number in range(attempts)]
    # Hours apart: a host that was never healthy in between starts no new count.
    assert [_attempt(asked, 7200) for _ in range(5)] == begun + ["refused"] * (5 - attempts)


def test_the_retry_period_lies_between_two_attempts() -> None:
    asked = _beyond_help(remediation_retry_period="10m")
    assert [_attempt(asked, each)[-11:] for each in (0, 599, 1)] == [
        "(attempt 1)",
        "converged",
        "(attempt 2)",
    ]


@pytest.mark.parametrize(
    ("healthy_for", "then"),
    [(3600, "Begin to rebuild cp3 (attempt 2)"), (3601, "Begin to restart cp3 (attempt 1)")],
)
def test_a_failure_after_the_healthy_period_starts_a_new_count(healthy_for: int, then: str) -> None:
    asked = hung(remediate())
    _attempt(asked)
    assert _attempt(hung(asked), healthy_for) == then


def test_a_replacement_inherits_the_count() -> None:
    asked = hung(remediate(remediation_max_retry=1)).spare("cp4")
    _attempt(asked)
    assert _attempt(asked.kill(3), 60) == "Begin to replace cp3 with cp4 (attempt 2)"
    assert _attempt(hung(asked, "cp4"), 60) == "refused"
    assert json.loads(asked.world.ledger)["hosts"]["cp4"]["retries"] == 1


def test_a_replacement_that_fails_before_the_spare_joins_counts() -> None:
    asked = remediate(remediation_max_retry=1).kill(3).spare("cp4")
    outcomes = [_attempt(asked, 60, fails="equip")[-11:] for _ in range(3)]
    assert outcomes == ["(attempt 1)", "(attempt 2)", "refused"]


def test_a_remedy_that_did_not_help_is_not_followed_by_another_in_the_same_run() -> None:
    asked = hung(remediate()).odd(
        ["cp3"], lambda host: setattr(host.pods["kube-scheduler"], "healthy", False)
    )
    report = drive.run(asked)[0].report
    assert [step["kind"] for step in report.steps] == ["begin_remedy", "restart", "end_remedy"]
    assert "cp3 is still unhealthy" in report.errors[0]
