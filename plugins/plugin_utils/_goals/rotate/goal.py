"""The goal of rotate.yml: the named keys and CAs are new, and nothing trusts the old ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....module_utils._contract import operations as ops, rotation
from ....module_utils._contract.observation import Answers
from ....module_utils._contract.rotation import (
    CLUSTER_CA,
    ENCRYPTION_KEY,
    ETCD_CA,
    FRONT_PROXY_CA,
    SERVICE_ACCOUNT_KEY,
)
from ..._cluster.cluster import Cluster
from ..._input.inventory import Inventory
from ..._input.settings import Settings
from ..._plan.steps import Plan, unroll
from ..._words import listing
from .. import batches, rolling, unfinished
from ..preflight import health_errors
from . import phases, progress

_OUTSIDE = {
    CLUSTER_CA: "Replace every kubeconfig outside the nodes, and ~/.kube/config on them: admin.conf is new.",
    SERVICE_ACCOUNT_KEY: "Replace tokens from `kubectl create token`, and copies of the cluster's JWKS.",
    ETCD_CA: "Give etcd's other clients, such as Prometheus, the new CA and certificates of it.",
    FRONT_PROXY_CA: "Restart aggregated API servers that read their front proxy's CA only once.",
}
_MOST_NAMED = 50


def workers_to_observe(inventory: Inventory, settings: Settings) -> Sequence[str]:
    return inventory.workers if CLUSTER_CA in settings.rotate else ()


def questions(settings: Settings) -> ops.Questions:
    return {"rotate": settings.rotate}


def plan(cluster: Cluster) -> Plan:
    if not cluster.settings.rotate:
        return Plan(
            refusals=[f"Nothing was asked for. Set quorate_rotate to any of {listing(rotation.KINDS)}."]
        )
    workers = workers_to_observe(cluster.inventory, cluster.settings)
    first = unfinished.first_things(cluster) or unfinished.python_packages(cluster, workers)
    if first:
        return first
    reasons = [*rolling.membership_is_settled(cluster), *health_errors(cluster)]
    reasons += batches.unseen(cluster, workers, "remove it with scale.yml")
    reasons = reasons or list(dict.fromkeys(_refusals(cluster)))
    if reasons:
        return Plan(refusals=reasons)
    result = unroll(cluster, phases.RULES)
    stops = progress.unconfirmed(cluster) or set(phases.unbegun(cluster)) - {ENCRYPTION_KEY}
    pause = "\n".join(_to_do(cluster)) if stops and not result.refusals else ""
    return replace(result, pause=pause, warnings=list(rolling.advice(cluster, result.steps)))


def _refusals(cluster: Cluster) -> Iterator[str]:
    for kind in phases.unbegun(cluster):
        hosts = progress.hosts_with(cluster, kind)
        for host in (host for host in hosts if host.answers.rotatable[kind].problem):
            yield (
                f"{host.name}: {host.answers.rotatable[kind].problem}, so the {kind} is not rotated. Leave "
                "it out."
            )
        if not any(host.answers.rotatable[kind].has_key for host in hosts):
            yield f"No host has the key of the {kind}, so only its owner can rotate it. Leave it out."
        if kind == ENCRYPTION_KEY and cluster.is_kubespray:
            yield (
                "Kubespray's next run would write its own EncryptionConfiguration, which could not read "
                "what a new key has written, so the encryption_key is not rotated. Leave it out."
            )
        if kind == ETCD_CA and cluster.events:
            yield "The etcd for events has the same clients, so the etcd_ca is not rotated. Leave it out."
    known = {cluster.node_name(host.name) for host in progress.hosts_with(cluster, CLUSTER_CA)}
    if CLUSTER_CA in cluster.settings.rotate and (unknown := sorted(set(cluster.api.nodes) - known)):
        yield (
            f"{listing(unknown)} would be locked out by a new cluster_ca. List every Node's host in "
            "kube_node."
        )


def _to_do(cluster: Cluster) -> Iterator[str]:
    waiting = progress.unconfirmed(cluster)
    kinds = [each.kind for each in waiting]
    yield "The nodes use the new keys, and the old ones still work. Before those are dropped:"
    # The moment at which the last host began to use them.
    since = min(
        (h.markers.get(each.marker, math.inf) for each in waiting for h in cluster.seen), default=math.inf
    )
    told = next((host.answers for host in cluster.seen if host.serves), Answers())
    if stale := sorted(name for name, age in told.token_holders.items() if age > since):
        yield f"  - Restart the pods of {listing(stale, _MOST_NAMED)}."
    if told.token_secrets:
        yield (
            "  - Give the users of these Secrets a token from a new one: "
            f"{listing(told.token_secrets, _MOST_NAMED)}. Those that are left get a new token at the end."
        )
    yield from (f"  - {_OUTSIDE[kind]}" for kind in kinds)
    tokens = ",".join(map(progress.token, waiting))
    yield f"Then run this again, with quorate_rotate_confirm={tokens}"
