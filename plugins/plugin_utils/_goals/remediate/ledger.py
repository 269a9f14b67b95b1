"""The record of what remediation has seen and tried, and the retry control that reads it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from statistics import median_high

from ....module_utils._contract import operations as ops
from ..._cluster.cluster import Cluster
from ..._plan.flows import Call

RESTART, REBUILD, REPLACE, REJOIN = "restart", "rebuild", "replace", "rejoin"


@dataclass(frozen=True)
class Entry:
    """For one host. Times are seconds since 1970, by the control plane's clock."""

    unhealthy_since: float | None = None
    attempted: float | None = None
    # How many attempts came before the last one, since the host was last healthy for long.
    retries: int = 0
    remedy: str = ""
    # Whether that remedy is still under way, and the member that it removes.
    active: bool = False
    member: str = ""
    # The host whose place this one took.
    replaces: str = ""
    # Whether the remedy is unfinished, and has made way for that of a host which blocked it.
    paused: bool = False
    # When, in this count of attempts, a rebuild last gave the host a new member.
    rebuilt: float | None = None

    @property
    def is_open(self) -> bool:
        return self.active or self.paused


def read(cluster: Cluster) -> dict[str, Entry]:
    stored = next((host.answers.ledger for host in cluster.seen if host.answers.ledger is not None), {})
    return {name: Entry(**entry) for name, entry in stored.get("hosts", {}).items()}


def write(cluster: Cluster, entries: dict[str, Entry], but: str = "") -> Call:
    """Through an API server that the remedy leaves alone."""
    server = min(cluster.serving(), key=lambda name: name == but)
    record = {"hosts": {name: asdict(entry) for name, entry in sorted(entries.items()) if entry != Entry()}}
    return Call(server, ops.WriteLedger(record))


def now(cluster: Cluster) -> float:
    return round(median_high(host.system.time for host in cluster.seen))


def noting(cluster: Cluster, entries: dict[str, Entry], unhealthy: Sequence[str]) -> dict[str, Entry]:
    """The record after a look that found these hosts unhealthy, and all others healthy."""
    noted = {name: replace(entry, unhealthy_since=None) for name, entry in entries.items()}
    for name in unhealthy:
        entry = entries.get(name, Entry())
        noted[name] = replace(entry, unhealthy_since=entry.unhealthy_since or now(cluster))
    return noted


def current(cluster: Cluster, entry: Entry) -> Entry:
    """A failure long after the last attempt starts a new count."""
    failed, period = entry.unhealthy_since or now(cluster), cluster.settings.remediation_min_healthy_period
    if entry.attempted is not None and failed - entry.attempted > period:
        return replace(entry, attempted=None, retries=0, remedy="", rebuilt=None)
    return entry


def with_outcome(cluster: Cluster, name: str, entry: Entry) -> Entry:
    """How far the last rebuild got shows in the cluster, until the next attempt overwrites its record."""
    member = cluster.member_of(name)
    if entry.remedy == REBUILD and member and not member.is_learner and member.id != entry.member:
        return replace(entry, rebuilt=entry.attempted)
    return entry


def next_retries(entry: Entry) -> int:
    return 0 if entry.attempted is None else entry.retries + 1


def is_exhausted(cluster: Cluster, entry: Entry) -> bool:
    most = cluster.settings.remediation_max_retry
    return most is not None and next_retries(entry) > most


def seconds_to_wait(cluster: Cluster, entry: Entry, *, backing_off: bool = False) -> float:
    settings, moment = cluster.settings, now(cluster)
    period = max(settings.remediation_retry_period, backing_off * settings.remediation_min_healthy_period)
    times = [(entry.unhealthy_since or moment) + settings.remediation_after]
    times += [] if entry.attempted is None else [entry.attempted + period]
    return max(0, max(times) - moment)
