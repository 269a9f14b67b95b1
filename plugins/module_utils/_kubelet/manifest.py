"""Static pod manifests: read as YAML, edited in place, written atomically."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any, Iterator, Mapping

from .._contract import flags as _flags
from .._contract.errors import Refused
from .._contract.names import COMPONENTS, KUBERNETES_PATH, MANIFEST_PATH, Mount, translate
from .._contract.observation import Probe
from .._contract.yaml import dump_yaml, load_yaml
from .._system.files import keep_copy, read_text, write_atomically
from . import comments, shape

KUBERNETES_DIR = Path(KUBERNETES_PATH)
MANIFEST_DIR = Path(MANIFEST_PATH)
PARKED_DIR = KUBERNETES_DIR / "quorate-parked"


def path_of(component: str, directory: Path | None = None) -> Path:
    return (directory or MANIFEST_DIR) / f"{component}.yaml"


class Manifest:
    """One component's pod. Sidecars, comments, and all that is not edited, are kept."""

    def __init__(self, component: str, pod: Any, source: object = "the manifest", written: str = "") -> None:
        self.component = component
        self._written = written
        self.pod: dict[str, Any] = pod
        for mistake in shape.pod_mistakes(pod):
            raise Refused(f"{source} is no valid pod: {mistake}. Repair it.")
        containers = pod["spec"]["containers"]
        candidates = [container for container in containers if container["name"] == component] or containers
        if len(candidates) != 1:
            raise Refused(f"{source} is no pod with a container named {component}. Repair it.")
        (self.container,) = candidates
        for mistake in shape.container_mistakes(self.container):
            raise Refused(f"In the container {component} of {source}, {mistake}. Repair it.")

    @classmethod
    def parse(cls, component: str, text: str, source: object = "the manifest") -> Manifest:
        return cls(component, load_yaml(text, source), source, text)

    @classmethod
    def read(cls, component: str, path: Path | None = None) -> Manifest | None:
        path = path or path_of(component)
        return cls.parse(component, read_text(path), path) if path.exists() else None

    @classmethod
    def require(cls, component: str) -> Manifest:
        found = cls.read(component)
        if not found:
            raise Refused(f"This host has no {path_of(component)}, so it is no control-plane node.")
        return found

    @classmethod
    def parked(cls, component: str) -> Manifest | None:
        return cls.read(component, path_of(component, PARKED_DIR))

    @classmethod
    def configured(cls, component: str) -> Manifest | None:
        """In service or parked."""
        return cls.read(component) or cls.parked(component)

    def copy(self) -> Manifest:
        return Manifest(self.component, copy.deepcopy(self.pod), written=self._written)

    def text(self) -> str:
        """Without comments. Journals hold this form, and are compared with it."""
        return dump_yaml(self.pod)

    def write(self, path: Path | None = None) -> None:
        """A file is copied first if one of its comments would be lost, or parted from its entry."""
        path = path or path_of(self.component)
        text, in_place = comments.carry_over(self._written, self.text())
        if not in_place or (path.exists() and _has_other_comments(path, text)):
            keep_copy(path)
        write_atomically(path, text)

    @property
    def argv(self) -> list[str]:
        return [str(item) for key in ("command", "args") for item in self.container.get(key) or ()]

    @property
    def flags(self) -> _flags.Flags:
        return _flags.parse(self.argv)

    def flag(self, name: str, default: str = "") -> str:
        return _flags.last(self.flags, name, default)

    @property
    def image(self) -> str:
        return str(self.container.get("image") or "")

    @property
    def tag(self) -> str:
        return self.image.partition("@")[0].rpartition("/")[2].partition(":")[2]

    @property
    def repository(self) -> str:
        name = self.image.partition("@")[0]
        return name[: -len(self.tag) - 1] if self.tag else name

    @property
    def probes(self) -> list[Probe]:
        """The kubelet's own HTTP requests to the container."""
        ports = {port.get("name"): port["containerPort"] for port in self.container.get("ports") or ()}
        targets = filter(None, ((self.container.get(kind) or {}).get("httpGet") for kind in shape.PROBES))
        return [
            {
                "host": target.get("host") or "",
                "port": int(ports.get(target["port"], target["port"])),
                "path": target.get("path") or "/",
                "secure": target.get("scheme") == "HTTPS",
            }
            for target in targets
        ]

    @property
    def annotations(self) -> dict[str, str]:
        return dict((self.pod.get("metadata") or {}).get("annotations") or {})

    @property
    def mounts(self) -> list[Mount]:
        """The container's host path mounts."""
        volumes = {v["name"]: v.get("hostPath") for v in self.pod["spec"].get("volumes") or ()}
        return [
            {
                "name": mount["name"],
                "hostPath": volumes[mount["name"]]["path"],
                "mountPath": mount["mountPath"],
                "readOnly": bool(mount.get("readOnly")),
                "pathType": volumes[mount["name"]].get("type") or "",
            }
            for mount in self.container.get("volumeMounts") or ()
            if volumes.get(mount["name"])
        ]

    def host_path(self, inside: str) -> str | None:
        """Where a path that the container sees lies on the host, if it is mounted from there."""
        return translate(self.mounts, inside, "mountPath", "hostPath")

    def file_of(self, flag: str, default: str = "") -> str:
        """The host's path of the file that a flag names."""
        inside = self.flag(flag, default)
        return self.host_path(inside) or inside

    def set_flags(self, changes: _flags.Changes) -> None:
        """Each flag is changed in the list where it stands; a new one goes to the end of the last list."""
        pending = _flags.differences(self.flags, changes)
        lists = [key for key in ("command", "args") if self.container.get(key)]
        if pending and not lists:
            raise Refused(f"The container {self.component} has no command to put flags in. Give it one.")
        if pending and len(lists) > 1:
            self._join_value_to_flag()
        for key in lists:
            argv = [str(item) for item in self.container[key]]
            here = {n: v for n, v in pending.items() if key == lists[-1] or n in _flags.parse(argv)}
            if here:
                self.container[key] = _flags.edit(argv, here)
            pending.update({name: [] for name in here})

    def set_mounts(self, changes: Mapping[str, Mount | None]) -> None:
        """Set or (for None) remove host path mounts, by name."""
        for name, mount in changes.items():
            for owner, key in ((self.pod["spec"], "volumes"), (self.container, "volumeMounts")):
                owner[key] = [entry for entry in owner.get(key) or () if entry["name"] != name]
            if mount:
                kind = {"type": mount["pathType"]} if mount["pathType"] else {}
                read_only = {"readOnly": True} if mount["readOnly"] else {}
                self.pod["spec"]["volumes"].append(
                    {"hostPath": {"path": mount["hostPath"], **kind}, "name": name}
                )
                self.container["volumeMounts"].append(
                    {"mountPath": mount["mountPath"], **read_only, "name": name}
                )

    def annotate(self, name: str, value: str) -> None:
        annotations = {**self.annotations, name: value}
        self.pod["metadata"] = {**(self.pod.get("metadata") or {}), "annotations": annotations}

    def _join_value_to_flag(self) -> None:
        """`command` may end in a flag whose value opens `args`."""
        command, args = self.container["command"], self.container["args"]
        if _flags.is_value_of(str(command[-1]), str(args[0])):
            self.container.update(command=[*command, args[0]], args=args[1:])


def keep_if_commented(path: Path) -> None:
    """For a manifest that another program is about to write anew."""
    if path.exists() and _has_other_comments(path, ""):
        keep_copy(path)


def _has_other_comments(path: Path, text: str) -> bool:
    try:
        present = read_text(path)
        load_yaml(present, path)
    except Refused:
        return True
    return bool({each.text for each in comments.find(present)} - {each.text for each in comments.find(text)})


def further(directory: Path | None = None) -> Iterator[tuple[Path, str, Any]]:
    """The other files in the manifest directory that define a pod, each with its name and its content."""
    for path in sorted((directory or MANIFEST_DIR).glob("*")):
        if path.name.startswith(".") or not path.is_file() or path in map(path_of, COMPONENTS):
            continue
        try:
            pod = load_yaml(read_text(path), path)
            name = str(pod["metadata"]["name"])
        except (Refused, KeyError, TypeError):
            continue  # The kubelet cannot run it either.
        yield path, name, pod


def other_pods(directory: Path | None = None) -> list[tuple[Path, str, Any]]:
    """Those of them that are valid, and no copy of a control-plane pod."""
    return [
        each
        for each in further(directory)
        if each[1] not in COMPONENTS and not any(shape.pod_mistakes(each[2]))
    ]


def strays() -> list[str]:
    """Those that define a control-plane pod, such as backup copies."""
    return [path.name for path, name, _pod in further() if name in COMPONENTS]
