"""What reconfigure.yml was asked for, and what of that a host still lacks."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import Any

from ....module_utils import _flags
from ....module_utils._pods.manifest import APISERVER, COMPONENTS, translate
from ..._cluster import Cluster
from ..._picture import Host, Pod
from ..._settings import Settings
from ..rolling import SHUTDOWN_DELAY, current_flags

WATCH_GRACE = "shutdown-watch-termination-grace-period"
# Together within the 30 s that the kubelet gives the pod. --shutdown-send-retry-after is left out: it
# answers 429, which a client without retries takes for a failure.
_GRACEFUL = {SHUTDOWN_DELAY: ["10s"], WATCH_GRACE: ["5s"]}


@dataclass
class Change:
    """For one component on one host."""

    flags: _flags.Flags = field(default_factory=dict)
    mounts: dict[str, Any] = field(default_factory=dict)
    # Files to write, and those that are right but newer than the process.
    files: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.flags or self.mounts or self.files or self.unread)


def flags(settings: Settings, component: str) -> _flags.Flags:
    given = dict(
        zip(
            COMPONENTS,
            (
                settings.etcd_args,
                settings.apiserver_args,
                settings.controller_manager_args,
                settings.scheduler_args,
            ),
            strict=True,
        )
    )[component]
    if component != APISERVER or settings.graceful_shutdown is None:
        return dict(given)
    return {
        **{name: values if settings.graceful_shutdown else [] for name, values in _GRACEFUL.items()},
        **given,
    }


def mounts(settings: Settings, component: str) -> dict[str, Any]:
    given = (
        settings.etcd_mounts,
        settings.apiserver_mounts,
        settings.controller_manager_mounts,
        settings.scheduler_mounts,
    )
    return dict(given[COMPONENTS.index(component)])


def after(cluster: Cluster, host: Host, component: str) -> Pod:
    """The component's flags and mounts once it is changed."""
    pod = host.pods.get(component, Pod())
    merged = {**current_flags(host, component), **flags(cluster.settings, component)}
    named = {**{mount["name"]: mount for mount in pod.mounts}, **mounts(cluster.settings, component)}
    return Pod(
        {n: v for n, v in merged.items() if v},
        mounts=[m for m in named.values() if m],
        probes=pod.probes,
        grace=pod.grace,
    )


def readers(cluster: Cluster, host: Host, path: str) -> list[str]:
    """The components whose flags name a file or, if none does, all that can see it."""
    seeing, naming = [], []
    for component in host.pods:
        pod = after(cluster, host, component)
        inside = translate(pod.mounts, path, "hostPath", "mountPath")
        seeing += [component] if inside else []
        naming += (
            [component]
            if inside and any(inside in _flags.items(pod.flags, name) for name in pod.flags)
            else []
        )
    return naming or seeing


def lacking(cluster: Cluster, name: str, component: str) -> Change:
    host, settings = cluster.host(name), cluster.settings
    pod = host.pods.get(component, Pod())
    present = {mount["name"]: mount for mount in pod.mounts}
    wanted = flags(settings, component)
    if component not in host.pods:
        wanted = {flag: [",".join(values)] if values else [] for flag, values in wanted.items()}
    change = Change(
        _flags.differences(current_flags(host, component), wanted),
        {mount: spec for mount, spec in mounts(settings, component).items() if present.get(mount) != spec},
    )
    for path, content in settings.files.items():
        if content is None or component not in readers(cluster, host, path):
            continue
        found = host.files.get(path)
        if not found or found["sha256"] != digest(content):
            change.files[path] = content
        elif pod.age is not None and found["age"] < pod.age:
            change.unread.append(path)
    return change


def digest(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()
