"""Which failed requests a scenario puts down to a known race. All others fail it."""

from __future__ import annotations

import pytest

from tests import checks

CUT = "rpc error: code = Unknown desc = malformed header: missing HTTP content-type"
UNREAD = "rpc error: code = Unavailable desc = error reading from server: EOF"


@pytest.mark.parametrize(
    ("start", "error", "race"), [(100.5, CUT, "stopping etcd"), (101, CUT, None), (100.5, UNREAD, None)]
)
def test_a_stopping_member_excuses_only_its_own_error_in_that_instant(
    start: float, error: str, race: str | None, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(checks, "_moments", lambda trace: [100.0] if trace == "stopping etcd" else [])
    assert checks._race_of(start, error) == race
