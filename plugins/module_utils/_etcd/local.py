"""The etcd member that is configured on this host, whether it runs or not."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .._contract import flags as _flags
from .._contract.errors import Refused
from .._contract.names import APISERVER
from .._contract.observation import Member
from .._kubelet import manifest
from .._kubelet.manifest import MANIFEST_DIR, Manifest, path_of
from .._system.https import Tls
from . import datadir, definition
from .definition import Definition


@dataclass(frozen=True)
class LocalEtcd:
    """`settings` is keyed by flag name, as etcd sees it. All other paths are the host's."""

    settings: dict[str, str]
    pod: Manifest | None = None
    unit: Definition | None = None

    @property
    def kind(self) -> str:
        if not self.pod:
            return "systemd"
        # A control-plane node that has lost its API server's manifest still has its kubelet's kubeconfig.
        stacked = Manifest.configured(APISERVER) or any(manifest.KUBERNETES_DIR.glob("*.conf"))
        return "static_pod" if stacked else "external_pod"

    @property
    def name(self) -> str:
        return self.settings.get("name") or "default"

    @property
    def peer_urls(self) -> list[str]:
        return self.settings.get("initial-advertise-peer-urls", "").replace(",", " ").split()

    @property
    def client_urls(self) -> list[str]:
        return self.settings.get("advertise-client-urls", "").replace(",", " ").split()

    @property
    def data_dir(self) -> Path:
        return Path(self.file("data-dir"))

    @property
    def log_dir(self) -> Path:
        """Where its log is now. During a restore that may be in the data directory, despite --wal-dir."""
        apart = self.file("wal-dir")
        return Path(apart) if apart and any(Path(apart).glob("*.wal")) else self.data_dir / "member/wal"

    @property
    def tls(self) -> Tls:
        """With the client certificate that kubeadm or Kubespray has made, or else with the server's."""
        environment = self.unit.environment if self.unit else {}
        ca, cert, key = (
            environment.get(f"ETCDCTL_{new}") or environment.get(f"ETCDCTL_{old}_FILE", "")
            for new, old in (("CACERT", "CA"), ("CERT", "CERT"), ("KEY", "KEY"))
        )
        ca = ca or self.file("trusted-ca-file")
        healthcheck = Path(ca).parent / "healthcheck-client.crt"
        if self.pod and ca and healthcheck.exists():
            cert, key = str(healthcheck), str(healthcheck.with_suffix(".key"))
        return Tls(ca, cert, key) if cert and key else Tls(ca, self.file("cert-file"), self.file("key-file"))

    def file(self, flag: str) -> str:
        inside = self.settings.get(flag, "")
        return (self.pod and self.pod.host_path(inside)) or inside

    def is_member(self, member: Member) -> bool:
        return not set(member.peer_urls).isdisjoint(self.peer_urls)


def find() -> LocalEtcd | None:
    """The member that is in service, whether or not it has a process."""
    return _read(Manifest.read("etcd"), with_unit=not definition.is_parked())


def parked() -> LocalEtcd | None:
    return _read(Manifest.parked("etcd"), with_unit=definition.is_parked())


def configured() -> LocalEtcd | None:
    return find() or parked()


def data_dir() -> Path:
    """Where this host keeps, or would keep, its member's data."""
    etcd = configured()
    return etcd.data_dir if etcd else Path("/var/lib/etcd")


def identity() -> dict[str, str] | None:
    """Of that data, as `datadir.identity` has it."""
    etcd = configured()
    return datadir.identity(data_dir(), log=etcd.log_dir if etcd else None)


def require() -> LocalEtcd:
    etcd = find()
    if not etcd:
        raise Refused("This host runs no etcd member.")
    return etcd


def apiserver_tls(apiserver: Manifest) -> Tls:
    """The files on the host with which an API server reaches etcd."""
    return Tls(*(apiserver.file_of(f"etcd-{file}") for file in ("cafile", "certfile", "keyfile")))


def default_access() -> tuple[list[str], Tls]:
    """How this host reaches etcd: as its own member does, or else as its API server does."""
    local = find()
    if local and local.client_urls:
        return local.client_urls, local.tls
    apiserver = Manifest.read(APISERVER)
    servers = _flags.items(apiserver.flags, "etcd-servers") if apiserver else []
    if apiserver and servers:
        return servers, apiserver_tls(apiserver)
    raise Refused(
        f"Neither etcd.service nor a manifest in {MANIFEST_DIR} says how to reach etcd from this host. "
        "Run this on an etcd or control-plane node, or give endpoints, ca_cert, client_cert and client_key."
    )


def _read(pod: Manifest | None, *, with_unit: bool) -> LocalEtcd | None:
    source = f"{path_of('etcd')}"
    if pod:
        variables = {
            e["name"]: str(e["value"]) for e in pod.container.get("env") or () if e.get("value") is not None
        }
        etcd = LocalEtcd(definition.settings_of(variables, pod.argv), pod)
        if etcd.settings.get("config-file"):
            raise Refused(
                f"{source} has --config-file, which is read only under systemd. Give the pod flags."
            )
    elif with_unit:
        unit = Definition()
        etcd, source = LocalEtcd(unit.settings, None, unit), ", ".join(map(str, unit.files))
        # A package's unit alone, as on a blank host, sets up no member.
        if not (
            etcd.peer_urls
            or etcd.client_urls
            or {definition.ENV_FILE, definition.PARKED_ENV} & set(unit.files)
        ):
            return None
    else:
        return None
    if not etcd.data_dir.is_absolute() or (pod and not pod.host_path(etcd.settings["data-dir"])):
        raise Refused(
            f"{source} does not say where on this host etcd keeps its data. "
            "Set the data directory there, as an absolute path (in a pod: one that is mounted from the host)."
        )
    return etcd
