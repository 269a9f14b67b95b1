"""The addresses and names by which the cluster knows a host, or will."""

from ...module_utils._contract import flags as _flags
from ...module_utils._contract.addresses import host_of, is_address, is_loopback, is_within
from ...module_utils._contract.markers import JOINING
from ...module_utils._contract.names import APISERVER
from .hosts import Hosts


class Naming(Hosts):
    def address(self, name: str) -> str:
        """The address that the host advertises, or would."""
        host, listed = self.host(name), self.listed(name)
        apiserver = host.pods.get(APISERVER)
        peer = host_of(host.etcd.peer_urls[0]) if host.etcd and host.etcd.peer_urls else ""
        if is_address(peer) and not is_loopback(peer):
            advertised = (
                _flags.last(apiserver.flags, "advertise-address") if apiserver and self.stacked else ""
            )
            is_own = advertised in host.system.addresses and advertised not in self.api.endpoint_addresses
            # A stacked member may have a network of its own.
            return advertised if is_own else peer
        if apiserver and not (apiserver.parked and JOINING in host.markers):
            return _flags.last(apiserver.flags, "advertise-address", host.system.default_address)
        given = listed.address
        if listed.ip6 and ":" not in given and self._is_ipv6:
            given = listed.ip6
        return (given or host.system.default_address or listed.ssh_address or name).lower()

    def peer_host(self, name: str) -> str:
        """The address or the name at which the members reach the host's member, or would."""
        members = [host for host in (self.host(name), *self.seen) if host.etcd and host.etcd.peer_urls]
        for host in members[:1]:
            theirs = host_of(host.etcd.peer_urls[0]) if host.etcd else ""
            found = theirs if host.name == name else self.counterpart(host.name, theirs, name)
            if found and not is_loopback(found):
                return found
        return self.address(name)

    def counterpart(self, other: str, theirs: str, name: str) -> str:
        """What stands for the host where the settings of `other` have `theirs`. Empty if that is unknown."""
        source, host, address = self.host(other), self.host(name), self.address(name)
        if theirs in (self.address(other), self.access_address(other)):
            return address if theirs == self.address(other) else self.access_address(name)
        if is_address(theirs):
            network = next((each for each in source.system.networks if each.startswith(f"{theirs}/")), "")
            fitting = [each for each in host.system.addresses if is_within(each, network)]
            if network and not fitting and (":" in theirs) != (":" in address):
                fitting = [each for each in host.system.addresses if (":" in each) == (":" in theirs)]
            fitting = [each for each in fitting if each != address] or fitting
            return fitting[0] if len(fitting) == 1 else ""
        label, dot, domain = theirs.partition(".")
        if self.listed(name).peer_name and source.etcd and theirs in map(host_of, source.etcd.peer_urls):
            return self.listed(name).peer_name.lower()
        for old, new in ((other, name), (source.system.hostname, host.system.hostname)):
            if label == old.lower().partition(".")[0] and new and not is_address(new):
                return new.lower().partition(".")[0] + dot + domain
        return ""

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
        etcd = self.host(name).etcd
        own = {name.lower(), self.node_name(name), self.address(name), self.access_address(name)}
        return {
            *own,
            *(each for each in map(host_of, etcd.peer_urls if etcd else ()) if not is_loopback(each)),
        } - {""}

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
