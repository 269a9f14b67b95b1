"""Proof that a learner is fit to vote.

etcd's own test compares two indexes, and passes a learner that has been dead since it last synced.
Promoting that one on a one-member cluster ends all writes.
"""

from __future__ import annotations

from .._system.wait import Deadline, NotYet, comes_true
from .client import Client, Member
from .cluster import Cluster
from .metrics import Metrics
from .survey import PATIENCE, View

_POLL = 0.05
_RECEIVING = "the learner is behind: it is still receiving the database. Allow more time."
_STALLED = "the learner is being sent the database, but has gone silent. Check its host, and its peer port."
_MORE_THAN_HEARTBEATS = 64 << 10


class CatchUp:
    def __init__(self, cluster: Cluster, follow_progress: bool) -> None:
        self._cluster = cluster
        self._follow_progress = follow_progress
        self._applied = self._db_size = 0
        self._heard = 0.0
        self._sender: Metrics | None = None
        self._lately_replayed = Deadline(0)
        self._lately_heard = Deadline(PATIENCE)

    def prove(self, view: View, learner: Member, leader: Member, through: Client) -> None:
        """Raises NotYet with all that is wrong. The freshest evidence comes last: promote right after."""
        probe = view.probes[learner.id]
        if not learner.name:
            raise NotYet(self._why_unstarted(view, learner, leader))
        sender = view.probes[leader.id].metrics
        # It may have announced its name already, but it serves no client until it has the database.
        if not probe.status:
            raise NotYet(
                (sender and self._what_arrives(sender, learner))
                or f"the learner is unreachable: {probe.error}. Check that it runs, and its client port."
            )
        if not probe.healthy:
            raise NotYet(f"the learner is not part of the cluster: {probe.error}. Check its peer port.")

        problems = self._lag(view, learner, through) + _broken_links(view, learner)
        if problems:
            raise NotYet(f"{'; '.join(problems)}. Check the peer port in both directions, and etcd's log.")
        self._await_reply(learner, leader, through)

    def _why_unstarted(self, view: View, learner: Member, leader: Member) -> str:
        metrics = view.probes[leader.id].metrics
        if not metrics or learner.id not in metrics.active_peers:
            return (
                f"the learner never started, or {leader} cannot reach it. "
                f"Start etcd on it, and check that {', '.join(learner.peer_urls)} is its address and is open."
            )
        return (
            self._what_arrives(metrics, learner)
            or "the learner is behind: it is connected, but has not announced itself yet. See its log."
        )

    def _what_arrives(self, sender: Metrics, learner: Member) -> str:
        """A member serves no client until it has the database or the log, so only the sender shows this."""
        if sender.is_sending_database_to(learner.id):
            return self._how_receiving(sender, learner)
        before, self._sender = self._sender, sender
        if not before:
            return ""
        # New writes reach a learner that has caught up, too. Only what goes well beyond them is old log.
        sent, new = sender.bytes_to(learner.id) - before.bytes_to(learner.id), sender.logged - before.logged
        if sent - 2 * new > _MORE_THAN_HEARTBEATS:
            self._lately_replayed = Deadline(PATIENCE)
            self._note_progress()
        return _RECEIVING if self._lately_replayed.remaining else ""

    def _how_receiving(self, sender: Metrics, learner: Member) -> str:
        """etcd counts the bytes only at the end, and sends to a hung learner for ever. So ask who answers."""
        before, self._heard = self._heard, sender.bytes_from(learner.id)
        if self._heard != before:
            self._lately_heard.restart()
            self._note_progress()
        return _RECEIVING if self._lately_heard.remaining else _STALLED

    def _lag(self, view: View, learner: Member, leader: Client) -> list[str]:
        # On an idle cluster equal indexes prove nothing. This question adds an entry to the log.
        leader.alarms(PATIENCE)
        committed = leader.status(PATIENCE).raft_index
        before = self._applied, self._db_size

        def applied() -> bool:
            status = client.status(PATIENCE)
            self._applied, self._db_size = status.applied_index, status.db_size
            return bool(status.leader) and status.applied_index >= committed

        with self._cluster.client(view, learner) as client:
            if comes_true(applied, 1, _POLL):
                return []
        if self._applied > before[0] or self._db_size > before[1]:
            self._note_progress()
        if self._applied >= committed:
            return ["the learner has no leader"]
        behind = committed - self._applied
        return [f"the learner is behind by {behind} entries (it has applied {self._applied} of {committed})"]

    def _await_reply(self, learner: Member, leader: Member, through: Client) -> None:
        """The leader hears the learner answer a heartbeat: both directions work at this moment."""
        heard = through.metrics(PATIENCE).bytes_from(learner.id)

        if not comes_true(lambda: through.metrics(PATIENCE).bytes_from(learner.id) > heard, PATIENCE, _POLL):
            advice = "Check the peer port in both directions."
            raise NotYet(f"the leader, {leader}, hears nothing from the learner. {advice}")

    def _note_progress(self) -> None:
        if self._follow_progress:
            self._cluster.deadline.restart()


def _broken_links(view: View, learner: Member) -> list[str]:
    problems = []
    for voter in view.voters:
        for source, target in ((voter, learner), (learner, voter)):
            metrics = view.probes[source.id].metrics
            if not metrics:
                problems.append(f"{source} serves no /metrics, so its raft links are unknown")
            elif target.id not in metrics.active_peers or not metrics.has_reached(target.id):
                problems.append(f"{source} has no proven raft link to {', '.join(target.peer_urls)}")
    return list(dict.fromkeys(problems))
