"""The hosts that the operator listed, and what for."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .values import plain

# For each group of ours, the names under which inventories have it.
_GROUPS = {
    "control_plane": ("kube_control_plane", "kube-master"),
    "etcd": ("etcd",),
    "workers": ("kube_node", "kube-node"),
    "remove": ("quorate_remove",),
    "spares": ("quorate_spare",),
}
OWN_GROUPS = (*_GROUPS["remove"], *_GROUPS["spares"])
# For each fact about one host, the variables that give it, strongest first. `#:` is for docs/reference.md.
HOST_VARIABLES = {
    #: The address to advertise. Unset, the host's default address
    "address": ("quorate_address", "ip"),
    "ssh_address": ("ansible_host",),
    #: The Node's name. Unset, the host name in lower case
    "node_name": ("quorate_node_name", "kube_override_hostname"),
    #: The member's name. Unset, the Node's name if etcd is stacked, or else the inventory name
    "member_name": ("quorate_member_name", "etcd_member_name"),
    #: A joining member's DNS name, where the peers are named by DNS. Unset, its own name in their domain
    "peer_name": ("quorate_peer_name",),
}
# More of Kubespray's. Other inventories may mean something else by them, so none has to be readable.
KUBESPRAY_VARIABLES = ("ip6", "access_ip", "access_ip6", "bin_dir", "kubeadm_ignore_preflight_errors")


@dataclass(frozen=True)
class Listed:
    """What the inventory says of one host. Each is empty where it says nothing."""

    address: str = ""
    ssh_address: str = ""
    node_name: str = ""
    member_name: str = ""
    peer_name: str = ""
    ip6: str = ""
    access_ip: str = ""
    access_ip6: str = ""
    bin_dir: str = ""
    kubeadm_ignore_preflight_errors: str = ""

    @classmethod
    def read(cls, variables: Mapping[str, Any]) -> Listed:
        sources = {**HOST_VARIABLES, **{name: (name,) for name in KUBESPRAY_VARIABLES}}
        given = {fact: next(filter(None, map(variables.get, names)), "") for fact, names in sources.items()}
        return cls(**{fact: str(plain(value)).strip() for fact, value in given.items()})


@dataclass(frozen=True)
class Inventory:
    """Each group is sorted, since no host is special, and leaves out those that are to be removed."""

    control_plane: tuple[str, ...] = ()
    etcd: tuple[str, ...] = ()
    workers: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    spares: tuple[str, ...] = ()
    # Whether there is an etcd group with hosts, even if they are all to be removed.
    lists_etcd: bool = False
    listed: Mapping[str, Listed] = field(default_factory=dict)
    # The hosts within --limit; None without one.
    limit: frozenset[str] | None = None
    # Hosts that are wanted only until a postponed replacement goes on.
    leaving_later: tuple[str, ...] = ()
    # Those to be removed that are listed for etcd, and not for the control plane.
    leaving_etcd_only: frozenset[str] = frozenset()
    # And those that are listed as workers, and as nothing else.
    leaving_workers: frozenset[str] = frozenset()

    @classmethod
    def of_groups(cls, groups: Mapping[str, Sequence[str]]) -> Inventory:
        found = {
            ours: {plain(host) for name in names for host in groups.get(name, ())}
            for ours, names in _GROUPS.items()
        }
        staying = {ours: tuple(sorted(hosts - found["remove"])) for ours, hosts in found.items()}
        return cls(
            control_plane=staying["control_plane"],
            etcd=staying["etcd"],
            workers=tuple(host for host in staying["workers"] if host not in found["control_plane"]),
            remove=tuple(sorted(found["remove"])),
            spares=staying["spares"],
            lists_etcd=bool(found["etcd"]),
            leaving_etcd_only=frozenset(found["remove"] & found["etcd"] - found["control_plane"]),
            leaving_workers=frozenset(
                found["remove"] & found["workers"] - found["control_plane"] - found["etcd"]
            ),
        )

    @property
    def core(self) -> list[str]:
        """The hosts that are observed before each step and hold the lock, in the order it is taken."""
        return sorted({*self.control_plane, *self.etcd, *self.remove, *self.spares})

    def substituting(self, old: str, new: str) -> Inventory:
        def swap(group: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(sorted({new if name == old else name for name in group}))

        return replace(
            self, control_plane=swap(self.control_plane), etcd=swap(self.etcd), remove=(*self.remove, old)
        )

    def without(self, hosts: Collection[str]) -> Inventory:
        control_plane, etcd = (
            tuple(n for n in group if n not in hosts) for group in (self.control_plane, self.etcd)
        )
        return replace(self, control_plane=control_plane, etcd=etcd)

    def includes(self, host: str) -> bool:
        return self.limit is None or host in self.limit


def whole_groups(groups: Mapping[str, Sequence[str]]) -> dict[str, set[str]]:
    """Those of our groups that have hosts. One that is to be removed counts only in the group for that."""
    inventory = Inventory.of_groups(groups)
    found = {ours: set(getattr(inventory, ours)) for ours in _GROUPS}
    found["nodes"] = {host for name in _GROUPS["workers"] for host in groups.get(name, ())} - found["remove"]
    return {ours: hosts for ours, hosts in found.items() if hosts}


def misspelt_groups(groups: Mapping[str, Sequence[str]]) -> list[str]:
    """A run would pass over their hosts, and report success. A group whose hosts are in ours does no harm."""
    return [
        f"The group {name} means nothing to this collection. Did you mean {meant}? If not, rename it."
        for name in sorted(groups)
        for meant in difflib.get_close_matches(name.lower(), OWN_GROUPS, n=1, cutoff=0.9)
        if set(groups[name]) - set(groups.get(meant, ()))
    ]
