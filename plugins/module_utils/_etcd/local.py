"""The etcd member that is configured on this host, whether it runs or not."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Mapping

from .._contract import flags as _flags
from .._contract.errors import Refused
from .._contract.names import APISERVER
from .._contract.observation import Member
from .._kubelet.manifest import MANIFEST_DIR, Manifest, path_of
from .._system.files import read_text
from .._system.https import Tls
from . import sourcing

ENV_FILE = Path("/etc/etcd.env")


@dataclass(frozen=True)
class LocalEtcd:
    """`settings` is keyed by flag name, as etcd sees it; `data_dir` and `tls` are paths on the host."""

    kind: Literal["static_pod", "systemd"]
    settings: dict[str, str]
    name: str
    data_dir: Path
    peer_urls: list[str]
    client_urls: list[str]
    tls: Tls

    def is_member(self, member: Member) -> bool:
        return not set(member.peer_urls).isdisjoint(self.peer_urls)

    @property
    def log_dir(self) -> Path:
        apart, pod = self.settings.get("wal-dir"), self.kind == "static_pod" and Manifest.read("etcd")
        return Path((pod and pod.host_path(apart)) or apart) if apart else self.data_dir / "member/wal"


def find(manifest_dir: Path = MANIFEST_DIR, env_file: Path = ENV_FILE) -> LocalEtcd | None:
    path = path_of("etcd", manifest_dir)
    manifest = Manifest.read("etcd", path)
    if manifest:
        return _from_manifest(manifest, path)
    return _from_env_file(env_file) if env_file.exists() else None


def require() -> LocalEtcd:
    etcd = find()
    if not etcd:
        raise Refused("This host runs no etcd member.")
    return etcd


def apiserver_tls(apiserver: Manifest) -> Tls:
    """The files on the host with which an API server reaches etcd."""
    return Tls(*(apiserver.file_of(f"etcd-{file}") for file in ("cafile", "certfile", "keyfile")))


def default_access(manifest_dir: Path = MANIFEST_DIR, env_file: Path = ENV_FILE) -> tuple[list[str], Tls]:
    """How this host reaches etcd: as its own member does, or else as its API server does."""
    local = find(manifest_dir, env_file)
    if local and local.client_urls:
        return local.client_urls, local.tls
    apiserver = Manifest.read(APISERVER, path_of(APISERVER, manifest_dir))
    servers = _flags.items(apiserver.flags, "etcd-servers") if apiserver else []
    if apiserver and servers:
        return servers, apiserver_tls(apiserver)
    raise Refused(
        f"Neither {env_file} nor a manifest in {manifest_dir} says how to reach etcd from this host. "
        "Run this on an etcd or control-plane node, or give endpoints, ca_cert, client_cert and client_key."
    )


def _from_manifest(manifest: Manifest, source: Path) -> LocalEtcd:
    variables = manifest.container.get("env") or ()
    environment = {e["name"]: str(e["value"]) for e in variables if e.get("value") is not None}
    settings = {**as_flags(environment), **{name: values[-1] for name, values in manifest.flags.items()}}
    ca, cert, key = (
        manifest.host_path(inside) or inside
        for inside in (settings.get(flag, "") for flag in ("trusted-ca-file", "cert-file", "key-file"))
    )
    healthcheck = Path(ca).parent / "healthcheck-client.crt"
    if ca and healthcheck.exists():
        cert, key = str(healthcheck), str(healthcheck.with_suffix(".key"))
    data_dir = manifest.host_path(settings.get("data-dir", "")) or ""
    return _member("static_pod", settings, data_dir, Tls(ca, cert, key), source)


def _from_env_file(source: Path) -> LocalEtcd:
    environment = sourcing.parse(read_text(source), source)

    def first(*keys: str) -> str:
        return next(filter(None, map(environment.get, keys)), "")

    cert, key = first("ETCDCTL_CERT", "ETCDCTL_CERT_FILE"), first("ETCDCTL_KEY", "ETCDCTL_KEY_FILE")
    if not (cert and key):
        cert, key = first("ETCD_CERT_FILE"), first("ETCD_KEY_FILE")
    tls = Tls(first("ETCDCTL_CACERT", "ETCDCTL_CA_FILE", "ETCD_TRUSTED_CA_FILE"), cert, key)
    return _member("systemd", as_flags(environment), first("ETCD_DATA_DIR"), tls, source)


def as_flags(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        key[len("ETCD_") :].lower().replace("_", "-"): value
        for key, value in environment.items()
        if key.startswith("ETCD_")
    }


def _member(
    kind: Literal["static_pod", "systemd"], settings: dict[str, str], data_dir: str, tls: Tls, source: Path
) -> LocalEtcd:
    if settings.get("config-file"):
        raise Refused(
            f"{source} configures etcd through the file {settings['config-file']}, which is not supported. "
            f"Move its settings into {source}."
        )
    if not Path(data_dir).is_absolute():
        raise Refused(
            f"{source} does not say where on this host etcd keeps its data. "
            "Set the data directory there, as an absolute path (in a pod: one that is mounted from the host)."
        )
    flags = {name: [value] for name, value in settings.items()}
    return LocalEtcd(
        kind=kind,
        settings=settings,
        name=settings.get("name") or "default",
        data_dir=Path(data_dir),
        peer_urls=_flags.items(flags, "initial-advertise-peer-urls"),
        client_urls=_flags.items(flags, "advertise-client-urls"),
        tls=tls,
    )
