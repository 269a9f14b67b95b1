"""What the kubelet of any joining node gets, in the control plane or not."""

from __future__ import annotations

from typing import Mapping, Sequence

from .._kube import kubeconfig
from .._kubelet import kubelet_settings
from .._system import interfaces
from .._system.files import move_aside, timestamp, write_atomically


def kubelet_flags(of_peers: Mapping[str, str], node_ips: Sequence[str]) -> dict[str, str]:
    chosen = list(node_ips) != [interfaces.default_address()] or "node-ip" in of_peers
    return {**of_peers, **({"node-ip": ",".join(node_ips)} if chosen else {})}


def let_kubelet_rotate_its_certificate() -> None:
    """Move the certificate from kubelet.conf to where the kubelet renews it, as a joined node has it."""
    config = kubeconfig.Kubeconfig(kubeconfig.KUBELET)
    first = kubelet_settings.DIRECTORY / "pki" / f"kubelet-client-{timestamp()}.pem"
    current = first.with_name("kubelet-client-current.pem")
    write_atomically(first, config.pem("client-certificate") + config.pem("client-key"))
    move_aside(current) if not current.is_symlink() else current.unlink()
    current.symlink_to(first)
    config.user.clear()
    config.user.update({"client-certificate": str(current), "client-key": str(current)})
    config.save()
