"""One look at a whole etcd cluster, in which each member speaks for itself."""

from __future__ import annotations

import contextlib
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any, Iterable, Sequence

from .._contract import observation
from .._contract.errors import QuorateError, Unreachable
from .._contract.names import GATEWAY_FAILS
from .._system.https import Tls
from .._system.wait import Deadline, NotYet, wait_for
from .client import Alarm, Client, EtcdError, Member, Status
from .metrics import Metrics

# How long a member may keep silent before it counts as not answering.
PATIENCE = 2.0
_HEARTBEATS_SECONDS = 1.5
_MAX_THREADS = 64


@dataclass
class Probe:
    """What one URL answered. No error means healthy."""

    url: str
    status: Status | None = None
    members: list[Member] | None = None
    metrics: Metrics | None = None
    error: str = ""

    @property
    def healthy(self) -> bool:
        return not self.error

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        return self.healthy, bool(self.status and self.status.leader), bool(self.status)


@dataclass(frozen=True)
class View:
    """The member list, and each member's probe by ID."""

    cluster_id: str
    members: list[Member]
    probes: dict[str, Probe]
    # Endpoints that answered as part of another cluster, with its ID.
    strangers: dict[str, str]

    @property
    def voters(self) -> list[Member]:
        return [member for member in self.members if not member.is_learner]

    @property
    def healthy_voters(self) -> list[Member]:
        return [voter for voter in self.voters if self.probes[voter.id].healthy]

    @property
    def leader(self) -> Member | None:
        # A learner that is cut off goes on naming the last leader that it knew.
        claims = [s for s in self._best_statuses(self.voters) if s.leader]
        newest = max(claims, key=lambda status: status.raft_term, default=None)
        return next((member for member in self.members if newest and member.id == newest.leader), None)

    @property
    def alarms(self) -> list[Alarm]:
        return sorted({alarm for status in self._best_statuses(self.voters) for alarm in status.alarms})

    @property
    def observed(self) -> observation.Etcd:
        members, leader = [_observed(each, self.probes) for each in self.members], self.leader
        alarms = [observation.Alarm(member=each.member, type=each.type) for each in self.alarms]
        return observation.Etcd(self.cluster_id, members, leader.id if leader else None, alarms)

    def _best_statuses(self, members: Iterable[Member]) -> list[Status]:
        probes = [self.probes[member.id] for member in members]
        trusted = [probe for probe in probes if probe.healthy] or probes
        return [p.status for p in trusted if p.status and p.status.cluster_id == self.cluster_id]


def survey(endpoints: list[str], tls: Tls, timeout: float) -> dict[str, Any]:
    """As etcd_info gives it. Dead members and lost quorum are findings, not errors."""
    view = look(endpoints, tls, timeout)
    found = asdict(view.observed)
    for member in found["members"]:
        status = view.probes[member["id"]].status
        member.update(is_leader=member["id"] == found["leader"], started=bool(member["name"]))
        member.update(reachable=bool(status), revision=status and status.revision)
        member.update(cluster_id=status.cluster_id if status else "")
    return found


def look(endpoints: Sequence[str], tls: Tls, timeout: float) -> View:
    """The first cluster that the endpoints name. Raises Unreachable if none of them gives a member list."""
    probes = _Prober(tls, Deadline(timeout)).run(endpoints)
    asked = [probes[url.rstrip("/")] for url in endpoints]
    listing = [(p.status.cluster_id, p) for p in (*asked, *probes.values()) if p.status and p.members]
    if not listing:
        reasons = "; ".join(p.error or f"{p.url} is a learner, which gives none" for p in asked)
        raise Unreachable(f"No etcd endpoint gave a member list: {reasons or 'no endpoint is known'}")

    cluster_id = listing[0][0]
    source = max((probe for found, probe in listing if found == cluster_id), key=lambda probe: probe.rank)
    members = sorted(source.members or (), key=lambda member: (not member.name, member.name, member.id))
    view = View(
        cluster_id=cluster_id,
        members=members,
        probes={member.id: _probe_of(member, cluster_id, probes) for member in members},
        strangers={
            p.url: p.status.cluster_id for p in asked if p.status and p.status.cluster_id != cluster_id
        },
    )
    _discount_silent_peers(view, tls)
    return view


def _discount_silent_peers(view: View, tls: Tls) -> None:
    """etcd can count a peer as connected for minutes after its host died. Only its traffic proves that."""
    probes = [view.probes[voter.id] for voter in view.healthy_voters]
    witnesses = [(probe.url, probe.metrics) for probe in probes if probe.metrics]
    down = {voter.id for voter in view.voters if not view.probes[voter.id].healthy}
    unheard = {peer for _url, metrics in witnesses for peer in metrics.active_peers & down}

    def all_heard() -> None:
        for url, before in witnesses if unheard else ():
            with Client(url, tls) as client:
                now = client.metrics(PATIENCE)
            unheard.difference_update([p for p in unheard if now.bytes_from(p) > before.bytes_from(p)])
        if unheard:
            raise NotYet

    # Without the leader's word, silence proves nothing: followers do not talk to each other.
    if view.leader and view.probes[view.leader.id].url in dict(witnesses):
        with contextlib.suppress(QuorateError):
            wait_for("a heartbeat's answer", all_heard, Deadline(_HEARTBEATS_SECONDS))
        for _url, metrics in witnesses:
            metrics.silent = unheard


class _Prober:
    """Probes every URL once, each in its own thread, from the moment that some member names it."""

    def __init__(self, tls: Tls, deadline: Deadline) -> None:
        self._tls = tls
        self._deadline = deadline
        self._pool = ThreadPoolExecutor(_MAX_THREADS)
        self._guard = threading.Lock()
        self._started: dict[str, Future[Probe]] = {}

    def run(self, endpoints: Sequence[str]) -> dict[str, Probe]:
        probes: dict[str, Probe] = {}
        with self._pool:
            self._start(endpoints)
            while len(probes) < len(self._started):
                with self._guard:
                    started = dict(self._started)
                probes = {url: future.result() for url, future in started.items()}
        return probes

    def _start(self, urls: Iterable[str]) -> None:
        with self._guard:
            for url in (each.rstrip("/") for each in urls):
                if url not in self._started:
                    self._started[url] = self._pool.submit(self._probe, url)

    def _probe(self, url: str) -> Probe:
        probe = Probe(url)
        with Client(url, self._tls) as client:
            try:
                self._ask(client, probe)
            except QuorateError as error:
                probe.error = str(error)
        return probe

    def _ask(self, client: Client, probe: Probe) -> None:
        try:
            probe.status = status = client.status(self._patience)
        except EtcdError as error:
            # The gateway dials etcd's own gRPC port, and shows the server's certificate as a client's.
            raise QuorateError(
                f"{client.url} replies, but {GATEWAY_FAILS} ({error.reason}). It needs a server certificate "
                "(--cert-file) that allows clientAuth as well as serverAuth"
            ) from None
        if not status.is_learner:
            self._list_members(client, probe)
        with contextlib.suppress(QuorateError):
            probe.metrics = client.metrics(self._patience)
        if not status.leader:
            raise QuorateError(f"{client.url} has no leader")
        if not status.is_learner:
            try:
                client.read_revision(self._patience)
            except QuorateError as error:
                raise QuorateError(f"a linearizable read failed: {error}") from None
            # Only after that read is the list sure to hold every change that the cluster has made.
            self._list_members(client, probe)

    def _list_members(self, client: Client, probe: Probe) -> None:
        probe.members = client.members(self._patience)
        self._start(url for member in probe.members for url in member.client_urls)

    @property
    def _patience(self) -> float:
        return self._deadline.within(PATIENCE)


def _probe_of(member: Member, cluster_id: str, probes: dict[str, Probe]) -> Probe:
    own = [probe for probe in probes.values() if probe.status and probe.status.member_id == member.id]
    ours = [probe for probe in own if probe.status and probe.status.cluster_id == cluster_id]
    if ours:
        return max(ours, key=lambda probe: probe.rank)
    for probe in own:
        if probe.status:
            probe.error = f"{probe.url} belongs to another cluster, {probe.status.cluster_id}"
            return probe
    advertised = [probes[url.rstrip("/")] for url in member.client_urls]
    reasons = [
        f"{p.url} answers as member {p.status.member_id} of cluster {p.status.cluster_id}"
        if p.status
        else p.error
        for p in advertised
    ]
    return Probe("", error="; ".join(reasons) or "it has never started")


def _observed(member: Member, probes: dict[str, Probe]) -> observation.Member:
    probe = probes[member.id]
    status, metrics = probe.status, probe.metrics
    seen = observation.Member(**asdict(member), healthy=probe.healthy, error=probe.error)
    seen.member_ids = sorted(each.id for each in probe.members) if probe.members else None
    if status:
        seen.version = status.version
        seen.raft_index, seen.applied_index = status.raft_index, status.applied_index
        seen.db_size, seen.db_size_in_use = status.db_size, status.db_size_in_use
    if metrics:
        seen.quota, seen.active_peers = metrics.quota, sorted(metrics.active_peers & set(probes))
    return seen
