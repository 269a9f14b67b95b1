"""Rules that join and remove workers, a batch at a time, once the control plane is as it should be."""

from collections.abc import Iterator

from ....module_utils._contract import operations as ops
from ....module_utils._contract.addresses import endpoint_url
from ....module_utils._contract.markers import JOINING_WORKER, LEAVING, MAINTAINING
from ....module_utils._contract.observation import Host, Node
from ..._cluster.cluster import Cluster
from ..._plan import flows
from ..._plan.flows import Call
from ..._plan.steps import Step
from ..._words import listing
from .. import batches, binaries, drains, signing
from . import changes, kubelet_flags, preparation, proxies, setups, source_nodes


def joining(cluster: Cluster) -> list[str]:
    """The blank ones, if that was asked for, and those whose join or reset an earlier run has begun."""
    hosts = map(cluster.host, cluster.inventory.workers if cluster.settings.join_workers else ())
    return [
        host.name
        for host in hosts
        if host.seen and (JOINING_WORKER in host.markers or _is_half_reset(host) or _is_blank(cluster, host))
    ]


def cordoned(cluster: Cluster) -> list[str]:
    """Those whose Node is Ready, and has the cordon of an earlier run."""
    ours = {node.name for node in cluster.api.nodes.values() if node.our_cordon and node.ready}
    names = cluster.inventory.workers if ours else ()
    return [name for name in names if (node := cluster.node_of(name)) and node.name in ours]


def left_drained(cluster: Cluster) -> list[str]:
    """Those of them that can take pods. After a maintenance that has failed, only maintain.yml can tell."""
    hosts = map(cluster.host, cordoned(cluster))
    return [
        host.name for host in hosts if host.seen and host.kubelet.running and MAINTAINING not in host.markers
    ]


def refusals(cluster: Cluster) -> Iterator[str]:
    names = joining(cluster)
    for host in map(cluster.host, cluster.inventory.workers if cluster.settings.join_workers else ()):
        if not cluster.node_of(host.name) and not host.seen:
            yield (
                f"The worker {host.name} is to join, but could not be inspected: {host.unseen} Bring it "
                "back, or take it out of kube_node."
            )
        elif not cluster.node_of(host.name) and host.name not in names:
            yield (
                f"{host.name} has no Node, but is set up as a node, perhaps of another cluster. Run "
                "`kubeadm reset` there, or take it out of kube_node."
            )
    if names and (cluster.is_kubespray or proxies.are_in_use(cluster)):
        yield (
            f"{listing(names)} would need Kubespray's kubelet unit or a proxy of its own, which is not set "
            "up for workers. Join it with the tool that made the cluster, and leave out "
            "quorate_join_workers."
        )
    taken = {cluster.node_name(name): name for name in cluster.wanted if name in cluster.control_plane}
    for name in names:
        host, address, node_name = cluster.host(name), cluster.address(name), cluster.node_name(name)
        yield from (f"{name}: {error}" for error in host.errors)
        node, other = cluster.api.nodes.get(node_name), taken.setdefault(node_name, name)
        if other != name or (node and address not in node.addresses and JOINING_WORKER not in host.markers):
            yield (
                f"{name} would join as {node_name}, but another machine is that Node. Set quorate_node_name."
            )
        if address not in host.system.addresses:
            yield f"{name} would advertise {address}, which is none of its addresses. Set quorate_address."


def join(cluster: Cluster) -> list[Step]:
    names = joining(cluster)
    return [_join(cluster, batch) for batch in batches.of(cluster, names)]


def remove(cluster: Cluster) -> list[Step]:
    """After those that join, so that the pods have somewhere to go."""
    nodes = {
        each.host: each.node
        for each in changes.departures(cluster)
        if each.host and each.node and changes.is_worker(cluster, each)
    }
    steps = []
    for batch in batches.of(cluster, list(nodes)):
        server = cluster.serving()[0]
        sequences = [_leaving(cluster, server, name, nodes[name]) for name in batch]
        title = f"Remove workers: drain, reset and delete {listing(batch)}"
        steps.append(Step("remove_workers", listing(batch), title, "its removal was asked for", sequences))
    return steps


def _is_half_reset(host: Host) -> bool:
    """A reset first stops the kubelet. Where that runs, the worker is whole, or was joined again by hand."""
    return LEAVING in host.markers and not host.kubelet.running


def _is_blank(cluster: Cluster, host: Host) -> bool:
    """Without PyYAML it cannot tell, and then only its Node can."""
    if host.system.missing_packages:
        return not cluster.node_of(host.name)
    return not (host.pki.kubeconfigs or host.pods or host.etcd_tag)


def _join(cluster: Cluster, names: list[str]) -> Step:
    source, timeout = source_nodes.for_worker(cluster), cluster.settings.timeout
    wanted = preparation.kubernetes_binaries(cluster, source)
    wanted.pop("kubectl", None)
    # A cluster without a network plugin has no Ready Node.
    expects_ready = any(node.ready for node in cluster.api.nodes.values())
    sequences = []
    for name in names:
        host, node_name, waived = cluster.host(name), cluster.node_name(name), cluster.waived_checks(name)
        lack, flags = (
            binaries.lacking(cluster, name, wanted),
            kubelet_flags.for_joining(cluster, name, source),
        )
        # Those of the control plane would say the wrong thing of it.
        flags.pop("node-labels", None)
        equip = ops.EquipWorker((), node_name, setups.node_ips(cluster, name, source), waived)
        sequences.append(
            [
                *_end_removal(cluster, source, name),
                *(binaries.install(cluster, name, lack) if lack else ()),
                Call(name, flows.HandOver([Call(source, ops.BundleWorker("", node_name, flags))], equip)),
                *([] if cluster.host(source).pki.has_ca_key else signing.calls(cluster, name, {})),
                Call(name, ops.JoinWorker(waived, 2 * timeout)),
                *[Call(source, ops.AwaitKubelet(node_name, wanted["kubelet"], timeout))] * expects_ready,
                Call(name, ops.SetMarkers(drop=[JOINING_WORKER])),
            ]
        )
        host.markers.pop(JOINING_WORKER, None)
        host.pki.kubeconfigs["kubelet.conf"], host.system.missing_packages = (
            endpoint_url(cluster.api.endpoint),
            [],
        )
        cluster.register(name).ready = expects_ready
    title = f"Join workers: {listing(names)}, with Kubernetes {wanted['kubelet']}"
    return Step("join_workers", listing(names), title, "it is in kube_node and has not joined", sequences)


def _end_removal(cluster: Cluster, server: str, name: str) -> list[Call]:
    """For a worker that is wanted again, after a run that was removing it was cut short."""
    node = cluster.node_of(name)
    if cluster.host(name).markers.pop(LEAVING, None) is None:
        return [Call(server, ops.Uncordon([node.name]))] if node and node.our_cordon else []
    forget = [Call(server, ops.DeleteNode(node.name))] if node else []
    return [Call(name, ops.Clean(True, cluster.settings.timeout)), *forget]


def _leaving(cluster: Cluster, server: str, name: str, node: Node) -> list[Call]:
    """Only a live kubelet can stop pods. A drain that fails lifts its own cordon."""
    host = cluster.host(name)
    calls = [drains.call(cluster, server, node)] if node.ready and host.kubelet.running else []
    calls += [Call(name, ops.Clean(True, cluster.settings.timeout))] if host.seen else []
    host.pki.kubeconfigs, host.markers, host.pki.node_name = {}, {}, ""
    del cluster.api.nodes[node.name]
    return [*calls, Call(server, ops.DeleteNode(node.name))]
