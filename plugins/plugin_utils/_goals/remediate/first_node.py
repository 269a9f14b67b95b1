"""A first node that never came up. There is no cluster to keep the count, so its progress markers do."""

from ....module_utils._contract import operations as ops
from ....module_utils._contract.markers import FIRST_PREFIX
from ....module_utils._contract.observation import Host
from ..._cluster.cluster import Cluster
from ..._plan import flows
from ..._plan.flows import Call
from ..._plan.steps import Plan, Step
from ..._words import listing
from . import ledger
from .ledger import Entry

_ATTEMPT, _UNHEALTHY = f"{FIRST_PREFIX} attempt", f"{FIRST_PREFIX} unhealthy"


def plan(cluster: Cluster) -> Plan | None:
    """None unless every wanted host was inspected, and no host shows etcd data, a backup or an API server.

    Spares and hosts that are to leave count too: the cluster may live on one of them.
    """
    hosts = [cluster.host(name) for name in cluster.inventory.core]
    unknown = {host.name: why for host in hosts if (why := _why_unknown(host))}
    if not cluster.control_plane or not unknown.keys().isdisjoint(cluster.wanted):
        return None
    if not cluster.stacked or any(host.data or host.backups or host.serves or host.survey for host in hosts):
        return None
    if unknown:
        return Plan(
            refusals=[
                f"No cluster was found on {listing(cluster.wanted)}, but {name} could not be inspected, and "
                f"may hold one: {why} Repair that or, if it holds none, take it out of the inventory."
                for name, why in unknown.items()
            ]
        )
    settings = cluster.settings
    host = max(map(cluster.host, cluster.control_plane), key=lambda each: bool(each.pods or each.markers))
    if not settings.remediation_first_node:
        return Plan(
            refusals=[
                f"No cluster has come up on {host.name}, and this collection creates none. To have that "
                "retried, name a task file that does it in quorate_remediation_first_node."
            ]
        )
    ages = [age for marker, age in host.markers.items() if marker.startswith(_ATTEMPT)]
    now, since = ledger.now(cluster), host.markers.get(_UNHEALTHY, 0)
    entry = Entry(now - since, now - min(ages) if ages else None, max(0, len(ages) - 1))
    if ledger.is_exhausted(cluster, entry) or ("retry_first_node", host.name) in cluster.done:
        return Plan(
            refusals=[f"{host.name} has not come up after attempt {len(ages)}. See `journalctl -u kubelet`."]
        )
    if ledger.seconds_to_wait(cluster, entry) and settings.remediation_enabled:
        note = [[Call(host.name, ops.SetMarkers(put=[_UNHEALTHY]))]]
        step = Step(
            "note_health", "", f"Note that {host.name} is not up", "for the next run", note, is_quiet=True
        )
        steps = [] if _UNHEALTHY in host.markers else [step]
        return Plan(steps, warnings=[f"{host.name} has not come up, and is left alone for now."])
    whole = bool(host.pods or host.pki.kubeconfigs)
    calls = [
        Call(host.name, ops.SetMarkers(put=[f"{_ATTEMPT} {len(ages) + 1}"])),
        Call(host.name, ops.Clean(whole, settings.timeout)),
        Call(host.name, flows.RunTasks(settings.remediation_first_node)),
    ]
    title = f"Clean {host.name}, and create the cluster with {settings.remediation_first_node}"
    step = Step("retry_first_node", host.name, title, "it never came up, and holds no data", [calls])
    return Plan([step], partial=True)


def _why_unknown(host: Host) -> str:
    lacking = host.system.missing_packages and f"Its Python lacks {listing(host.system.missing_packages)}."
    return host.unseen or lacking or " ".join(host.errors)
