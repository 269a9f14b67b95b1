"""The goal of renew_certs.yml: no certificate expires soon, and every process has read its newest one."""

import copy
import posixpath
from collections.abc import Collection
from dataclasses import replace

from ...module_utils._contract import configuration, flags as _flags, operations as ops
from ...module_utils._contract.markers import RENEWING_KUBELET
from ...module_utils._contract.names import APISERVER, COMPONENTS, READERS, translate
from ...module_utils._contract.observation import Certificate, Host
from .._cluster.cluster import Cluster
from .._conditions.model import Condition
from .._plan import flows
from .._plan.flows import Call
from .._plan.steps import Plan, Refusal, Step, unroll
from .._words import listing
from . import extension, other_pods, rolling, signing, unfinished
from .preflight import health_errors, not_one_cluster

# The API server is known to reread its serving certificate and etcd's client certificate, but not these.
_READ_ONCE = ("kubelet-client-certificate", "proxy-client-cert-file")


def plan(cluster: Cluster, dead: Collection[str] = ()) -> Plan:
    """Hosts and members in `dead` are to be removed, and may still be part of the cluster."""
    # Nothing else can be finished while certificates are expired, so renewing comes first.
    rescue = any(
        each.expires_in <= 0 for name in cluster.wanted for each in cluster.host(name).pki.certificates
    )
    cluster = unfinished.as_it_runs(cluster) if rescue or cluster.done else cluster
    first = None if rescue else unfinished.first_things(cluster)
    if first:
        return first
    repaired = rolling.repaired_by_restart(cluster, _stale(cluster))
    # The endpoint may lack a name, or be the address of a kube-vip whose certificate has expired.
    may_return = cluster.settings.apiserver_names or any(other_pods.stale(cluster, cluster.wanted))

    def tolerates(finding: Condition) -> bool:
        if finding.type == "CertificatesValid":
            return finding.reason == "Expired"
        return rescue or bool(finding.reason == "EndpointUnreachable" and may_return) or repaired(finding)

    reasons = [*not_one_cluster(cluster), *rolling.membership_is_settled(cluster, but=dead)]
    reasons += health_errors(cluster, dead, tolerates)
    if reasons:
        return Plan(refusals=reasons)
    result = unroll(
        cluster, [_renew] if rescue else [_renew, _restart, extension.extend, _restart_others, _record_names]
    )
    workers = map(cluster.host, cluster.inventory.workers)
    unread = [host.name for host in workers if not host.seen or host.system.missing_packages]
    warnings = [f"The kubelet's certificate on {listing(unread)} could not be read."] if unread else []
    partial = bool(result.steps) and (rescue or not cluster.observed.api)
    warnings += [*dict.fromkeys(extension.warnings(cluster)), *rolling.advice(cluster, result.steps)]
    return replace(result, partial=partial, warnings=warnings, afterword=extension.afterword(result.steps))


def _renew(cluster: Cluster) -> Step | None:
    """On all hosts at once: keys and CAs stay, so old and new certificates work side by side."""
    sequences, names, diff = [], [], []
    for name in sorted({*cluster.wanted, *cluster.inventory.workers}):
        host = cluster.host(name)
        due = [each for each in host.pki.certificates if _is_due(cluster, host, each)]
        if not due and RENEWING_KUBELET not in host.markers:
            continue
        requests: dict[str, list[ops.Request]] = {}
        external: dict[str, list[str]] = {}
        for each in due:
            signer, ca = _signer(cluster, host, each)
            added = _missing_names(cluster, host, each)
            if signer:
                requests.setdefault(signer, []).append(
                    {"path": each.path, "pem": each.pem, "ca": ca, "names": added}
                )
            else:
                external[each.path] = added
            diff.append(f"{name}: {each.path}" + (f", adding {listing(added)}" if added else ""))
            each.names, each.age, each.expires_in = [*each.names, *added], -1, 365 * 86400
        host.markers.pop(RENEWING_KUBELET, None)
        signers = [Call(signer, ops.SignCertificates(asked)) for signer, asked in requests.items()]
        own = [Call(name, flows.Renew(signers, ops.PlaceCertificates({}, cluster.settings.timeout)))]
        sequences.append(
            [
                *(own if signers or not external else ()),
                *(signing.calls(cluster, name, external) if external else ()),
            ]
        )
        names.append(name)
    if not sequences:
        return None
    title = f"Renew {len(diff)} certificates on {listing(names)}, and check what is served"
    return Step("renew", "", title, "they expire soon, or lack a name", sequences, diff=diff)


def _is_due(cluster: Cluster, host: Host, certificate: Certificate) -> bool:
    if certificate.is_ca or ("renew", "") in cluster.done:
        return False
    within = cluster.settings.renew_within
    if posixpath.basename(certificate.path) == "kubelet.conf":
        # The kubelet renews its own, but cannot once it has expired.
        within = min(within, 30 * 86400)
    return certificate.expires_in <= within or bool(_missing_names(cluster, host, certificate))


def _missing_names(cluster: Cluster, host: Host, certificate: Certificate) -> list[str]:
    if certificate.path != _file_of(host, "tls-cert-file"):
        return []
    return [
        name for name in cluster.settings.apiserver_names if name not in map(str.lower, certificate.names)
    ]


def _signer(cluster: Cluster, host: Host, certificate: Certificate) -> tuple[str, str]:
    """The host with the CA's key, and the CA's file there. Nothing for an external CA."""
    for other in (host, *cluster.seen):
        for ca in other.pki.certificates:
            if ca.has_key and ca.authority == certificate.authority:
                return other.name, ca.path
    if cluster.settings.sign_tasks:
        return "", ""
    raise Refusal(
        f"{host.name}: no host has the key of the CA that issued {certificate.path}. {signing.WAY_OUT}"
    )


def _stale(cluster: Cluster) -> list[tuple[str, str]]:
    """Processes older than a certificate that they do not reread, and those down after a renewal."""
    found = []
    for component in COMPONENTS:
        for name in rolling.hosts_of(cluster, component):
            host = cluster.host(name)
            process = host.etcd if component == "etcd" and not cluster.stacked else host.pods.get(component)
            if not process or ("reload", f"{component} on {name}") in cluster.done:
                continue
            newer = [each for each in host.pki.certificates if process.age is None or each.age < process.age]
            if rolling.is_up(cluster, name, component):
                needed = any(_reads_once(host, component, each.path) for each in newer)
            else:
                needed = ("renew", "") in cluster.done or any(
                    each.age < 86400 for each in host.pki.certificates
                )
            found += [(name, component)] if needed else []
    return sorted(found, key=lambda each: rolling.is_up(cluster, *each))


def _reads_once(host: Host, component: str, path: str) -> bool:
    if component == APISERVER:
        return path in (_file_of(host, flag) for flag in _READ_ONCE)
    return READERS.get(posixpath.basename(path)) == component


def _restart(cluster: Cluster) -> Step | None:
    for name, component in _stale(cluster)[:1]:
        title = f"Restart {component} on {name}"
        reason = "it has not read its new certificate"
        return rolling.restart(cluster, name, component, kind="reload", title=title, reason=reason)
    return None


def _restart_others(cluster: Cluster) -> Step | None:
    return other_pods.restart(cluster, cluster.wanted)


def _record_names(cluster: Cluster) -> Step | None:
    config = cluster.api.configuration
    recorded = configuration.section(config, APISERVER).get("certSANs") or []
    added = [name for name in cluster.settings.apiserver_names if name not in recorded]
    if not added or not cluster.observed.api:
        return None
    edits: dict[str, configuration.Edit] = {APISERVER: {"fields": {"certSANs": [*recorded, *added]}}}
    configuration.apply(config, copy.deepcopy(edits))
    call = Call(cluster.serving()[0], ops.EditKubeadmConfig(edits))
    return Step(
        "record", "", f"Record {listing(added)} in kubeadm-config", "for nodes that join later", [[call]]
    )


def _file_of(host: Host, flag: str) -> str:
    pod = host.pods.get(APISERVER)
    inside = _flags.last(pod.flags, flag) if pod else ""
    return (pod and translate(pod.mounts, inside, "mountPath", "hostPath")) or inside
