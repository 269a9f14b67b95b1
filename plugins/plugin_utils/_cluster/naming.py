"""The addresses and names by which the cluster knows a host, or will."""

from ...module_utils._contract import flags as _flags
from ...module_utils._contract.addresses import host_of, is_loopback
from ...module_utils._contract.markers import JOINING
from ...module_utils._contract.names import APISERVER
from .hosts import Hosts


class Naming(Hosts):
    def address(self, name: str) -> str:
        """The address that the host advertises, or would."""
        host, listed = self.host(name), self.listed(name)
        apiserver = host.pods.get(APISERVER)
        if host.etcd and host.etcd.peer_urls and not is_loopback(host_of(host.etcd.peer_urls[0])):
            return host_of(host.etcd.peer_urls[0])
        if apiserver and not (apiserver.parked and JOINING in host.markers):
            return _flags.last(apiserver.flags, "advertise-address", host.system.default_address)
        given = listed.address
        if listed.ip6 and ":" not in given and self._is_ipv6:
            given = listed.ip6
        return (given or host.system.default_address or listed.ssh_address or name).lower()

    def access_address(self, name: str) -> str:
        """Where Kubespray has others reach the host, if the inventory says so."""
        listed = self.listed(name)
        given = listed.access_ip6 if self._is_ipv6 else listed.access_ip
        return given.lower() if given and self.is_kubespray else ""

    def node_name(self, name: str) -> str:
        host = self.host(name)
        if host.pki.node_name:
            return host.pki.node_name
        default = host.system.hostname or name
        if default != name and name in self.control_plane and self._names_nodes_by_inventory:
            default = name
        return (self.listed(name).node_name or default).lower()

    def member_name(self, name: str) -> str:
        host = self.host(name)
        if host.etcd:
            return host.etcd.settings.get("name", "default")
        return self.listed(name).member_name or (self.node_name(name) if self.stacked else name)

    def names(self, name: str) -> set[str]:
        """All by which a URL or a certificate may name the host."""
        return {name.lower(), self.node_name(name), self.address(name), self.access_address(name)} - {""}

    @property
    def _is_ipv6(self) -> bool:
        return bool(self.etcd.voters) and all(":" in voter.address for voter in self.etcd.voters)

    @property
    def _names_nodes_by_inventory(self) -> bool:
        """Kubespray's default, whatever the host is called. Its next run would lock any other Node out."""
        return self.is_kubespray and all(
            host.pki.node_name in ("", (self.listed(host.name).node_name or host.name).lower())
            for host in self.observed.hosts.values()
            if host.name in self.inventory.core
        )
