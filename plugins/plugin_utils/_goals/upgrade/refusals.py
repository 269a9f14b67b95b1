"""Why an upgrade must not start, and what deserves a warning."""

from collections.abc import Iterator, Sequence

from ....module_utils._contract import releases, rotation
from ....module_utils._contract.names import APISERVER
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan.steps import Step
from ..._words import listing
from .. import events, untested
from . import etcd_flags, hand_edits, versions

_KUBELET_MINORS_BEHIND = 3
_FREE_GIB = 1.5


def unreadable_versions(cluster: Cluster) -> Iterator[str]:
    tags = {f"{c} on {host.name}": pod.tag for host in cluster.seen for c, pod in host.pods.items()}
    tags |= {f"etcd on {host.name}": host.etcd_tag for host in cluster.seen if host.etcd_tag}
    if versions.pinned_tag(cluster):
        tags["etcd in kubeadm-config"] = versions.pinned_tag(cluster)
    for what, tag in tags.items():
        if not Version.of(tag):
            yield f"The image of {what} has no version in its tag ({tag!r}). Give it a tag with one."


def refusals(cluster: Cluster) -> Iterator[str]:
    settings = cluster.settings
    if rotating := {kind for host in cluster.seen for kind in rotation.under_way(host.markers)}:
        yield (
            f"The rotation of {listing(sorted(rotating))} is unfinished, and kubeadm would undo part of it. "
            "Run rotate.yml."
        )
    if settings.keep_etcd and settings.etcd_version:
        yield "quorate_keep_etcd and quorate_etcd_version contradict each other. Leave one out."
    if cluster.inventory.limit is not None:
        if max(len(settings.kube_version), len(settings.etcd_version)) > 1:
            yield "With --limit, give one version: the next would leave the other nodes too far behind."
        if not any(map(cluster.inventory.includes, (*cluster.wanted, *cluster.inventory.workers))):
            yield "No host of the cluster is within --limit. Widen it."
    if settings.kube_version:
        yield from _path(cluster)
        yield from _skew(cluster)
    yield from untested.refusals(cluster, settings.kube_version, versions.whole_etcd_path(cluster))
    yield from _etcd(cluster)
    yield from events.upgrade_refusals(cluster, versions.whole_etcd_path(cluster))
    if versions.remaining(cluster):
        yield from _removed_apis(cluster)
    yield from _hosts(cluster)


def warnings(cluster: Cluster, steps: Sequence[Step]) -> Iterator[str]:
    inventory, asked = cluster.inventory, cluster.settings.kube_version
    if asked:
        listed = {
            node.name
            for name in (*cluster.control_plane, *inventory.workers)
            if (node := cluster.node_of(name))
        }
        others = [
            n.name
            for n in cluster.api.nodes.values()
            if n.name not in listed and (Version.of(n.version) or asked[-1]) < asked[-1]
        ]
        unjoined = [n for n in inventory.workers if inventory.includes(n) and not cluster.node_of(n)]
        # A worker outside --limit is not asked which Node it is.
        if others and inventory.limit is None:
            yield f"These Nodes are in no group of the inventory, and stay as they are: {listing(others)}."
        odd = [
            node.name for node in cluster.api.nodes.values() if node.version and not Version.of(node.version)
        ]
        if odd:
            yield f"These Nodes report no version number, and stay as they are: {listing(odd)}."
        if unjoined:
            yield f"These workers have no Node, so there is nothing to upgrade: {listing(unjoined)}."
        behind = _servers_left_behind(cluster, asked[-1])
        if behind:
            yield (
                f"--limit leaves out {listing(behind)}. Kubelets follow once every API server is {asked[-1]}."
            )
    yield from untested.warnings(cluster, asked, versions.whole_etcd_path(cluster))
    pin = versions.pinned_tag(cluster)
    told = any(kind.endswith("pin_etcd") for kind, _subject in (*cluster.done, *(step.key for step in steps)))
    if pin and pin == cluster.api.our_etcd_pin and not told:
        yield f"An earlier run pinned etcd to {pin} in kubeadm-config, until kubeadm's own choice reaches it."
    if cluster.settings.hand_edits == "drop":
        yield from (f"This hand edit is dropped: {edit}." for edit in hand_edits.described(cluster))


def _path(cluster: Cluster) -> Iterator[str]:
    asked = cluster.settings.kube_version
    running = {name: versions.of_control_plane(cluster, name) for name in cluster.control_plane}
    for version in asked:
        if version.major != 1 or version.minor < min(releases.KUBERNETES):
            span = f"1.{min(releases.KUBERNETES)} to 1.{max(releases.KUBERNETES)}"
            yield f"Kubernetes {version} is not supported. Choose a version from {span}."
            return
    newer = [f"{name} ({max(own)})" for name, own in running.items() if max(own) > asked[-1]]
    if newer:
        yield (
            f"{asked[-1]} would be a downgrade of {listing(newer)}, which is not supported. Ask for that "
            "version."
        )
        return
    oldest = min(min(own) for own in running.values())
    ahead = [version for version in asked if version > oldest]
    if any(b.minor - a.minor > 1 for a, b in zip([oldest, *ahead], ahead, strict=False)):
        path = [f"1.{minor}.X" for minor in range(oldest.minor + 1, asked[-1].minor)]
        yield (
            f"From {oldest} to {asked[-1]}, no minor version may be skipped. Take this path, with a patch "
            f"release for each X: quorate_kube_version={','.join([*path, str(asked[-1])])}."
        )


def _skew(cluster: Cluster) -> Iterator[str]:
    servers = {
        name: Version.parse(cluster.host(name).pods[APISERVER].version) for name in cluster.control_plane
    }
    target, inventory = cluster.settings.kube_version[-1], cluster.inventory
    if max(servers.values()).minor - min(servers.values()).minor > 1:
        found = listing(f"{version} on {name}" for name, version in servers.items())
        yield f"The API servers are more than one minor version apart: {found}. Bring the oldest up by hand."
    kubelets = {node.name: own for node in cluster.api.nodes.values() if (own := Version.of(node.version))}
    ours = {node.name for name in versions.kubelet_hosts(cluster) if (node := cluster.node_of(name))}
    ahead = [each for each in cluster.settings.kube_version if each >= min(servers.values())] or [target]
    too_old = [
        f"{name} ({version})"
        for name, version in kubelets.items()
        if (ahead[0] if name in ours else target).minor - version.minor > _KUBELET_MINORS_BEHIND
    ]
    if too_old:
        yield (
            f"These kubelets would be more than {_KUBELET_MINORS_BEHIND} minor versions behind the API "
            f"servers: {listing(too_old, 50)}. Upgrade them to the cluster's present version first."
        )
    too_new = [f"{name} ({version})" for name, version in kubelets.items() if version.minor > target.minor]
    if too_new:
        yield (
            f"These kubelets are newer than {target}: {listing(too_new, 50)}. No kubelet may lead an API "
            "server, so choose a later target."
        )
    behind = _servers_left_behind(cluster, target)
    workers = [
        name
        for name in inventory.workers
        if inventory.includes(name) and versions.kubelet_lags(cluster, name, target)
    ]
    if behind and workers:
        yield (
            f"The kubelet of {listing(workers)} would be newer than the API server on {listing(behind)}. "
            "Upgrade the control plane first, or bring it within --limit."
        )


def _servers_left_behind(cluster: Cluster, target: Version) -> list[str]:
    outside = [name for name in cluster.control_plane if not cluster.inventory.includes(name)]
    return [name for name in outside if versions.control_plane_lags(cluster, name, target)]


def _etcd(cluster: Cluster) -> Iterator[str]:
    running, left = versions.of_members(cluster), versions.remaining(cluster)
    path = versions.whole_etcd_path(cluster)
    if not running:
        return
    newer = [f"{name} ({version})" for name, version in running.items() if path and version > path[-1]]
    if newer:
        yield (
            f"etcd {path[-1]} would be a downgrade of {listing(newer)}. Ask for that version or a later one."
        )
    now = min(running.values())
    for step in [each for each in path if each > now]:
        if step.major != 3 or step.minor < min(releases.ETCD):
            span = f"3.{min(releases.ETCD)} to 3.{max(releases.ETCD)}"
            yield f"etcd {step} is not supported. Choose a version from {span}."
        elif step.minor - now.minor > 1:
            yield (
                f"From etcd {now} to {step}, go through 3.{now.minor + 1}: list both in quorate_etcd_version."
            )
        elif step.minor > now.minor:
            yield from _left_behind(cluster, step, running)
            yield from etcd_flags.refusals(cluster, step)
        now = step
    final = {
        name: max([version, *path]) if cluster.inventory.includes(name) else version
        for name, version in running.items()
    }
    for target in left:
        least = versions.least_etcd(cluster, target)
        old = [f"{name} ({version})" for name, version in final.items() if version < least]
        if old and not versions.follows_kubeadm(cluster):
            yield (
                f"kubeadm {target} needs etcd {least} or later, but {listing(old)} is older. Set "
                "quorate_etcd_version."
            )


def _left_behind(cluster: Cluster, step: Version, running: dict[str, Version]) -> Iterator[str]:
    least = Version(*max(releases.etcd(step)[-1].after, (step.major, step.minor - 1, 0)))
    old = [f"{n} ({own})" for n, own in running.items() if own < least and not cluster.inventory.includes(n)]
    if old:
        yield (
            f"Before any member goes to etcd {step}, all must run {least} or later, but --limit leaves out "
            f"{listing(old)}. Widen it."
        )


def _removed_apis(cluster: Cluster) -> Iterator[str]:
    target = cluster.settings.kube_version[-1]
    used = {
        f"{api.get('resource')} in {'/'.join(filter(None, (api.get('group'), api.get('version'))))} "
        f"(removed in {api['removed_release']})"
        for host in cluster.seen
        for api in host.upgrade.deprecated_apis
        if api.get("removed_release")
        and Version.parse(host.pods[APISERVER].version)
        < Version.parse(f"{api['removed_release']}.0")
        <= target
    }
    if used and not cluster.settings.allow_removed_apis:
        yield (
            f"Clients have used APIs that {target} no longer serves: {listing(sorted(used), 20)}. Move "
            "them to "
            "the newer APIs. The record lasts until the API servers restart, so then run restart.yml, or set "
            "quorate_allow_removed_apis=true."
        )


def _hosts(cluster: Cluster) -> Iterator[str]:
    left = versions.remaining(cluster)
    busy = [
        name
        for name in versions.kubelet_hosts(cluster)
        if (left and (name in cluster.control_plane or versions.kubelet_lags(cluster, name, left[-1])))
        # Its Node may have another name, which only the host knows.
        or (cluster.settings.kube_version and not cluster.host(name).seen and not cluster.node_of(name))
    ]
    path, running = cluster.settings.etcd_version, versions.of_members(cluster)
    busy += [
        n for n, version in running.items() if path and version < path[-1] and cluster.inventory.includes(n)
    ]
    for host in map(cluster.host, dict.fromkeys(busy)):
        if not host.seen:
            yield (
                f"{host.name} could not be inspected: {host.unseen} Bring it back, or leave it out with "
                "--limit."
            )
        tight = [
            f"{place} ({free / 2**30:.1f})"
            for place, free in host.upgrade.free_bytes.items()
            if free < _FREE_GIB * 2**30
        ]
        if tight:
            yield f"{host.name}: the upgrade needs {_FREE_GIB} GiB free under {listing(tight)}. Make room."
