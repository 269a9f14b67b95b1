"""The flags that a joining node's kubelet takes from those of its peers."""

from ....module_utils._contract.addresses import substitute
from ..._cluster.cluster import Cluster

# These say which node it is or where its own files are, or kubeadm sets them as its version needs.
_OWN = (
    "bootstrap-kubeconfig",
    "cert-dir",
    "config",
    "container-runtime-endpoint",
    "hostname-override",
    "kubeconfig",
    "pod-infra-container-image",
    "provider-id",
    "register-with-taints",
    "tls-cert-file",
    "tls-private-key-file",
)
# Labels that say where a machine is.
_PLACES = ("topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/", "kubernetes.io/hostname")


def for_joining(cluster: Cluster, name: str, source: str) -> dict[str, str]:
    """Those on which all serving nodes agree, apart from their addresses. Kubespray's unit has its own."""
    if cluster.host(source).tools.kubespray_kubelet:
        return {}

    def as_for_this_one(peer: str) -> dict[str, str]:
        flags = {flag: ",".join(values) for flag, values in cluster.host(peer).kubelet.flags.items()}
        labels = [each for each in flags.pop("node-labels", "").split(",") if not each.startswith(_PLACES)]
        flags |= {"node-labels": ",".join(labels)} if any(labels) else {}
        return dict(substitute(flags, {cluster.address(peer): cluster.address(name)}))

    peers = [as_for_this_one(each) for each in cluster.serving() if cluster.host(each).kubelet.flags]
    return {
        flag: value
        for flag, value in as_for_this_one(source).items()
        if flag not in _OWN and all(each.get(flag) == value for each in peers)
    }
