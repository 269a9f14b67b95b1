"""Finding kube-vip, keepalived and haproxy on this host, as static pods or as its own services."""

from __future__ import annotations

import glob
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._contract import flags as _flags
from .._contract.observation import AddressManager
from .._kubelet import manifest
from .._pods import other_pods
from .._system import process
from .._system.files import STATE_DIR, read_text
from . import keepalived

KUBE_VIP, KEEPALIVED, HAPROXY = "kube-vip", "keepalived", "haproxy"
# Where a manifest waits while its node's API server is out of service, and until its node has joined.
RELEASED_DIR, NEW_DIR = manifest.PARKED_DIR / "released", manifest.PARKED_DIR / "joining"
# For the service: that we have stopped it, and whether we have disabled it too.
RECORD, FORMAT = STATE_DIR / "keepalived.json", 1
_SERVICE_FILE = Path("/etc/keepalived/keepalived.conf")


@dataclass(frozen=True)
class Pod:
    path: Path
    name: str
    content: Any

    @property
    def program(self) -> str:
        words = " ".join(
            [self.name, *(str(each.get("image")).rpartition("/")[2] for each in self.containers)]
        )
        return next((each for each in (KUBE_VIP, KEEPALIVED, HAPROXY) if each in words), "")

    @property
    def containers(self) -> list[Any]:
        return list(self.content["spec"]["containers"])

    @property
    def settings(self) -> dict[str, str]:
        """Its variables and its flags."""
        found = {
            e["name"]: str(e.get("value", "")) for each in self.containers for e in each.get("env") or ()
        }
        argv = [str(item) for each in self.containers for item in each.get("args") or ()]
        return {**found, **{name: values[-1] for name, values in _flags.parse(argv).items()}}

    @property
    def files(self) -> list[Path]:
        """Its configuration and scripts on the host: neither a kubeconfig, nor anything of the system's."""
        volumes = self.content["spec"].get("volumes") or ()
        found = []
        for path in (Path(each["hostPath"]["path"]) for each in volumes if each.get("hostPath")):
            is_own = re.search(f"{KUBE_VIP}|{KEEPALIVED}|{HAPROXY}", str(path))
            if path.is_dir() and is_own and path.parts[1] not in ("run", "var"):
                found += sorted(each for each in path.rglob("*") if each.is_file())
            elif path.is_file() and (is_own or path.suffix in (".sh", ".cfg")):
                found.append(path)
        return found


@dataclass(frozen=True)
class Manager:
    observed: AddressManager
    pod: Pod | None
    # keepalived's.
    files: list[Path]
    processes: list[process.Process]


def pods(*directories: Path) -> list[Pod]:
    """By default those in service, and those that wait."""
    places = directories or (manifest.MANIFEST_DIR, RELEASED_DIR, NEW_DIR)
    found = [Pod(*each) for directory in places for each in manifest.other_pods(directory)]
    return [pod for pod in found if pod.program]


def find(node_name: str) -> list[Manager]:
    found = [_of_pod(pod, node_name) for pod in pods() if pod.program != HAPROXY]
    if _SERVICE_FILE.exists() and not any(each.observed.program == KEEPALIVED for each in found):
        running = [each for each in process.find(KEEPALIVED) if each.unit == "keepalived.service"]
        patterns = [_SERVICE_FILE.parent / each for each in keepalived.includes(read_text(_SERVICE_FILE))]
        files = [_SERVICE_FILE, *(Path(path) for each in patterns for path in sorted(glob.glob(str(each))))]
        state = "released" if RECORD.exists() else "running" if running else "stopped"
        found.append(Manager(_of_keepalived(files, state, ""), None, files, running))
    return [each for each in found if each.observed.addresses]


def _of_pod(pod: Pod, node_name: str) -> Manager:
    waiting = {RELEASED_DIR: "released", NEW_DIR: "new"}.get(pod.path.parent)
    running = other_pods.containers(pod.content, node_name)
    state, settings = waiting or ("running" if running else "stopped"), pod.settings
    if pod.program == KEEPALIVED:
        files = [path for path in pod.files if path.suffix == ".conf"]
        return Manager(_of_keepalived(files, state, pod.name), pod, files, running)
    given = ",".join(settings.get(name, "") for name in ("address", "vip_address", "vip"))
    # One that only serves Services has no part in the endpoint.
    serves = "true" in (settings.get("cp_enable", "").lower(), settings.get("controlplane"))
    addresses = given.lower().replace(",", " ").split() if serves else []
    return Manager(AddressManager(KUBE_VIP, addresses, state, pod.name), pod, [], running)


def _of_keepalived(files: list[Path], state: str, pod: str) -> AddressManager:
    text = "\n".join(map(read_text, files))
    return AddressManager(KEEPALIVED, keepalived.addresses(text), state, pod, keepalived.peers(text))
