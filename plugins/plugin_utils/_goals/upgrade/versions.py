"""Which versions run, and which are wanted."""

from typing import Any

from ....module_utils._contract import configuration, releases
from ....module_utils._contract.markers import UPGRADING
from ....module_utils._contract.names import CONTROL_PLANE
from ....module_utils._contract.observation import Foresight
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from .. import etcd_runtime

# kubeadm's manifests probe /livez and /readyz. A later kubeadm may ask for more, and then says so.
_LEAST_ETCD = Version(3, 5, 11)


def of_control_plane(cluster: Cluster, name: str) -> list[Version]:
    pods = cluster.host(name).pods
    return [Version.parse(pods[component].version) for component in CONTROL_PLANE if component in pods]


def of_kubelet(cluster: Cluster, name: str) -> Version | None:
    node = cluster.node_of(name)
    return Version.of(node.version) if node else None


def of_member(cluster: Cluster, name: str) -> Version | None:
    """What it reports or, if it is down, what it is set to run."""
    host, member = cluster.host(name), cluster.member_of(name)
    configured = host.pods["etcd"].version if "etcd" in host.pods else host.system.binaries.get("etcd")
    return Version.of((member and member.version) or configured)


def of_members(cluster: Cluster) -> dict[str, Version]:
    return {name: found for name in cluster.etcd_hosts if (found := of_member(cluster, name))}


def recorded(cluster: Cluster) -> Version | None:
    return Version.of(cluster.api.configuration.get("kubernetesVersion"))


def control_plane_lags(cluster: Cluster, name: str, target: Version) -> bool:
    running = of_control_plane(cluster, name)
    return min(running) < target or (UPGRADING in cluster.host(name).markers and max(running) <= target)


def kubelet_lags(cluster: Cluster, name: str, target: Version) -> bool:
    """Our cordon stays on a node until its new kubelet has passed the gate."""
    node, running = cluster.node_of(name), of_kubelet(cluster, name)
    return bool(node and running and (running < target or (running == target and node.our_cordon)))


def kubelet_stops_pods(cluster: Cluster, name: str, target: Version) -> bool:
    """A kubelet of another minor version takes the static pods for new ones, and kills the old at once."""
    running = of_kubelet(cluster, name)
    return name in cluster.control_plane and bool(running and running.minor != target.minor)


def kubelet_hosts(cluster: Cluster) -> list[str]:
    return [
        name
        for name in (*cluster.control_plane, *cluster.inventory.workers)
        if cluster.inventory.includes(name)
    ]


def remaining(cluster: Cluster) -> list[Version]:
    """The Kubernetes versions asked for that are not yet behind us, in order."""
    planes = [name for name in cluster.control_plane if cluster.inventory.includes(name)]
    hosts = kubelet_hosts(cluster)
    return [
        target
        for target in cluster.settings.kube_version
        if any(control_plane_lags(cluster, name, target) for name in planes)
        or (planes and (recorded(cluster) or target) < target)
        or any(kubelet_lags(cluster, name, target) for name in hosts)
    ]


def next_target(cluster: Cluster) -> Version | None:
    return next(iter(remaining(cluster)), None)


def pinned_tag(cluster: Cluster) -> str:
    return str(configuration.section(cluster.api.configuration, "etcd").get("imageTag") or "")


def basis(cluster: Cluster) -> dict[str, Any]:
    """What kubeadm's choice of images depends on. Each kubeadm writes out other empty fields."""
    config = cluster.api.configuration
    return {key: config[key] for key in ("imageRepository", "dns") if config.get(key)}


def foreseen(cluster: Cluster, target: Version | None) -> Foresight:
    """What its binaries have said. Empty until they have been asked."""
    known = [each for host in cluster.seen if (each := host.upgrade.foresight.get(str(target)))]
    fitting = (each for each in known if each["basis"] == basis(cluster))
    return max(fitting, key=lambda each: len(each["rejections"]), default=Foresight())


def default_tag(cluster: Cluster, target: Version | None) -> str:
    """etcd's image for this Kubernetes by kubeadm's choice. Empty if that kubeadm was never asked."""
    known = (host.upgrade.targets.get(f"kubernetes-{target}", {}).get("etcd_tag") for host in cluster.seen)
    return str(foreseen(cluster, target).get("etcd_tag") or next(filter(None, known), ""))


def follows_kubeadm(cluster: Cluster) -> bool:
    """Whether kubeadm chooses etcd's version: it does unless the user has, now or by a pin of their own."""
    settings, pin = cluster.settings, pinned_tag(cluster)
    chosen = settings.etcd_version or settings.keep_etcd or (pin and pin != cluster.api.our_etcd_pin)
    return cluster.stacked and bool(settings.kube_version) and not chosen


def least_etcd(cluster: Cluster, target: Version) -> Version:
    said = [host.upgrade.targets.get(f"kubernetes-{target}", {}).get("etcd_minimum") for host in cluster.seen]
    return max([_LEAST_ETCD, *(Version.parse(each) for each in said if each)])


def etcd_path(cluster: Cluster, target: Version | None) -> list[Version]:
    """The versions that etcd goes through before Kubernetes goes to `target`."""
    last = _wishes(cluster, target)[-1:]
    return [each for each in whole_etcd_path(cluster) if last and each[:2] <= last[0][:2]]


def whole_etcd_path(cluster: Cluster) -> list[Version]:
    """With the hops that upstream requires. Of kubeadm's choices, only each minor's latest is visited."""
    running = of_members(cluster).values()
    targets: list[Version | None] = [*remaining(cluster)]
    path = {each for target in targets or [None] for each in _wishes(cluster, target)}
    if not path or not running:
        return sorted(path)
    for minor, row in releases.ETCD.items():
        reached = max([min(running), *(each for each in path if each.minor < minor)])
        if row.hop and min(running).minor < minor <= max(path).minor and reached < row.after:
            path.add(Version(*row.hop))
    latest = {each[:2]: each for each in sorted(path)}
    return sorted(each for each in path if each in cluster.settings.etcd_version or each == latest[each[:2]])


def _wishes(cluster: Cluster, target: Version | None) -> list[Version]:
    running = of_members(cluster).values()
    if cluster.settings.etcd_version:
        return list(cluster.settings.etcd_version)
    if not running or cluster.settings.keep_etcd or not cluster.stacked or not target:
        return []
    tag = default_tag(cluster, target) if follows_kubeadm(cluster) else pinned_tag(cluster)
    # Like kubeadm, we leave alone an etcd that is newer than its choice.
    return [max(Version.parse(tag), *running)] if tag else []


def tag_of(cluster: Cluster, version: Version) -> str:
    """Images differ in their tags, so follow what is known, or else what runs. Empty without images."""
    running = next(filter(None, map(etcd_runtime.of(cluster).tag, cluster.etcd_hosts)), "")
    if not running:
        return ""
    known = [pinned_tag(cluster), *(default_tag(cluster, target) for target in cluster.settings.kube_version)]
    for tag in known:
        if tag and Version.parse(tag) == version:
            return tag
    return f"{'v' * running.startswith('v')}{version}{'-0' * ('-' in running)}"
