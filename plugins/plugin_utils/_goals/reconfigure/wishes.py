"""What reconfigure.yml was asked for, and what of that a host still lacks."""

import contextlib
import hashlib
from collections.abc import Iterator
from typing import Any

from ....module_utils._contract import flags as _flags
from ....module_utils._contract.encryption import ACCEPTING_MOUNT, FLAG, own_path
from ....module_utils._contract.errors import Refused
from ....module_utils._contract.names import APISERVER, COMPONENTS, translate
from ....module_utils._contract.observation import Host, Pod
from ....module_utils._contract.yaml import load_yaml
from ..._cluster.cluster import Cluster
from ..._input.settings import Settings
from ..rolling import SHUTDOWN_DELAY, Change, current_flags

WATCH_GRACE = "shutdown-watch-termination-grace-period"
# Together within the 30 s that the kubelet gives the pod. --shutdown-send-retry-after is left out: it
# answers 429, which a client without retries takes for a failure.
_GRACEFUL = {SHUTDOWN_DELAY: ["10s"], WATCH_GRACE: ["5s"]}


_PUBLIC_KINDS = (
    "Policy",
    "AuthenticationConfiguration",
    "AuthorizationConfiguration",
    "EgressSelectorConfiguration",
    "PodSecurityConfiguration",
    "TracingConfiguration",
)


def flags(settings: Settings, component: str) -> _flags.Flags:
    given = (
        settings.etcd_args,
        settings.apiserver_args,
        settings.controller_manager_args,
        settings.scheduler_args,
    )
    graceful = _GRACEFUL if component == APISERVER and settings.graceful_shutdown is not None else {}
    ours = {name: values if settings.graceful_shutdown else [] for name, values in graceful.items()}
    return {**ours, **given[COMPONENTS.index(component)]}


def mounts(settings: Settings, component: str) -> dict[str, Any]:
    given = (
        settings.etcd_mounts,
        settings.apiserver_mounts,
        settings.controller_manager_mounts,
        settings.scheduler_mounts,
    )
    return dict(given[COMPONENTS.index(component)])


def _wanted(cluster: Cluster, pod: Pod, component: str) -> Change:
    """A server that only accepts new keys returns to the user's file, once that is asked for."""
    wanted = Change(flags(cluster.settings, component), mounts(cluster.settings, component))
    now = pod.flags.get(FLAG)
    if now and now[-1] != own_path(now[-1]):
        path = translate(pod.mounts, own_path(now[-1]), "mountPath", "hostPath")
        if FLAG in wanted.flags or path in cluster.settings.files:
            wanted.flags.setdefault(FLAG, [own_path(now[-1])])
            wanted.mounts[ACCEPTING_MOUNT] = None
    return wanted


def after(cluster: Cluster, host: Host, component: str) -> Pod:
    """The component's flags and mounts once it is changed."""
    return _changed(host, component, _wanted(cluster, host.pods.get(component, Pod()), component))


def _changed(host: Host, component: str, change: Change) -> Pod:
    pod = host.pods.get(component, Pod())
    merged = {**current_flags(host, component), **change.flags}
    named = {**{mount["name"]: mount for mount in pod.mounts}, **change.mounts}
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
        seeing += [component] if translate(pod.mounts, path, "hostPath", "mountPath") else []
        naming += [component] if names(pod, path) else []
    return naming or seeing


def names(pod: Pod, path: str) -> bool:
    """Whether one of its flags names this file of the host."""
    inside = translate(pod.mounts, path, "hostPath", "mountPath")
    return any(inside in _flags.items(pod.flags, name) for name in pod.flags)


def lacking(cluster: Cluster, name: str, component: str) -> Change:
    host, settings = cluster.host(name), cluster.settings
    pod = host.pods.get(component, Pod())
    present = {mount["name"]: mount for mount in pod.mounts}
    wanted = _wanted(cluster, pod, component)
    if component not in host.pods:
        wanted.flags = {flag: [",".join(values)] if values else [] for flag, values in wanted.flags.items()}
    change = Change(
        _flags.differences(current_flags(host, component), wanted.flags),
        {mount: spec for mount, spec in wanted.mounts.items() if present.get(mount) != spec},
    )
    for path, content in settings.files.items():
        if content is None or component not in readers(cluster, host, path):
            continue
        found = host.answers.files.get(path)
        if not found or found["sha256"] != digest(content):
            change.files[path] = content
        elif pod.age is not None and found["age"] < pod.age:
            change.unread.append(path)
    return change


def apply(host: Host, component: str, change: Change) -> None:
    """Show a change in the draft."""
    changed = _changed(host, component, change)
    if component in host.pods:
        host.pods[component].flags, host.pods[component].mounts = changed.flags, changed.mounts
        # Every other reader is now older than the files.
        for other, pod in host.pods.items():
            pod.age = None if pod.age is None else pod.age + 2 * (other != component)
    elif host.etcd:
        host.etcd.settings = {flag: ",".join(values) for flag, values in changed.flags.items()}
    for file in host.answers.files.values():
        file["age"] += 2
    host.answers.files.update(
        {path: {"sha256": digest(text), "age": 1} for path, text in change.files.items()}
    )


def diff(current: _flags.Flags, change: Change) -> Iterator[str]:
    yield from _flags.diff(current, change.flags)
    for name, mount in change.mounts.items():
        yield f"+ mount {name}: {mount['hostPath']} at {mount['mountPath']}" if mount else f"- mount {name}"
    for path, text in change.files.items():
        yield f"+ {path} (sha256 {digest(text)[:12]})"
        yield from (f"+   {line}" for line in (text.splitlines() if _holds_no_key(text) else ()))


def _holds_no_key(text: str) -> bool:
    """Only the kinds that are known to have no place for one. Any other file may be a list of tokens."""
    with contextlib.suppress(Refused, KeyError, TypeError):
        return load_yaml(text, "")["kind"] in _PUBLIC_KINDS and "PRIVATE KEY" not in text
    return False


def digest(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()
