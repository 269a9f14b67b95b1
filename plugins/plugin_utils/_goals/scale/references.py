"""Rules that make everything which names members or nodes follow the membership (invariants 6 and 10)."""

from ....module_utils._contract import configuration, operations as ops
from ....module_utils._contract.addresses import endpoint_url, host_of
from ....module_utils._contract.names import APISERVER
from ....module_utils._contract.observation import Member
from ..._cluster.cluster import Cluster
from ..._plan.flows import Call
from ..._plan.steps import Reach, Step, on_hosts, through_api
from ..._words import listing
from .. import endpoint, etcd_runtime, service
from . import changes


def move_endpoint(cluster: Cluster) -> Step | None:
    """To a node that stays. If only joining nodes stay, once the first of them serves."""
    if not changes.endpoint_follows(cluster):
        return None
    going = {each.host for each in changes.departures(cluster) if each.whole}
    for name in cluster.serving():
        if name not in going and not cluster.is_new(name):
            return endpoint.move(
                cluster, endpoint.of_node(cluster, name), [], "it is a departing node's address"
            )
    return None


def repoint_kubeconfigs(cluster: Cluster) -> list[Step]:
    if changes.endpoint_follows(cluster):
        return []
    departed, steps = changes.departed_names(cluster), []
    # A node with a server of its own gains nothing from depending on one other node.
    own = cluster.serving() if endpoint.is_a_node(cluster) else []
    for name, host in sorted(cluster.observed.hosts.items()):
        if name not in cluster.inventory.remove:
            stale = [file for file, named in host.pki.kubeconfigs.items() if host_of(named) in departed]
            server = endpoint_url(endpoint.of_node(cluster, name) if name in own else cluster.api.endpoint)
            steps.append(endpoint.repoint(cluster, name, stale, server, "they name a node that leaves"))
    return list(filter(None, steps))


def forget_departed(cluster: Cluster) -> Step | None:
    """Before the removal, while it is still known who leaves."""
    departed, api = changes.departed_names(cluster), cluster.api
    published = [record for record, server in api.published_servers.items() if host_of(server) in departed]
    lists = [
        names
        for names in configuration.name_lists(api.configuration)
        if set(map(str.lower, names)) & set(departed)
    ]
    if not (published or lists) or changes.endpoint_follows(cluster):
        return None
    api.published_servers.update(dict.fromkeys(published, endpoint_url(api.endpoint)))
    for names in lists:
        names[:] = [name for name in names if name.lower() not in departed]
    records = listing([*published, *(["kubeadm-config"] if lists else [])])
    calls = _follow(cluster, departed, [])
    return Step("forget_departed", records, f"Update {records}", "a node that leaves is named there", calls)


def repoint_apiserver(cluster: Cluster) -> Step | None:
    """Once, after the last member has joined and before a live one leaves."""
    staying = changes.staying_voters(cluster)
    for name in cluster.control_plane:
        current = cluster.etcd_servers(name)
        if set(current) != set(cluster.fitting_servers(current, name, staying)):
            return _repoint(cluster, name, staying, "they differ from the members that stay")
    return None


def free_from(cluster: Cluster, member: Member) -> Step | None:
    """No serving API server may depend only on a member that leaves."""
    others = [voter for voter in cluster.etcd.voters if voter is not member and voter.healthy]
    for name in () if cluster.stacked else cluster.serving():
        if not any(
            cluster.reaches(server, other) for server in cluster.etcd_servers(name) for other in others
        ):
            return _repoint(cluster, name, others, f"it depends on {member} alone")
    return None


def record_endpoints(cluster: Cluster) -> Step | None:
    external = cluster.api.configuration.get("etcd", {}).get("external")
    if not external:
        return None
    wanted = cluster.fitting_servers(external["endpoints"], "", changes.staying_voters(cluster))
    if set(wanted) == set(external["endpoints"]):
        return None
    diff = _diff("endpoints: ", external["endpoints"], wanted)
    external["endpoints"] = wanted
    title, reason = "Record the members in kubeadm-config", "or kubeadm would bring the old list back"
    calls = _follow(cluster, [], wanted)
    return Step("record_endpoints", "", title, reason, calls, diff=diff, reach=Reach.HARMLESS)


def record_members(cluster: Cluster) -> Step | None:
    """Kubespray keeps a copy of kubeadm's configuration on each control-plane node."""
    hosts = [host for host in map(cluster.host, cluster.control_plane) if host.tools.recorded_members]
    work = {}
    for host in hosts if hosts and cluster.is_kubespray and not cluster.stacked else ():
        wanted = cluster.fitting_servers(host.tools.recorded_members, "", changes.staying_voters(cluster))
        if set(wanted) != set(host.tools.recorded_members):
            host.tools.recorded_members, work[host.name] = wanted, ops.RecordMembers(wanted)
    title, reason = "Record the members in kubeadm-config.yaml on {}", "kubeadm may be run with that file"
    return on_hosts("record_members", title, reason, work, reach=Reach.HARMLESS)


def record_initial_cluster(cluster: Cluster) -> Step | None:
    members, work = changes.initial_cluster(cluster), {}
    for name in cluster.etcd_hosts if etcd_runtime.of(cluster).takes_edits else ():
        etcd = cluster.host(name).etcd
        if etcd and ",".join(sorted(etcd.settings.get("initial-cluster", "").split(","))) != members:
            etcd.settings["initial-cluster"] = members
            settings = {"initial-cluster": members, "initial-cluster-state": "existing"}
            work[name] = ops.SetEtcdSettings(settings)
    title, reason = "Record the members in etcd's settings on {}", "etcd needs no restart for it"
    return on_hosts("record_initial_cluster", title, reason, work, reach=Reach.HARMLESS)


def _repoint(cluster: Cluster, name: str, members: list[Member], reason: str) -> Step:
    current = cluster.etcd_servers(name)
    wanted = cluster.fitting_servers(current, name, members)
    call = service.repoint(name, wanted, service.gate(cluster))
    cluster.host(name).pods[APISERVER].flags["etcd-servers"] = [",".join(wanted)]
    title = f"Restart the API server on {name} with new --etcd-servers"
    notice, diff = service.outage_notice(cluster, name), _diff("--etcd-servers=", current, wanted)
    step = Step(
        "repoint_apiserver", name, title, reason, [[call]], notice=notice, diff=diff, reach=Reach.LOCAL
    )
    return service.around(cluster, name, step)


def _follow(cluster: Cluster, departed: list[str], endpoints: list[str]) -> list[list[Call]]:
    return through_api(cluster, ops.FollowMembership(departed, endpoint_url(cluster.api.endpoint), endpoints))


def _diff(label: str, before: list[str], after: list[str]) -> list[str]:
    return [f"- {label}{','.join(sorted(before))}", f"+ {label}{','.join(sorted(after))}"]
