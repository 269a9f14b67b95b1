"""A rule of renew_certs.yml: a root CA that is near its end gets a new certificate for the same key."""

from collections.abc import Iterator, Sequence

from ...module_utils._contract import operations as ops, rotation
from ...module_utils._contract.markers import EXTENDING
from ...module_utils._contract.observation import Certificate, Host
from .._cluster.cluster import Cluster
from .._conditions.nodes import CA_WARNING_DAYS
from .._plan import flows
from .._plan.flows import Call
from .._plan.steps import Step
from .._words import listing
from . import batches, visits

_YEAR = CA_WARNING_DAYS * 86400
_NOTICE = (
    "Restart all pods, and replace the kubeconfigs outside the nodes, before the CA's old certificate "
    "expires."
)


def extend(cluster: Cluster) -> Step | list[Step] | None:
    """The first host has it signed. The others get the very same certificate."""
    hosts = map(cluster.host, dict.fromkeys((*visits.order(cluster), *cluster.inventory.workers)))
    left = [host for host in hosts if _due(cluster, host) or EXTENDING in host.markers]
    for host in (host for host in left if host.name in cluster.wanted):
        return visits.guarded(cluster, host.name, rotation.AUTHORITIES, _step(cluster, [host.name]))
    return [_step(cluster, names) for names in batches.of(cluster, [host.name for host in left])]


def warnings(cluster: Cluster) -> Iterator[str]:
    for host in cluster.seen:
        for each in (each for each in _ending(host) if each not in _due(cluster, host)):
            yield (
                f"{each.path} expires within a year, and only its issuer, or a host with its key, can "
                "extend it."
            )


def _ending(host: Host) -> list[Certificate]:
    return [each for each in host.pki.certificates if each.is_ca and 0 < each.expires_in < _YEAR]


def _due(cluster: Cluster, host: Host) -> list[Certificate]:
    """Not while it is being rotated."""
    ending = [] if rotation.under_way(host.markers) else _ending(host)
    return [each for each in ending if each.is_self_signed and _copies(cluster, each, with_key=True)]


def _copies(cluster: Cluster, ca: Certificate, *, with_key: bool = False) -> list[tuple[str, Certificate]]:
    return [
        (host.name, each)
        for host in cluster.seen
        for each in host.pki.certificates
        if each.is_ca and each.authority == ca.authority and (each.has_key or not with_key)
    ]


def _step(cluster: Cluster, names: list[str]) -> Step:
    sequences, paths = [], dict[str, None]()
    for host in map(cluster.host, names):
        known, signing = [], dict[str, list[str]]()
        # After a run that was cut short here, which of them has changed is no longer known.
        again = [each for each in host.pki.certificates if each.is_ca and EXTENDING in host.markers]
        due = _due(cluster, host)
        for ca in (*due, *(each for each in again if each not in due)):
            latest = max(
                (each for _name, each in _copies(cluster, ca)), key=lambda e: e.expires_in, default=ca
            )
            if ca in due and latest.expires_in < _YEAR:
                signer, own = _copies(cluster, ca, with_key=True)[0]
                signing.setdefault(signer, []).append(own.path)
            else:
                known.append(latest.pem)
            paths[ca.path] = None
        for ca in due:
            ca.expires_in = 10 * _YEAR
        host.markers.pop(EXTENDING, None)
        change = ops.ExtendCa(known, *visits.terms(cluster, host.name))
        signers = [Call(signer, ops.SignCa(own)) for signer, own in signing.items()]
        sequences.append([Call(host.name, flows.Renew(signers, change) if signers else change)])
    title = f"Extend {listing(paths)} on {listing(names)}, and restart what reads it"
    return Step("extend_ca", listing(names), title, "it expires within a year", sequences, diff=list(paths))


def afterword(steps: Sequence[Step]) -> str:
    return _NOTICE if any(step.kind == "extend_ca" for step in steps) else ""
