"""Rules for the work that cannot hurt, on all hosts at once."""

from ....module_utils._contract import configuration, operations as ops, releases
from ....module_utils._contract.configuration import V1BETA4
from ....module_utils._contract.markers import PREFLIGHT, UPGRADING
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan import flows
from ..._plan.flows import Call
from ..._plan.steps import Reach, Step, on_hosts, through_api
from ..._words import listing
from .. import binaries, etcd_runtime, snapshot
from . import addons, rejected, versions

# A preflight that an interrupted run has passed serves the next run for this long.
_FRESH_SECONDS = 600


def kubernetes_binaries(cluster: Cluster, name: str, version: Version) -> dict[str, str]:
    has_kubectl = bool(cluster.host(name).system.binaries.get("kubectl"))
    wanted = ["kubeadm", "kubelet", *["kubectl"] * has_kubectl]
    return binaries.lacking(cluster, name, dict.fromkeys(wanted, str(version)))


def fetch(cluster: Cluster) -> Step | None:
    sequences: dict[str, list[Call]] = {}
    what, timeout = [], 4 * cluster.settings.timeout
    left, addon_images = versions.remaining(cluster), list(addons.images(cluster).values())
    for target in left:
        for name in versions.kubelet_hosts(cluster):
            host, in_plane = cluster.host(name), name in cluster.control_plane
            lags = versions.kubelet_lags(cluster, name, target) or in_plane
            if not lags or f"kubernetes-{target}" in host.upgrade.targets:
                continue
            lack = kubernetes_binaries(cluster, name, target)
            images = Call(name, ops.PrepareKubernetes(str(target), addon_images, timeout))
            note = Call(name, ops.NoteTarget(f"kubernetes-{target}"))
            calls = [*(binaries.fetch(cluster, name, lack) if lack else ()), images if in_plane else note]
            sequences.setdefault(name, []).extend(calls)
            host.upgrade.targets[f"kubernetes-{target}"] = {}
            what.append(f"Kubernetes {target}")
    for step in versions.whole_etcd_path(cluster):
        for name, running in versions.of_members(cluster).items():
            host = cluster.host(name)
            is_ready = running >= step or f"etcd-{step}" in host.upgrade.targets
            if is_ready or not cluster.inventory.includes(name):
                continue
            if tag := versions.tag_of(cluster, step):
                calls = [Call(name, ops.PrepareEtcd(str(step), tag, timeout))]
            else:
                lack = binaries.lacking(cluster, name, etcd_runtime.of(cluster).for_upgrade(step))
                note = Call(name, ops.NoteTarget(f"etcd-{step}"))
                calls = [*(binaries.fetch(cluster, name, lack) if lack else ()), note]
            sequences.setdefault(name, []).extend(calls)
            host.upgrade.targets[f"etcd-{step}"] = {}
            what.append(f"etcd {step}")
    if not sequences:
        return None
    subject = listing(dict.fromkeys(what))
    title = f"Fetch {subject} on {listing(sorted(sequences))}"
    reason, work = "so that no download can fail halfway", list(sequences.values())
    return Step("fetch", subject, title, reason, work, reach=Reach.PREPARING, is_quiet=True)


def migrate_configuration(cluster: Cluster) -> Step | None:
    """Each `kubeadm upgrade apply` does this too, so only a cluster that was edited since needs it."""
    for target in versions.remaining(cluster)[:1]:
        rejects = any(row.rejects_v1beta3 for row in releases.kubernetes(target))
        if rejects and configuration.is_v1beta3(cluster.api.configuration):
            cluster.api.configuration["apiVersion"] = V1BETA4
            title, reason = "Migrate kubeadm-config to v1beta4", f"kubeadm {target} does not read v1beta3"
            return Step(
                "migrate_configuration", "", title, reason, through_api(cluster, ops.MigrateConfiguration())
            )
    return None


def preflight(cluster: Cluster) -> Step | None:
    """Before etcd changes. kubeadm runs it again with the first node, and from then on is past it."""
    target = versions.next_target(cluster)
    able = [n for n in cluster.serving() if n in cluster.control_plane and cluster.inventory.includes(n)]
    if not target or not able or ("preflight", str(target)) in cluster.done:
        return None
    proof, hosts = f"{PREFLIGHT} {target}", list(map(cluster.host, cluster.control_plane))
    begun = any(
        UPGRADING in h.markers or max(versions.of_control_plane(cluster, h.name)) >= target for h in hosts
    )
    if begun or any(host.markers.get(proof, _FRESH_SECONDS) < _FRESH_SECONDS for host in hosts):
        return None
    name = able[0]
    cluster.host(name).markers[proof] = 0
    waived = rejected.waived_checks(cluster, name, target)
    call = Call(name, ops.Preflight(str(target), waived, 4 * cluster.settings.timeout))
    title = f"Run the preflight of kubeadm {target}"
    return Step("preflight", str(target), title, "before anything changes", [[call]], is_quiet=True)


def first_snapshot(cluster: Cluster) -> Step | None:
    """One for the run: a later one would hold a half-upgraded cluster. A kubelet alone needs none."""
    taken = any(
        kind in ("snapshot", "upgrade_etcd", "upgrade_control_plane") for kind, _subject in cluster.done
    )
    return None if taken else snapshot.ensure(cluster, "upgrade")


def sharing_patches(cluster: Cluster) -> tuple[str, list[str]]:
    """A node with kubeadm patches, and those that have none. Where the patches differ, each keeps its own."""
    having = [name for name in cluster.control_plane if cluster.host(name).upgrade.patches]
    agree = all(
        cluster.host(name).upgrade.patches == cluster.host(having[0]).upgrade.patches for name in having
    )
    lacking = [
        name for name in cluster.control_plane if name not in having and cluster.inventory.includes(name)
    ]
    return (having[0], lacking) if having and agree and versions.remaining(cluster) else ("", [])


def share_patches(cluster: Cluster) -> Step | None:
    source, names = sharing_patches(cluster)
    bundles = [Call(source, ops.BundleFiles("", [cluster.settings.kubeadm_patches]))]
    for name in names:
        cluster.host(name).upgrade.patches = cluster.host(source).upgrade.patches
    work = dict.fromkeys(names, flows.HandOver(bundles, ops.Receive(())))
    title = f"Copy the kubeadm patches of {source} to {{}}"
    return on_hosts("share_patches", title, "they apply on every node", work, is_quiet=True)
