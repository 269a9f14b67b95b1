"""kube-proxy and CoreDNS follow kubeadm's choice of image, where they are kubeadm's."""

from collections.abc import Iterator

from ....module_utils._contract import operations as ops
from ....module_utils._contract.names import COREDNS, KUBE_PROXY
from ....module_utils._contract.observation import Addon
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan.flows import Call
from ..._plan.steps import Step
from . import versions

_SECTIONS = {KUBE_PROXY: "proxy", COREDNS: "dns"}


def images(cluster: Cluster) -> dict[str, str]:
    """What runs, of those that may follow."""
    if cluster.settings.keep_addons:
        return {}
    return {
        name: addon["image"]
        for name, addon in _seen(cluster).items()
        if not addon["foreign"]
        and not cluster.api.configuration.get(_SECTIONS[name], {}).get("disabled")
        and not (name == COREDNS and cluster.is_kubespray)
    }


def upgrade(cluster: Cluster) -> Step | None:
    """Once every API server is there, since kube-proxy may lead none, and before any node is drained."""
    target = versions.next_target(cluster)
    if not target or any(versions.control_plane_lags(cluster, n, target) for n in cluster.control_plane):
        return None
    for name, running in images(cluster).items():
        subject, wanted = f"{name} for {target}", _choice(cluster, name, target)
        if ("upgrade_addon", subject) in cluster.done or not _lags(running, wanted):
            continue
        for host in cluster.seen:
            if name in host.upgrade.addons:
                host.upgrade.addons[name]["image"] = wanted
        call = Call(cluster.serving()[0], ops.UpgradeAddon(name, wanted, cluster.settings.timeout))
        title = f"Upgrade {name} to {_tag(wanted)}"
        return Step(
            "upgrade_addon", subject, title, f"it runs {_tag(running)}; only its image changes", [[call]]
        )
    return None


def warnings(cluster: Cluster) -> Iterator[str]:
    for target in versions.remaining(cluster)[-1:] if not cluster.settings.keep_addons else ():
        for name, addon in _seen(cluster).items():
            wanted = _choice(cluster, name, target)
            if name not in images(cluster):
                yield f"{name} stays at {addon['image']}, since kubeadm does not manage it."
            elif not _is_comparable(addon["image"], wanted):
                yield f"{name} stays at {addon['image']}, which is no image of kubeadm's."


def _seen(cluster: Cluster) -> dict[str, Addon]:
    return next(filter(None, (host.upgrade.addons for host in cluster.seen)), {})


def _choice(cluster: Cluster, name: str, target: Version) -> str:
    return str(versions.foreseen(cluster, target)["addons"].get(name, ""))


def _is_comparable(running: str, wanted: str) -> bool:
    """Another repository may hold another build, and a digest is a pin."""
    same = running.rpartition(":")[0] == wanted.rpartition(":")[0]
    return same and bool(Version.of(_tag(running)) and Version.of(_tag(wanted)))


def _lags(running: str, wanted: str) -> bool:
    return _is_comparable(running, wanted) and Version.parse(_tag(running)) < Version.parse(_tag(wanted))


def _tag(image: str) -> str:
    return image.rpartition(":")[2]
