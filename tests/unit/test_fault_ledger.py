from tests.faults import cases

CASE = "clean/partition"


def test_a_failed_job_counts_although_every_case_has_passed(tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "RESULTS", tmp_path / "faults.json")
    ledger = cases.Ledger(CASE, fresh=True)
    assert not ledger.clean
    ledger.note(cases.Result(CASE, fired=True, converged=True))
    assert ledger.clean
    ledger.failed_jobs.append("external replace: The run did not converge.")
    assert not ledger.clean
