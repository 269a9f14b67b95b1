"""The goal of upgrade-cluster.yml: etcd, the control plane and the kubelets run the versions asked for."""

from dataclasses import replace

from ....module_utils._contract import operations as ops
from ....module_utils._contract.markers import UPGRADING
from ....module_utils._contract.names import CONTROL_PLANE
from ..._cluster.cluster import Cluster
from ..._conditions.model import Condition
from ..._input.inventory import Inventory
from ..._input.settings import Settings
from ..._plan.steps import Plan, Step, unroll
from .. import drains, kubespray, other_pods, rolling, unfinished
from ..preflight import health_errors
from ..scale import references
from . import addons, etcd_flags, foresight, hand_edits, members, preparation, rejected, steps, versions
from .refusals import refusals, unreadable_versions, warnings


def workers_to_observe(inventory: Inventory, settings: Settings) -> list[str]:
    return [name for name in inventory.workers if settings.kube_version and inventory.includes(name)]


def questions(settings: Settings) -> ops.Questions:
    version = str(settings.kube_version[-1]) if settings.kube_version else ""
    upgrade = version, settings.kubeadm_patches
    return {"upgrade": upgrade, "drain": True} if version else {"upgrade": upgrade}


def plan(cluster: Cluster) -> Plan:
    settings = cluster.settings
    if not settings.kube_version and not settings.etcd_version:
        return Plan(refusals=["No version was asked for. Set quorate_kube_version or quorate_etcd_version."])
    etcd_alone = not (cluster.control_plane or cluster.stacked or settings.kube_version)
    first = unfinished.first_things(cluster, etcd_alone=etcd_alone)
    if first:
        return first
    half_done = [
        (host.name, component)
        for host in cluster.seen
        if UPGRADING in host.markers
        for component in CONTROL_PLANE
    ]
    repaired = rolling.repaired_by_restart(cluster, half_done)

    def tolerates(finding: Condition) -> bool:
        return repaired(finding) or (
            etcd_alone and finding.type in ("EndpointHealthy", "ConfigurationInSync")
        )

    reasons = [*rolling.membership_is_settled(cluster), *health_errors(cluster, tolerates=tolerates)]
    if not reasons and not cluster.observed.api and not etcd_alone:
        reasons = [
            "No API server serves, and kubeadm needs one. Repair one first; health.yml says what is wrong."
        ]
    reasons = reasons or list(unreadable_versions(cluster))
    reasons = reasons or [*refusals(cluster), *drains.refusals(cluster, steps.drained(cluster))]
    if not reasons and preparation.sharing_patches(cluster)[1]:
        # Without its patches, a node seems to have hand edits.
        return replace(unroll(cluster, [preparation.share_patches]), partial=True)
    reasons = reasons or list(hand_edits.refusals(cluster))
    inquiry = None if reasons else foresight.ask(cluster)
    if inquiry:
        return inquiry
    reasons = reasons or list(rejected.refusals(cluster))
    if reasons:
        return Plan(refusals=reasons)
    result = unroll(cluster, RULES)
    said = [*warnings(cluster, result.steps), *rolling.advice(cluster, result.steps)]
    said += drains.warnings(cluster, steps.drained(cluster))
    said += [*addons.warnings(cluster), *kubespray.after_upgrade(cluster, result.steps)]
    return replace(result, warnings=said)


def _repoint_apiserver(cluster: Cluster) -> Step | None:
    """Only for a node that had no upgrade to repair it in."""
    return references.repoint_apiserver(cluster) if cluster.inventory.limit is None else None


def _restart_other_pods(cluster: Cluster) -> Step | None:
    """kubeadm has renewed the kubeconfigs of the nodes that it has upgraded."""
    for target in versions.remaining(cluster)[:1]:
        within = filter(cluster.inventory.includes, cluster.control_plane)
        return other_pods.restart(
            cluster, [n for n in within if not versions.control_plane_lags(cluster, n, target)]
        )
    return None


def _uncordon(cluster: Cluster) -> Step | None:
    return unfinished.uncordon(cluster, versions.kubelet_hosts(cluster))


# In order of precedence.
RULES = (
    preparation.fetch,
    preparation.migrate_configuration,
    preparation.preflight,
    hand_edits.keep,
    references.record_endpoints,
    members.upgrade,
    etcd_flags.record,
    members.pin,
    steps.control_plane,
    _restart_other_pods,
    addons.upgrade,
    steps.kubelets,
    _repoint_apiserver,
    _uncordon,
)
