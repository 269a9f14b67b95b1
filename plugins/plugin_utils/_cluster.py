"""The picture joined with the inventory: which host is which member and which Node."""

from __future__ import annotations

import pickle
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from ..module_utils import _flags
from ..module_utils._addresses import host_of, is_loopback, port_of, url
from ..module_utils._command import PROGRAM_DIRECTORIES
from ..module_utils._host.marks import JOINING
from ..module_utils._pods.manifest import APISERVER
from ._inventory import Inventory, Listed
from ._picture import Api, Etcd, Host, Member, Node, Picture
from ._settings import Settings
from ._values import items


@dataclass
class Cluster:
    picture: Picture
    inventory: Inventory
    settings: Settings
    # The kind and subject of each step that this run has taken, for work that leaves no trace.
    done: set[tuple[str, str]] = field(default_factory=set)
    # The files in quorate_install_directory, such as `kubernetes-1.33.4/kubeadm`. None if it is not used.
    offered: Collection[str] | None = None

    def __post_init__(self) -> None:
        kinds = {host.etcd.kind for host in self.picture.hosts.values() if host.etcd}
        # While a restore has every unit stopped, and the API too, only their parked settings tell.
        kinds |= {
            "systemd" for host in self.picture.hosts.values() if host.identity and "etcd" not in host.pods
        }
        configured = self.picture.api.configuration.get("etcd", {}) if self.picture.api else {}
        self.stacked = "systemd" not in kinds and "external" not in configured
        # By address, from the first search on.
        self._node_names: dict[str, list[str]] | None = None

    def draft(self) -> Cluster:
        # Several times faster than copy.deepcopy.
        return replace(self, picture=pickle.loads(pickle.dumps(self.picture)), done=set(self.done))

    @property
    def etcd(self) -> Etcd:
        """With no member reachable, this has no members."""
        return self.picture.etcd or Etcd("", [])

    @property
    def api(self) -> Api:
        """With no API server serving, this has no Nodes."""
        return self.picture.api or Api({}, {})

    @property
    def control_plane(self) -> tuple[str, ...]:
        """The hosts that are wanted in the control plane."""
        return self.inventory.control_plane

    @property
    def etcd_hosts(self) -> tuple[str, ...]:
        """The hosts that are wanted as members."""
        return self.inventory.etcd if self.inventory.lists_etcd and not self.stacked else self.control_plane

    @property
    def wanted(self) -> list[str]:
        return sorted({*self.control_plane, *self.etcd_hosts})

    @property
    def seen(self) -> list[Host]:
        """The control-plane and etcd hosts that answered, those that are to leave included."""
        return [host for host in map(self.host, self.inventory.core) if host.seen]

    @property
    def is_kubespray(self) -> bool:
        """Whether Kubespray made the cluster, so that its variables and defaults hold for newcomers."""
        return self.api.configuration.get("certificatesDir") == "/etc/kubernetes/ssl" or any(
            host.kubespray_kubelet and host.pods for host in self.picture.hosts.values()
        )

    @property
    def worker_batch(self) -> int:
        given = self.settings.worker_batch
        return max(1, len(self.inventory.workers) * int(given[:-1]) // 100) if "%" in given else int(given)

    def host(self, name: str) -> Host:
        return self.picture.hosts.get(name) or Host(name, unseen="it was not asked")

    def listed(self, name: str) -> Listed:
        return self.inventory.listed.get(name, Listed())

    def address(self, name: str) -> str:
        """The address that the host advertises, or would."""
        host, listed = self.host(name), self.listed(name)
        apiserver = host.pods.get(APISERVER)
        if host.etcd and host.etcd.peer_urls and not is_loopback(host_of(host.etcd.peer_urls[0])):
            return host_of(host.etcd.peer_urls[0])
        if apiserver and not (apiserver.parked and JOINING in host.marks):
            return _flags.last(apiserver.flags, "advertise-address", host.default_address)
        given = listed.address
        if listed.ip6 and ":" not in given and self._is_ipv6:
            given = listed.ip6
        return (given or host.default_address or listed.ssh_address or name).lower()

    def access_address(self, name: str) -> str:
        """Where Kubespray has others reach the host, if the inventory says so."""
        listed = self.listed(name)
        given = (
            listed.access_ip6
            if (listed.access_ip6 or listed.access_ip) and self._is_ipv6
            else listed.access_ip
        )
        return given.lower() if given and self.is_kubespray else ""

    def bin_dir(self, name: str) -> str:
        """For new programs. In a directory that is not searched, they would not be found again."""
        theirs = self.listed(name).bin_dir.rstrip("/")
        return theirs if theirs in PROGRAM_DIRECTORIES and self.is_kubespray else self.settings.bin_dir

    def waived_checks(self, name: str) -> list[str]:
        theirs = items(self.listed(name).kubeadm_ignore_preflight_errors)
        return [*self.settings.ignore_preflight_errors, *(theirs if theirs and self.is_kubespray else ())]

    def node_name(self, name: str) -> str:
        host = self.host(name)
        if host.node_name:
            return host.node_name
        default = host.hostname or name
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

    def is_new(self, name: str) -> bool:
        """Whether the host has no control plane yet, or one that is still joining."""
        host = self.host(name)
        return host.seen and (JOINING in host.marks or not (host.kubeconfigs or host.pods))

    def member_of(self, name: str) -> Member | None:
        """The member that the host runs. A reinstalled host does not run the voter at its address."""
        host = self.host(name)
        if not host.seen:
            return self._member_of_unseen(name)
        if host.data and host.data.member_id:
            return self.etcd.member(host.data.member_id)
        for member in self.etcd.members:
            configured = host.etcd and set(host.etcd.peer_urls) & set(member.peer_urls)
            if configured or (member.is_learner and member.address == self.address(name)):
                return member
        return None

    def host_of(self, member: Member) -> str | None:
        return next((name for name in self.inventory.core if self.member_of(name) is member), None)

    def node_of(self, name: str) -> Node | None:
        nodes = self.api.nodes
        if self.host(name).node_name:
            return nodes.get(self.node_name(name))
        return self.node_at(self.node_name(name), self.address(name))

    def node_at(self, node_name: str, address: str) -> Node | None:
        """The Node of a machine that cannot say which is its own."""
        nodes = self.api.nodes
        if node_name in nodes:
            return nodes[node_name]
        if self._node_names is None:
            self._node_names = {}
            for name, node in nodes.items():
                for each in node.addresses:
                    self._node_names.setdefault(each, []).append(name)
        return next((nodes[name] for name in self._node_names.get(address, ()) if name in nodes), None)

    def register(self, name: str) -> Node:
        """Give the host its Node, at its address, as its kubelet would."""
        node = self.api.nodes.setdefault(self.node_name(name), Node(self.node_name(name), []))
        node.addresses, self._node_names = [self.address(name)], None
        return node

    def serving(self) -> list[str]:
        """The hosts whose API server serves, those that stay first."""
        return self._staying_first(host.name for host in self.seen if host.serves)

    def voting(self, but: Collection[str | None] = ()) -> list[str]:
        """The hosts that run a healthy voter, those that stay first."""
        members = {host.name: self.member_of(host.name) for host in self.seen if host.name not in but}
        return self._staying_first(
            name for name, m in members.items() if m and m.healthy and not m.is_learner
        )

    def etcd_servers(self, name: str) -> list[str]:
        return _flags.items(self.host(name).pods[APISERVER].flags, "etcd-servers")

    def fitting_servers(self, current: list[str], name: str, members: Iterable[Member]) -> list[str]:
        """The --etcd-servers that the layout asks for on a host, spelt as in `current` where that fits."""
        if self.stacked:
            local = [
                each for each in current if is_loopback(host_of(each)) or host_of(each) in self.names(name)
            ]
            return local or [url("127.0.0.1", self.client_port)]
        return [
            next((each for each in current if self.reaches(each, member)), None) or client_url(member)
            for member in members
        ]

    @property
    def client_port(self) -> int:
        """That of a newcomer, which is a copy of a member."""
        return next((port_of(at, 2379) for voter in self.etcd.voters for at in voter.client_urls), 2379)

    def reaches(self, server: str, member: Member) -> bool:
        """Whether a client URL names the member."""
        host = self.host_of(member)
        return server in member.client_urls or host_of(server) in (self.names(host) if host else ())

    @property
    def _is_ipv6(self) -> bool:
        return bool(self.etcd.voters) and all(":" in voter.address for voter in self.etcd.voters)

    @property
    def _names_nodes_by_inventory(self) -> bool:
        """Kubespray's default, whatever the host is called. Its next run would lock any other Node out."""
        return self.is_kubespray and all(
            host.node_name in ("", (self.listed(host.name).node_name or host.name).lower())
            for host in self.picture.hosts.values()
            if host.name in self.inventory.core
        )

    def _member_of_unseen(self, name: str) -> Member | None:
        taken = [self.member_of(host.name) for host in self.seen]
        free = [member for member in self.etcd.members if member not in taken]
        by_address = [member for member in free if member.address in self.names(name)]
        # Kubespray names members by their position, so such a name says nothing about the host.
        named = self.stacked or self.listed(name).member_name
        by_name = [member for member in free if named and member.name == self.member_name(name)]
        return next(iter(by_address + by_name), None)

    def _staying_first(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: (name in self.inventory.remove, name))


def client_url(member: Member) -> str:
    """Where other hosts reach the member."""
    beside_peer = url(member.address, port_of("".join(member.client_urls[:1]), 2379))
    return next((u for u in member.client_urls if not is_loopback(host_of(u))), beside_peer)
