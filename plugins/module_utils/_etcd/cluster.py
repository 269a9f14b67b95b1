"""One cluster for the length of one change: repeated looks, and requests whose reply may get lost."""

from __future__ import annotations

from typing import Callable, Iterable, Sequence

from .._contract.errors import Refused, Unreachable
from .._contract.safety import State
from .._system.https import Tls
from .._system.wait import Deadline, NotYet, comes_true
from .client import FAILED_PRECONDITION, INVALID_ARGUMENT, NOT_FOUND, Client, EtcdError, Member
from .survey import PATIENCE, View, look

# A little more than etcd's own limit for a request, so that its answer arrives.
REQUEST_TIMEOUT = 8.0
# How long a voter that answers, but does not serve, is taken to be in an election.
_ELECTION_GRACE = 3.0


class Cluster:
    def __init__(self, endpoints: Sequence[str], tls: Tls, deadline: Deadline) -> None:
        self.tls = tls
        self.deadline = deadline
        # Whether a request of ours took effect, or may have.
        self.changed = False
        self._endpoints = list(endpoints)
        self._id = ""

    def look(self) -> View:
        # The last look before the deadline words the time-out, so it must not be cut short.
        view = look(self._endpoints, self.tls, max(self.deadline.remaining, PATIENCE))
        if view.strangers:
            others = ", ".join(f"{url} to {found}" for url, found in view.strangers.items())
            raise Refused(
                f"The endpoints belong to different etcd clusters: the first to {view.cluster_id}, "
                f"but {others}. Name the endpoints of one cluster only."
            )
        if self._id not in ("", view.cluster_id):
            raise Refused(
                f"The endpoints now answer as cluster {view.cluster_id}, not {self._id}. Find out why."
            )
        self._id = view.cluster_id
        # The given endpoints may all be about to leave, and dead ones would slow each further look.
        self._endpoints = [
            p.url for p in view.probes.values() if p.status and p.status.cluster_id == self._id
        ]
        return view

    def look_with_quorum(self) -> View:
        """A view whose member list is current. It waits out an election, and refuses a lost quorum."""
        views = [self.look()]

        def settled() -> bool:
            probes = [views[-1].probes[voter.id] for voter in views[-1].voters]
            electing = any(probe.status and not probe.healthy for probe in probes)
            views.extend([self.look()] if electing else ())
            return not electing

        comes_true(settled, min(_ELECTION_GRACE, self.deadline.remaining))
        view = views[-1]
        quorum = view.observed.facts().quorum()
        if quorum is State.DOWN:
            raise Refused(
                f"etcd has no quorum: {troubles(view, view.voters)}. "
                "Bring the missing voters back or, if they are lost for good, use restore.yml."
            )
        if quorum is State.UNKNOWN:
            raise Refused(
                f"No voter serves this host a read, so etcd's quorum is unknown: "
                f"{troubles(view, view.voters)}. Run health.yml."
            )
        return view

    def client(self, view: View, member: Member) -> Client:
        return Client(view.probes[member.id].url, self.tls)

    def send(self, request: Callable[[float], object], took_effect: Callable[[View], bool]) -> None:
        """Make one request, given its time-out. Raises NotYet if it is worth another look and try."""
        try:
            request(max(self.deadline.within(REQUEST_TIMEOUT), PATIENCE))
        except (EtcdError, Unreachable) as error:
            if isinstance(error, EtcdError):
                if error.code == INVALID_ARGUMENT:
                    raise
                if error.code in (NOT_FOUND, FAILED_PRECONDITION) or "unhealthy cluster" in error.reason:
                    raise NotYet(str(error)) from None
            self.changed = True
            view = self.look()
            if not (view.healthy_voters and took_effect(view)):
                raise NotYet(f"{error}; the request may still take effect, so look before going on") from None
        self.changed = True


def troubles(view: View, members: Iterable[Member]) -> str:
    return "; ".join(f"{member}: {view.probes[member.id].error}" for member in members)


def serving_voter(view: View) -> Member:
    """Whom to send a request: the leader if it is healthy, which saves a hop, or else any healthy voter."""
    return max(view.healthy_voters, key=lambda voter: voter == view.leader)
