"""Which failed requests a scenario puts down to a known limit. All others fail it."""

import pytest

from tests import excuses
from tests.excuses import SYMPTOMS, TRANSFER, Event, unexcused
from tests.lab.probe import Failure

CUT = "rpc error: code = Unknown desc = malformed header: missing HTTP content-type"
UNREAD = "rpc error: code = Unavailable desc = error reading from server: EOF"
STOP = Event(100, "stopping etcd")


@pytest.mark.parametrize(("start", "error", "left"), [(100.5, CUT, 0), (101, CUT, 1), (100.5, UNREAD, 1)])
def test_a_stopping_member_excuses_only_its_own_error_in_that_instant(start, error, left):
    assert len(unexcused([Failure(start, "0", "GET", error)], [STOP], SYMPTOMS)) == left


def test_an_event_excuses_one_request_of_each_client():
    failures = [Failure(at, client, "GET", CUT) for at, client in ((100.1, "0"), (100.2, "1"), (100.3, "0"))]
    assert unexcused(failures, [STOP], SYMPTOMS) == failures[2:]
    assert unexcused(failures, [STOP, Event(100.4, STOP.kind)], SYMPTOMS) == []


def test_a_moving_address_excuses_a_cut_connection_as_keepalived_lets_go():
    cut = "kept-alive connection: SSLEOFError(8)"
    failures = [Failure(99.1, "0", "GET", cut), Failure(99.1, "1", "GET", CUT), Failure(100, "2", "GET", cut)]
    assert unexcused(failures, [Event(100, excuses.MOVE)], SYMPTOMS) == failures[1:]


def test_an_event_of_another_kind_than_the_allowed_excuses_nothing():
    assert unexcused([Failure(100, "controller", "read", CUT)], [STOP], [TRANSFER])


def test_a_second_transfer_in_one_pass_fails_although_no_request_did(monkeypatch):
    monkeypatch.setattr(excuses, "events", lambda _since: [Event(1, TRANSFER), Event(9, TRANSFER)])
    monkeypatch.setattr(excuses, "passes", lambda _since: 1)
    with pytest.raises(AssertionError, match="more than once in a pass"):
        excuses.assert_within_budget([], 0, SYMPTOMS)
