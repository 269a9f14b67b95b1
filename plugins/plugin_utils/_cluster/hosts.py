"""The observation beside the inventory: which hosts there are, and what is wanted of them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ...module_utils._contract.markers import JOINING
from ...module_utils._contract.names import PROGRAM_DIRECTORIES
from ...module_utils._contract.observation import Api, Etcd, Host
from .._input.inventory import Inventory, Listed
from .._input.settings import Settings
from .._input.values import items
from .merging import Observation


@dataclass
class Hosts:
    observed: Observation
    inventory: Inventory
    settings: Settings
    # The kind and subject of each step that this run has taken, for work that leaves no trace.
    done: set[tuple[str, str]] = field(default_factory=set)
    # The files in quorate_install_directory, such as `kubernetes-1.33.4/kubeadm`. None if it is not used.
    offered: Collection[str] | None = None

    def __post_init__(self) -> None:
        kinds = {host.etcd.kind for host in self.observed.hosts.values() if host.etcd}
        # While a restore has every unit stopped, and the API too, only their parked settings tell.
        kinds |= {
            "systemd" for host in self.observed.hosts.values() if host.identity and "etcd" not in host.pods
        }
        kinds |= {"external_pod" for host in self.observed.hosts.values() if host.etcd_tag}
        configured = self.observed.api.configuration.get("etcd", {}) if self.observed.api else {}
        self.stacked = kinds <= {"static_pod"} and "external" not in configured
        # By address, from the first search on.
        self._node_names: dict[str, list[str]] | None = None

    @property
    def etcd(self) -> Etcd:
        """With no member reachable, this has no members."""
        return self.observed.etcd or Etcd("", [])

    @property
    def api(self) -> Api:
        """With no API server serving, this has no Nodes."""
        return self.observed.api or Api({}, {})

    @property
    def events(self) -> list[Etcd]:
        """The clusters of --etcd-servers-overrides, as the host that sees most of them has them."""
        looks = (host.events for host in self.seen if host.events)
        return max(looks, key=lambda look: sum(m.healthy for each in look for m in each.members), default=[])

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
        """Whether Kubespray made the cluster, so that its variables and defaults hold for joining nodes."""
        return self.api.configuration.get("certificatesDir") == "/etc/kubernetes/ssl" or any(
            host.tools.kubespray_kubelet and host.pods for host in self.observed.hosts.values()
        )

    @property
    def worker_batch(self) -> int:
        given = self.settings.worker_batch
        return max(1, len(self.inventory.workers) * int(given[:-1]) // 100) if "%" in given else int(given)

    def host(self, name: str) -> Host:
        return self.observed.hosts.get(name) or Host(name, unseen="it was not asked")

    def listed(self, name: str) -> Listed:
        return self.inventory.listed.get(name, Listed())

    def is_new(self, name: str) -> bool:
        """Whether the host has no control plane yet, or one that is still joining."""
        host = self.host(name)
        return host.seen and (JOINING in host.markers or not (host.pki.kubeconfigs or host.pods))

    def serving(self) -> list[str]:
        """The hosts whose API server serves, those that stay first."""
        return self._staying_first(host.name for host in self.seen if host.serves)

    def _staying_first(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: (name in self.inventory.remove, name))

    def bin_dir(self, name: str) -> str:
        """For new binaries. In a directory that is not searched, they would not be found again."""
        theirs = self.listed(name).bin_dir.rstrip("/")
        return theirs if theirs in PROGRAM_DIRECTORIES and self.is_kubespray else self.settings.bin_dir

    def waived_checks(self, name: str) -> list[str]:
        theirs = items(self.listed(name).kubeadm_ignore_preflight_errors)
        return [*self.settings.ignore_preflight_errors, *(theirs if theirs and self.is_kubespray else ())]
