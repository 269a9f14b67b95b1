"""The goal of reconfigure.yml: every node, and kubeadm-config, has the flags, mounts and files asked for."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ....module_utils._kube import configuration
from ....module_utils._pods.manifest import COMPONENTS
from ..._cluster import Cluster
from ..._preflight import ill_health
from ..._settings import Settings
from ..._steps import Call, Plan, Step, listing, unroll
from .. import rolling, unfinished
from . import wishes
from .refusals import refusals


def questions(settings: Settings) -> dict[str, Any]:
    mounted = [m["hostPath"] for c in COMPONENTS for m in wishes.mounts(settings, c).values() if m]
    removes = any(not values for c in COMPONENTS for values in wishes.flags(settings, c).values())
    return {"files": {"paths": [*settings.files, *mounted]}, **({"defaults": {}} if removes else {})}


def plan(cluster: Cluster) -> Plan:
    settings = cluster.settings
    if not settings.files and not any(
        wishes.flags(settings, c) or wishes.mounts(settings, c) for c in COMPONENTS
    ):
        return Plan(refusals=["Nothing was asked for. Set quorate_apiserver_args, or another such variable."])
    first = unfinished.first_things(cluster)
    if first:
        return first
    reasons = [*rolling.membership_is_settled(cluster)]
    reasons += ill_health(cluster, tolerates=rolling.mended_by_restart(cluster, _left(cluster)))
    reasons = reasons or list(dict.fromkeys(refusals(cluster)))
    result = Plan(refusals=reasons) if reasons else unroll(cluster, [_change, _retire_files, _record])
    warnings = list(rolling.advice(cluster, result.steps))
    if settings.etcd_mounts:
        warnings.append("kubeadm-config has no place for etcd's mounts. To keep them, add a kubeadm patch.")
    return replace(result, warnings=warnings, partial=bool(result.steps) and not cluster.picture.api)


def _left(cluster: Cluster) -> list[tuple[str, str]]:
    left = [
        (name, component)
        for component in COMPONENTS
        for name in rolling.hosts_of(cluster, component)
        if wishes.lacking(cluster, name, component)
    ]
    return sorted(left, key=lambda each: rolling.is_up(cluster, *each))


def _change(cluster: Cluster) -> Step | None:
    for name, component in _left(cluster)[:1]:
        host, change = cluster.host(name), wishes.lacking(cluster, name, component)
        what = [
            *(f"--{flag}" for flag in change.flags),
            *(f"mount {m}" for m in change.mounts),
            *change.files,
        ]
        step = rolling.restart(
            cluster,
            name,
            component,
            kind="reconfigure",
            title=f"Restart {component} on {name} with a new configuration",
            reason=f"it differs in {listing(what)}" if what else f"it has not read {listing(change.unread)}",
            change={"flags": change.flags, "mounts": change.mounts},
            files=change.files,
            diff=list(_diff(rolling.current_flags(host, component), change)),
        )
        changed = wishes.after(cluster, host, component)
        if component in host.pods:
            host.pods[component].flags, host.pods[component].mounts = changed.flags, changed.mounts
            # Every other reader is now older than the files.
            for other, pod in host.pods.items():
                pod.age = None if pod.age is None else pod.age + 2 * (other != component)
        elif host.etcd:
            host.etcd.settings = {flag: ",".join(values) for flag, values in changed.flags.items()}
        for file in host.files.values():
            file["age"] += 2
        host.files.update(
            {path: {"sha256": wishes.digest(text), "age": 1} for path, text in change.files.items()}
        )
        return step
    return None


def _retire_files(cluster: Cluster) -> Step | None:
    threads, names = [], []
    for host in map(cluster.host, cluster.control_plane):
        paths = [
            path for path, content in cluster.settings.files.items() if content is None and path in host.files
        ]
        host.files = {path: found for path, found in host.files.items() if path not in paths}
        threads += [[Call.private("node/change", host.name, "retire_files", paths=paths)]] if paths else []
        names += [host.name] if paths else []
    title = f"Move retired files aside on {listing(names)}"
    return (
        Step("retire_files", listing(names), title, "nothing names them any more", threads)
        if threads
        else None
    )


def _record(cluster: Cluster) -> Step | None:
    """Last, so that a change which fails on the first node is never recorded."""
    edits = {}
    for component in COMPONENTS if cluster.stacked else COMPONENTS[1:]:
        flags = wishes.flags(cluster.settings, component)
        flags.pop("etcd-servers", None)
        edits[component] = {
            "flags": flags,
            "mounts": {} if component == "etcd" else wishes.mounts(cluster.settings, component),
        }
    before = copy.deepcopy(cluster.api.configuration)
    if not cluster.picture.api:
        return None
    configuration.apply(cluster.api.configuration, edits)
    if cluster.api.configuration == before:
        return None
    call = Call.private("apiserver/cluster", cluster.serving()[0], "record", edits=edits)
    return Step("record", "", "Record the change in kubeadm-config", "so that an upgrade keeps it", [[call]])


def _diff(current: dict[str, list[str]], change: wishes.Change) -> Iterator[str]:
    for flag, values in change.flags.items():
        yield from (f"- --{flag}={value}" for value in current.get(flag, ()))
        yield from (f"+ --{flag}={value}" for value in values)
    for name, mount in change.mounts.items():
        yield f"+ mount {name}: {mount['hostPath']} at {mount['mountPath']}" if mount else f"- mount {name}"
    # A file may hold a key, so only a part of its hash is shown.
    yield from (f"+ {path} (sha256 {wishes.digest(text)[:12]})" for path, text in change.files.items())
