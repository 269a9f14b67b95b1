"""Which host runs which member, and how API servers reach the members."""

from collections.abc import Collection, Iterable

from ...module_utils._contract import flags as _flags
from ...module_utils._contract.addresses import host_of, is_loopback, port_of, url
from ...module_utils._contract.names import APISERVER
from ...module_utils._contract.observation import Member
from .naming import Naming


class Members(Naming):
    def member_of(self, name: str) -> Member | None:
        """The member that the host runs. A reinstalled host does not run the voter at its address."""
        host = self.host(name)
        if not host.seen:
            return self._member_of_unseen(name)
        if host.data and host.data.member_id:
            return self.etcd.member(host.data.member_id)
        for member in self.etcd.members:
            configured = host.etcd and set(host.etcd.peer_urls) & set(member.peer_urls)
            if configured or (member.is_learner and member.address == self.peer_host(name)):
                return member
        return None

    def host_of(self, member: Member) -> str | None:
        return next((name for name in self.inventory.core if self.member_of(name) is member), None)

    def leads(self, name: str) -> bool:
        member = self.member_of(name)
        return bool(member and member.id == self.etcd.leader)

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
        """That of a joining node, which is a copy of a member."""
        return next((port_of(at, 2379) for voter in self.etcd.voters for at in voter.client_urls), 2379)

    def reaches(self, server: str, member: Member) -> bool:
        """Whether a client URL names the member."""
        host = self.host_of(member)
        return server in member.client_urls or host_of(server) in (self.names(host) if host else ())

    def _member_of_unseen(self, name: str) -> Member | None:
        taken = [self.member_of(host.name) for host in self.seen]
        free = [member for member in self.etcd.members if member not in taken]
        by_address = [
            member for member in free if member.address in {*self.names(name), self.peer_host(name)}
        ]
        # Kubespray names members by their position, so such a name says nothing about the host.
        named = self.stacked or self.listed(name).member_name
        by_name = [member for member in free if named and member.name == self.member_name(name)]
        return next(iter(by_address + by_name), None)


def client_url(member: Member) -> str:
    """Where other hosts reach the member."""
    beside_peer = url(member.address, port_of("".join(member.client_urls[:1]), 2379))
    return next((u for u in member.client_urls if not is_loopback(host_of(u))), beside_peer)
