import re

from tests.faults import cases
from tests.faults.steps import TITLES
from tests.unit.test_transcripts import TRANSCRIPTS

CASE = "clean/partition"


def test_a_failed_job_counts_although_every_case_has_passed(tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "RESULTS", tmp_path / "faults.json")
    monkeypatch.setattr(cases.revision, "tested", lambda _own: "one")
    ledger = cases.Ledger(CASE, fresh=True)
    assert not ledger.clean
    ledger.note(cases.Result(CASE, fired=True, converged=True))
    assert ledger.clean
    ledger.failed_jobs.append("external replace: The run did not converge.")
    assert not ledger.clean


def test_a_pass_counts_only_on_the_commit_that_it_was_made_on(tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "RESULTS", tmp_path / "faults.json")
    monkeypatch.setattr(cases.revision, "tested", lambda _own: "one")
    cases.Ledger(CASE, fresh=False).note(cases.Result(CASE, fired=True, converged=True))
    assert cases.Ledger(CASE, fresh=False).open == []
    monkeypatch.setattr(cases.revision, "tested", lambda _own: "another")
    assert cases.Ledger(CASE, fresh=False).open == [CASE]


def test_each_kind_of_step_is_known_by_a_title_that_a_planner_gives():
    titles = {
        step.title
        for group in TRANSCRIPTS.values()
        for asked in group.values()
        for step in asked.plan().steps
    }
    assert [kind for kind, title in TITLES.items() if not any(re.match(title, each) for each in titles)] == []
