"""The way out where a refusal names a playbook that refuses too.

The others send their user to scale.yml or remediate.yml, so a circle of advice is cut in these two.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..._cluster.cluster import Cluster
from ..._plan.steps import Plan
from .. import defrag, move_endpoint, renewal


def _moving(cluster: Cluster) -> Plan:
    """As if to an endpoint that works, and with workers that answer."""
    settings = replace(cluster.settings, endpoint="endpoint.invalid:6443")
    inventory = replace(cluster.inventory, workers=())
    return move_endpoint.plan(replace(cluster, settings=settings, inventory=inventory))


_BY_HAND: dict[str, tuple[Callable[[Cluster], Plan], str]] = {
    "defrag.yml": (
        defrag.plan,
        "run `etcdctl compact` with the present revision, `etcdctl defrag` on one live member after the "
        "other, and `etcdctl alarm disarm`",
    ),
    "renew_certs.yml": (
        renewal.plan,
        "renew them, kubeadm's with `kubeadm certs renew all`, and restart what reads them",
    ),
    "move_endpoint.yml": (
        _moving,
        "put an address that leads to the API servers that stay into their certificates, into "
        "controlPlaneEndpoint in kubeadm-config, and into each kubelet.conf",
    ),
}


def checked(cluster: Cluster, plan: Plan) -> Plan:
    if not plan.refusals:
        return plan
    refusals: Sequence[str] = plan.refusals
    for playbook, (planner, how) in _BY_HAND.items():
        if any(playbook in each for each in refusals) and planner(cluster).refusals:
            instead = f"That playbook cannot work on the cluster as it is now, so do it by hand: {how}."
            refusals = [f"{each} {instead}" if playbook in each else each for each in refusals]
    return replace(plan, refusals=refusals)
