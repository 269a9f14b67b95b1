"""Rules that upgrade Kubernetes: the control plane, then the kubelets, for one version at a time."""

import itertools
from dataclasses import replace
from typing import Any

from ....module_utils._contract import operations as ops
from ....module_utils._contract.configuration import V1BETA4
from ....module_utils._contract.markers import UPGRADING
from ....module_utils._contract.names import APISERVER, CONTROL_PLANE
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan.flows import Call
from ..._plan.steps import Step
from ..._words import listing
from .. import binaries, drains, events, rolling, service
from . import kubelet_edits, members, preparation, rejected, versions


def control_plane(cluster: Cluster) -> Step | None:
    target = versions.next_target(cluster)
    if not target:
        return None
    first = (versions.recorded(cluster) or target) < target
    within = [name for name in rolling.hosts_of(cluster, APISERVER) if cluster.inventory.includes(name)]
    lagging = [name for name in within if versions.control_plane_lags(cluster, name, target)]
    begun = [
        n
        for n in lagging
        if UPGRADING in cluster.host(n).markers or target in versions.of_control_plane(cluster, n)
    ]
    name = next(iter([*begun, *lagging, *(within if first else ())]), None)
    if not name:
        return None
    return preparation.first_snapshot(cluster) or _node(cluster, name, target, first)


def kubelets(cluster: Cluster) -> list[Step]:
    """Only once every API server is upgraded, since no kubelet may be newer than one."""
    target = versions.next_target(cluster)
    if not target or any(
        versions.control_plane_lags(cluster, name, target) for name in cluster.control_plane
    ):
        return []
    lagging = [
        name for name in versions.kubelet_hosts(cluster) if versions.kubelet_lags(cluster, name, target)
    ]
    # One that an earlier run left drained comes first, and etcd's leader last.
    planes = rolling.hosts_of(cluster, "etcd" if cluster.stacked else APISERVER)
    lagging = [*(name for name in planes if name in lagging), *(n for n in lagging if n not in planes)]
    lagging.sort(key=lambda name: (name not in planes, not _is_cordoned(cluster, name)))
    if lagging and lagging[0] in planes:
        first = members.with_kubelet(cluster, lagging[0]) and preparation.first_snapshot(cluster)
        return [first or _batch(cluster, lagging[:1], target)]
    # Asked again as each batch is filled, since two hosts may stand for one Node.
    waiting = (name for name in lagging if versions.kubelet_lags(cluster, name, target))
    steps = []
    while names := list(itertools.islice(waiting, cluster.worker_batch)):
        steps.append(_batch(cluster, names, target))
    return steps


def drained(cluster: Cluster) -> list[str]:
    """The Nodes that the rest of the upgrade drains."""
    left = versions.remaining(cluster)
    if not left or any(
        versions.control_plane_lags(cluster, name, left[0]) and not cluster.inventory.includes(name)
        for name in cluster.control_plane
    ):
        return []
    lagging = (n for n in versions.kubelet_hosts(cluster) if versions.kubelet_lags(cluster, n, left[-1]))
    return [node.name for node in map(cluster.node_of, lagging) if node and drains.is_possible(cluster, node)]


def _batch(cluster: Cluster, names: list[str], target: Version) -> Step:
    events.require_margin(cluster, names)
    stops = versions.kubelet_stops_pods(cluster, names[0], target)
    notice = rolling.outage(cluster, names[0], member=cluster.stacked, apiserver=True) if stops else ""
    etcd = members.with_kubelet(cluster, names[0]) if stops else None
    sequences = [_kubelet(cluster, name, target, etcd) for name in names]
    title = f"Upgrade the kubelet on {listing(names)} to {target}" + f", and etcd to {etcd}" * bool(etcd)
    title += ", after a drain" * (len(cluster.api.nodes) > 1)
    return Step(
        "upgrade_kubelet",
        f"{listing(names)} to {target}",
        title,
        "every API server is there",
        sequences,
        service.back_in_service(cluster, names[0]) if stops else (),
        notice=notice,
        pauses_voter=stops and cluster.stacked,
        undone=service.READMITTED,
        canary=(
            f"kubelet {target} "
            f"{'in the control plane' if names[0] in cluster.control_plane else 'on workers'}",
            names[0],
        ),
    )


def _node(cluster: Cluster, name: str, target: Version, first: bool) -> Step:
    host, notice = cluster.host(name), service.outage_notice(cluster, name)
    servers = cluster.fitting_servers(cluster.etcd_servers(name), name, cluster.etcd.voters)
    # External members come from kubeadm-config.
    given = (*_for_kubeadm(cluster, name, target), first, servers if cluster.stacked else [])
    upgrade = Call(name, ops.UpgradeControlPlane(*given, *service.gate(cluster)))
    lack = binaries.lacking(cluster, name, {"kubeadm": str(target)})
    install = binaries.install(cluster, name, lack, fetched=True) if lack else []
    reason = f"it runs {min(versions.of_control_plane(cluster, name))}"
    for certificate in host.pki.certificates if host.pki.has_ca_key else ():
        if not certificate.is_ca and not certificate.path.endswith("/kubelet.conf"):
            certificate.age = -1
    host.system.binaries.update(lack)
    host.markers.pop(UPGRADING, None)
    host.upgrade.hand_edits, host.system.install_interrupted = {}, False
    host.pods[APISERVER].flags["etcd-servers"] = [",".join(servers)]
    for component in CONTROL_PLANE:
        host.pods[component].tag, host.pods[component].healthy = f"v{target}", True
    cluster.api.configuration["kubernetesVersion"] = f"v{target}"
    if first:
        cluster.api.configuration["apiVersion"] = V1BETA4
    title = f"Upgrade the control plane on {name} to {target}"
    step = Step("upgrade_control_plane", f"{name} to {target}", title, reason, [[upgrade]], notice=notice)
    step = replace(step, undone=service.READMITTED, canary=(f"control plane {target}", name))
    return service.around(cluster, name, step, install)


def _kubelet(cluster: Cluster, name: str, target: Version, etcd: Version | None) -> list[Call]:
    settings, node, in_plane = cluster.settings, cluster.node_of(name), name in cluster.control_plane
    if not node:
        raise AssertionError(f"{name} has no Node.")
    server = next((each for each in cluster.serving() if each != name), name)
    lack = preparation.kubernetes_binaries(cluster, name, target)
    restart = [Call(name, ops.RestartKubelet(settings.timeout, str(target)))]
    if versions.kubelet_stops_pods(cluster, name, target):
        tag = versions.tag_of(cluster, etcd) if etcd else ""
        apart = Call(
            name, ops.RestartKubeletApart(str(target), *service.gate(cluster), settings.allow_outage, tag)
        )
        restart = service.out_of_service(cluster, name, [apart])
    elif in_plane:
        restart.append(Call(name, ops.AwaitPods(*service.gate(cluster))))
    else:
        restart.insert(
            0, Call(name, ops.ConfigureKubelet(*_for_kubeadm(cluster, name, target), settings.timeout))
        )
    calls = [
        *([drains.call(cluster, server, node)] if drains.is_possible(cluster, node) else []),
        *(binaries.install(cluster, name, lack, fetched=True) if lack else []),
        *restart,
        Call(server, ops.AwaitKubelet(node.name, str(target), settings.timeout)),
    ]
    if etcd:
        members.show(cluster, name, etcd)
    cluster.host(name).system.binaries.update(lack)
    node.version, node.ready, node.our_cordon = str(target), True, False
    return calls


def _for_kubeadm(cluster: Cluster, name: str, target: Version) -> tuple[str, str, dict[str, Any], list[str]]:
    waived = rejected.waived_checks(cluster, name, target)
    return str(target), cluster.settings.kubeadm_patches, kubelet_edits.kept(cluster, name), waived


def _is_cordoned(cluster: Cluster, name: str) -> bool:
    node = cluster.node_of(name)
    return bool(node and node.our_cordon)
