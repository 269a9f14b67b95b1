"""Restoring onto blank hosts. The first is made from the backup, and the others join it as in scale.yml."""

from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._contract import operations as ops
from ....module_utils._contract.markers import (
    BOOTSTRAPPED,
    EQUIPPED,
    REBUILDING,
    RESTORING,
)
from ....module_utils._contract.names import VERSION
from ....module_utils._contract.observation import Fetched, Host
from ..._cluster.cluster import Cluster
from ..._plan import flows
from ..._plan.flows import Call
from ..._plan.steps import Plan, Refusal, Step
from ..._words import listing
from .. import binaries, service, signing
from ..scale import goal as scale
from . import hosts, source as sources
from .source import Source

_SERVING = "rebuild_serves"


def is_called_for(cluster: Cluster) -> bool:
    answering = [h for h in cluster.seen if not h.errors]
    is_blank = not any(h.pods or h.pki.kubeconfigs or h.etcd or h.data or h.identity for h in cluster.seen)
    is_lost = is_blank and bool(cluster.wanted) and set(cluster.wanted) <= {host.name for host in answering}
    return bool(_begun(cluster)) or (is_lost and sources.is_fetched(cluster.settings))


def plan(cluster: Cluster) -> Plan:
    first = _begun(cluster) or cluster.host(cluster.control_plane[0] if cluster.control_plane else "")
    if RESTORING in first.markers or not _begun(cluster):
        reasons = list(_refusals(cluster, first))
        if reasons:
            return Plan(refusals=reasons)
        try:
            steps = [
                step for step in _steps(cluster.draft(), first.name) if step and step.key not in cluster.done
            ]
        except Refusal as refusal:
            return Plan(refusals=[str(refusal)])
        return Plan(steps, partial=True)
    return scale.plan(cluster)


def _begun(cluster: Cluster) -> Host | None:
    return next((h for h in cluster.seen if any(each.startswith(REBUILDING) for each in h.markers)), None)


def _refusals(cluster: Cluster, first: Host) -> Iterator[str]:
    file = cluster.settings.restore_from
    if not isinstance(file, Fetched):
        yield (
            "Blank hosts are restored from a fetched file. Set quorate_restore_from and "
            "quorate_backup_password."
        )
    elif not file.cluster or not first.seen or set(cluster.inventory.etcd) - set(cluster.control_plane):
        yield (
            "Blank hosts are restored only with stacked etcd, from a control-plane node's backup. Build "
            "etcd and one control-plane node with the backup's files.tar.gz, and run this again."
        )
    elif _begun(cluster) and f"{REBUILDING} {file.outline['sha256']}" not in first.markers:
        yield f"{first.name} is half restored from another backup. Give that one, or install the host anew."
    elif cluster.settings.restore_confirm != file.cluster:
        yield (
            f"This restores a control plane on {listing(cluster.wanted)}. Its old hosts must stay off. To "
            f"confirm, name it: quorate_restore_confirm={file.cluster}."
        )
    elif cluster.address(first.name) not in first.system.addresses:
        yield (
            f"{first.name} would advertise {cluster.address(first.name)}, which is none of its addresses. "
            "Set quorate_address."
        )


def _steps(cluster: Cluster, name: str) -> Iterator[Step | None]:
    """As far as the next point at which the host has more to tell."""
    file, host, timeout = cluster.settings.restore_from, cluster.host(name), cluster.settings.timeout
    if not isinstance(file, Fetched):
        raise AssertionError("The backup has not been opened.")
    source = sources.of_backup(cluster.settings, host, file.outline)
    if EQUIPPED not in host.markers:
        yield hosts.withdraw(cluster, source)
        yield from _equip(cluster, host, source, file)
    if BOOTSTRAPPED not in host.markers:
        own = host.identity.get("name", ""), host.identity.get("peer_urls", [])
        calls = [
            Call(name, ops.StartKubelet()),
            Call(name, ops.Bootstrap(source.path, source.id, *own, 0, timeout)),
        ]
        notice = f"etcd was restored from {source.label}. Later writes are lost."
        title, reason = f"Bootstrap etcd on {name}, from {source.label}", "it is the first member"
        yield Step("found", name, title, reason, [calls], notice=notice, may_stop=False)
    calls = [
        Call(name, ops.Resume(*service.gate(cluster))),
        *_balancer(cluster, host),
        *service.host_hook(cluster, name, service.JOIN, before=False),
        Call(name, ops.ReplaceNodes(cluster.node_name(name), timeout)),
    ]
    title = f"Start the control plane on {name}, and delete the Nodes of the lost one"
    yield Step(_SERVING, name, title, "the others can then join it", [calls], may_stop=False)
    workers = replace(cluster, inventory=replace(cluster.inventory, control_plane=()))
    yield hosts.restart_kubelets(workers, source)
    calls = [Call(name, ops.FinishRestore([])), Call(name, ops.FinishJoin(timeout, 0))]
    yield Step("rebuild_joins", name, f"Note that {name} serves", "the rest is as in scale.yml", [calls])


def _equip(cluster: Cluster, host: Host, source: Source, file: Fetched) -> Iterator[Step]:
    settings, name = cluster.settings, host.name
    release = VERSION.match(file.outline["kubernetes_version"])
    wanted = dict.fromkeys(("kubeadm", "kubelet", "kubectl"), release[0] if release else "")
    if cluster.offered is not None and f"kubernetes-{wanted['kubectl']}/kubectl" not in cluster.offered:
        del wanted["kubectl"]
    if lack := binaries.lacking(cluster, name, wanted):
        title = f"Install {binaries.describe(lack)} on {name}"
        yield Step(
            "install",
            f"{name}, first",
            title,
            "the backup is of that version",
            [binaries.install(cluster, name, lack)],
            is_quiet=True,
        )
    unpack = ops.ImportBackup("", f"{settings.backup_dir}/imported", settings.backup_password)
    own = cluster.node_name(name), [cluster.address(name)], cluster.waived_checks(name), settings.timeout
    calls = [
        Call(name, flows.UploadBackup(str(file), unpack)),
        Call(name, ops.EquipFromBackup(source.path, source.id, name, *own)),
        *(signing.calls(cluster, name, {}) if settings.sign_tasks else ()),
        Call(name, ops.SetMarkers(put=[EQUIPPED])),
    ]
    title = f"Give {name} the keys and manifests of {source.label}"
    yield Step("rebuild", name, title, "its certificates are issued anew", [calls], is_quiet=True)


def _balancer(cluster: Cluster, host: Host) -> list[Call]:
    """The copied lists name the lost hosts. Each host that joins is added."""
    own, timeout = cluster.address(host.name), cluster.settings.timeout
    peers = [peer for each in host.tools.address_managers for peer in each.peers or ()]
    calls = [
        Call(
            host.name,
            ops.FollowBalancer(
                int(port),
                {} if own in listed else {host.name: own},
                [],
                sorted({*listed, *peers} - {own}),
                timeout,
            ),
        )
        for port, listed in host.tools.backends.items()
    ]
    return [*calls, Call(host.name, ops.OfferAddress(timeout))] if host.tools.address_managers else []
