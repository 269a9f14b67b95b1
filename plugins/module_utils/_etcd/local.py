"""The etcd member that is configured on this host, whether it runs or not."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Mapping

from .._contract import flags as _flags
from .._contract.errors import Refused
from .._contract.names import APISERVER
from .._contract.observation import Member
from .._kubelet.manifest import MANIFEST_DIR, Manifest, path_of
from .._system.files import read_text
from .._system.https import Tls
from . import sourcing

ENV_FILE = Path("/etc/etcd.env")
# While the member is out of service, as on a joining node.
PARKED_ENV = ENV_FILE.with_name("etcd.env.quorate-parked")


@dataclass(frozen=True)
class LocalEtcd:
    """`settings` is keyed by flag name, as etcd sees it. All other paths are the host's."""

    settings: dict[str, str]
    pod: Manifest | None = None
    # The variables of its unit, among them those for etcdctl.
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return "static_pod" if self.pod else "systemd"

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
        return Path(self.file("wal-dir") or self.data_dir / "member/wal")

    @property
    def tls(self) -> Tls:
        """With the client certificate that kubeadm or Kubespray has made, or else with the server's."""
        ca, cert, key = (
            self.environment.get(f"ETCDCTL_{new}") or self.environment.get(f"ETCDCTL_{old}_FILE", "")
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
    return _read(Manifest.read("etcd"), ENV_FILE)


def parked() -> LocalEtcd | None:
    return _read(Manifest.parked("etcd"), PARKED_ENV)


def configured() -> LocalEtcd | None:
    return find() or parked()


def data_dir() -> Path:
    """Where this host keeps, or would keep, its member's data."""
    etcd = configured()
    return etcd.data_dir if etcd else Path("/var/lib/etcd")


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
        f"Neither {ENV_FILE} nor a manifest in {MANIFEST_DIR} says how to reach etcd from this host. "
        "Run this on an etcd or control-plane node, or give endpoints, ca_cert, client_cert and client_key."
    )


def as_flags(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        key[len("ETCD_") :].lower().replace("_", "-"): value
        for key, value in environment.items()
        if key.startswith("ETCD_")
    }


def _read(pod: Manifest | None, env_file: Path) -> LocalEtcd | None:
    if pod:
        variables = pod.container.get("env") or ()
        given = as_flags({e["name"]: str(e["value"]) for e in variables if e.get("value") is not None})
        etcd = LocalEtcd({**given, **{name: values[-1] for name, values in pod.flags.items()}}, pod)
    elif env_file.exists():
        environment = sourcing.parse(read_text(env_file), env_file)
        etcd = LocalEtcd(as_flags(environment), None, environment)
    else:
        return None
    source = path_of("etcd") if pod else env_file
    if etcd.settings.get("config-file"):
        raise Refused(
            f"{source} configures etcd through the file {etcd.settings['config-file']}, which is not "
            f"supported. Move its settings into {source}."
        )
    if not etcd.data_dir.is_absolute() or (pod and not pod.host_path(etcd.settings["data-dir"])):
        raise Refused(
            f"{source} does not say where on this host etcd keeps its data. "
            "Set the data directory there, as an absolute path (in a pod: one that is mounted from the host)."
        )
    return etcd
