"""Whether a joining node has all that it needs, found out before etcd changes (invariant 14)."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from .._contract.addresses import host_of, is_loopback
from .._contract.errors import Refused, TimedOut
from .._contract.yaml import load_yaml
from .._kube import kubeadm
from .._kube.client import Kube
from .._kube.kubeconfig import Kubeconfig
from .._system import interfaces, listening, process
from .._system.wait import Deadline, wait_out

# We look at etcd and its data ourselves, and know more of them than kubeadm does.
_OUR_OWN_CHECKS = ("ExternalEtcdVersion", "ExternalEtcdClientCertificates")
# A load balancer may need this long to stop sending connections to a dead server.
_ENDPOINT_SECONDS = 15


def by_kubeadm(
    documents: Sequence[Any], images: Sequence[str], ignored: Sequence[str], timeout: float
) -> list[str]:
    """Pull the images, and fail on what would stop `kubeadm join`. Returns the other findings."""
    data_dir = (documents[1].get("etcd") or {}).get("local", {}).get("dataDir", "/var/lib/etcd")
    expected = [*_OUR_OWN_CHECKS, f"DirAvailable-{data_dir.replace('/', '-')}"]
    # One that a package or Kubespray has started is restarted with its new configuration.
    expected += ["Port-10250"] if process.find("kubelet") else []
    warnings = kubeadm.pull_images(documents, images, timeout, ignored=[*expected, *ignored])
    quiet = {check.lower() for check in (*expected, *ignored, "ImagePull", "Swap", "Service-Kubelet")}
    return [kubeadm.in_words({check: text}) for check, text in warnings.items() if check.lower() not in quiet]


def require(findings: Mapping[str, Iterator[str]], ignored: Sequence[str]) -> None:
    """Each check is named as kubeadm names its own, and runs only if it is not waived."""
    waived = {check.lower() for check in ignored}
    found = {check: " ".join(each) for check, each in findings.items() if not waived & {"all", check.lower()}}
    failed = {check: text for check, text in found.items() if text}
    if failed:
        raise Refused(f"This host cannot join yet: {kubeadm.in_words(failed)} Repair that, {kubeadm.WAIVER}.")


def swap(documents: Sequence[Any], flags: Mapping[str, str], own_configuration: str) -> Iterator[str]:
    """kubeadm only warns of it, and the kubelet then does not start."""
    table = Path("/proc/swaps")
    devices = [line.split()[0] for line in table.read_text().splitlines()[1:]] if table.exists() else []
    if devices:
        text = own_configuration or kubeadm.dry_run(documents, "kubelet-start")["config"]
        configured = load_yaml(text, "the kubelet's configuration").get("failSwapOn")
        if flags.get("fail-swap-on", str(configured)).lower() != "false":
            yield (
                f"Swap is on ({', '.join(devices)}), and the cluster's kubelets do not start with it. "
                "Run `swapoff -a`, and take it out of /etc/fstab."
            )


def paths(needed: Mapping[str, str]) -> Iterator[str]:
    """`needed` says who uses each path."""
    for path, user in needed.items():
        if not os.path.exists(path):
            yield f"{user} needs {path}, which is missing here and cannot be copied."


def endpoints(own: Path) -> Iterator[str]:
    """The servers that the new kubeconfigs name, but for this host's own, which does not run yet."""
    for server in sorted({config.server for config in Kubeconfig.present()}):
        addresses = interfaces.resolve(host_of(server))
        if not addresses:
            yield f"This host cannot resolve {host_of(server)}. Add it to its /etc/hosts, or to DNS."
        elif not any(is_loopback(each) or listening.is_own(each) for each in addresses):
            yield from _unanswered(Kube(server, Kubeconfig(own).tls(), timeout=3))


def _unanswered(kube: Kube) -> Iterator[str]:
    def problem() -> str:
        """Its certificate has proved which cluster it is. It need not admit this host to everything yet."""
        return re.sub(r"(?s).*answered 40[13].*", "", kube.problem())

    try:
        wait_out(f"the API to answer this host at {kube.https.url}", problem, Deadline(_ENDPOINT_SECONDS), 1)
    except TimedOut as error:
        yield str(error)
