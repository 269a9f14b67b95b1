"""Winning back space in etcd: compact, defragment, disarm."""

from __future__ import annotations

from typing import Any, Sequence

from .._contract.errors import Refused, TimedOut, Unreachable
from .._system.https import Tls
from .._system.wait import Deadline, NotYet, wait_for
from .client import INVALID_ARGUMENT, Client, EtcdError
from .cluster import REQUEST_TIMEOUT, Cluster, serving_voter, troubles
from .survey import PATIENCE, View


def compact(endpoints: Sequence[str], tls: Tls, deadline: Deadline) -> dict[str, Any]:
    """Drop all history before the current revision, and wait until each healthy voter has freed its pages."""
    cluster = Cluster(endpoints, tls, deadline)
    view = cluster.look_with_quorum()
    with cluster.client(view, serving_voter(view)) as client:
        revision = client.read_revision(deadline.within(REQUEST_TIMEOUT))

    def attempt() -> None:
        # Only the member that is asked waits for its own disk. It does so for a repeated request too.
        now = cluster.look_with_quorum()
        for voter in now.healthy_voters:
            with cluster.client(now, voter) as client:
                try:
                    client.compact(revision, max(deadline.remaining, PATIENCE))
                    cluster.changed = True
                except Unreachable:
                    cluster.changed = True
                    raise
                except EtcdError as error:
                    if "has been compacted" not in error.reason:
                        raise NotYet(str(error)) from None

    wait_for(f"the compaction to revision {revision}", attempt, deadline)
    return {"changed": cluster.changed, "revision": revision}


def defragment(endpoint: str, tls: Tls, deadline: Deadline) -> dict[str, Any]:
    """Rewrite one member's database. It serves nothing meanwhile, and needs room for a second copy."""
    with Client(endpoint, tls) as client:
        before = client.status(deadline.within(REQUEST_TIMEOUT))
        if before.is_learner:
            raise Refused(f"{endpoint} is a learner, which etcd does not defragment. Promote it first.")
        try:
            client.defragment(max(deadline.remaining, PATIENCE))
        except Unreachable as error:
            failure = Unreachable if deadline.remaining else TimedOut
            raise failure(
                f"The defragmentation gave no answer ({error}), and may still be running. "
                "Wait until this member is healthy before you touch another."
            ) from None
        after = wait_for(f"{endpoint} to answer again", lambda: client.status(PATIENCE), deadline)
    return {"changed": True, "db_size_before": before.db_size, "db_size": after.db_size}


def disarm(endpoints: Sequence[str], tls: Tls, deadline: Deadline) -> dict[str, Any]:
    """Clear every NOSPACE alarm."""
    cluster = Cluster(endpoints, tls, deadline)
    # Endpoints that are wrong from the start fail at once, not at the deadline.
    cluster.look()

    def attempt() -> None:
        # A corrupt cluster may serve no reads, so a leader has to do as the sign of quorum.
        view = cluster.look()
        if not view.leader or not view.probes[view.leader.id].status:
            raise NotYet(f"no leader answers: {troubles(view, view.voters)}")
        with cluster.client(view, view.leader) as client:
            try:
                for alarm in client.alarms(deadline.within(REQUEST_TIMEOUT)):
                    if alarm.type == "NOSPACE":
                        _require_room(view)
                        cluster.changed = True
                        client.disarm(alarm, deadline.within(REQUEST_TIMEOUT))
            except EtcdError as error:
                raise error if error.code == INVALID_ARGUMENT else NotYet(str(error)) from None

    wait_for("the NOSPACE alarm to clear", attempt, deadline)
    return {"changed": cluster.changed}


def _require_room(view: View) -> None:
    for member in view.members:
        probe = view.probes[member.id]
        quota = probe.metrics.quota if probe.metrics else None
        if probe.status and quota and 0 < quota <= probe.status.db_size:
            raise Refused(
                f"The database of {member} takes {probe.status.db_size >> 20} MiB of a quota of "
                f"{quota >> 20} MiB, so the next write would raise NOSPACE again. "
                "Compact and defragment it, or raise --quota-backend-bytes."
            )
