"""Changing how API servers encrypt, so that each can always read what any has written (invariant 13).

A new key is first accepted by all, behind the key that writes now. Only then does the wanted file go in.
The phase is read from the servers. A key goes only once nothing writes with it and no stored object has it.
"""

import contextlib
from collections.abc import Iterator

from ....module_utils._contract import flags as _flags, operations as ops
from ....module_utils._contract.encryption import (
    ACCEPTING_FILE,
    ACCEPTING_MOUNT,
    ACCEPTING_PREFIX,
    FLAG,
    IDENTITY,
    Rules,
    describe,
    keys_for,
    own_path,
    prefix_of,
    resources_of,
    rules_of,
)
from ....module_utils._contract.errors import Refused
from ....module_utils._contract.names import APISERVER, Mount
from ....module_utils._contract.observation import Host
from ..._cluster.cluster import Cluster
from ..._input.settings import Settings
from ..._plan.steps import Step
from ..._words import listing
from .. import rolling
from ..rolling import Change
from . import wishes

_REWRITE = "kubectl get secrets -A -o json | kubectl replace -f -"


def question(settings: Settings) -> ops.Questions:
    """The hosts get digests in place of the keys."""
    given: dict[str, Rules | None] = dict.fromkeys(settings.files)
    for path, content in settings.files.items():
        with contextlib.suppress(Refused):
            given[path] = rules_of(content or "", path)
    flags = {name: values for name, values in settings.apiserver_args.items() if name == FLAG}
    return {"encryption": (flags, settings.apiserver_mounts, given)}


def refusals(cluster: Cluster) -> Iterator[str]:
    hosts = _servers(cluster)
    if not any(wishes.lacking(cluster, host.name, APISERVER) for host in hosts):
        return
    unreadable = [host for host in hosts if host.answers.encryption["wanted"] is None]
    for host in unreadable:
        yield (
            f"{host.name}: {host.answers.encryption['path']} would be no valid EncryptionConfiguration. Give "
            "one in quorate_files, or repair the file."
        )
    if unreadable:
        return
    wanted = hosts[0].answers.encryption["wanted"] or {}
    odd = [host.name for host in hosts if host.answers.encryption["wanted"] != wanted]
    if odd:
        yield (
            f"The API servers on {hosts[0].name} and {listing(odd)} would have different encryption keys. "
            "Give the file for all of them in quorate_files."
        )
        return
    for resource in _resources(cluster):
        for key, need in _needed(hosts, resource, keys_for(wanted, resource)).items():
            yield (
                f"The change drops {describe(key)} for {resource}, but {need}. Keep it in the list, behind "
                f"the new key. Then rewrite what is stored, as with `{_REWRITE}`, and drop it in a later run."
            )


def accept(cluster: Cluster) -> Step | None:
    """A rule that must come before any other change of an API server."""
    hosts = _servers(cluster)
    for host in hosts if len(hosts) > 1 else ():
        wanted = host.answers.encryption["wanted"] or {}
        known = {resource: _known(host, resource) for resource in _resources(cluster)}
        new = [
            keys_for(wanted, each)[0] for each, keys in known.items() if keys_for(wanted, each)[0] not in keys
        ]
        change = wishes.lacking(cluster, host.name, APISERVER)
        if not new or not change:
            continue
        inside = ACCEPTING_PREFIX + own_path(_flags.last(wishes.after(cluster, host, APISERVER).flags, FLAG))
        mount = Mount(
            name=ACCEPTING_MOUNT, hostPath=ACCEPTING_FILE, mountPath=inside, readOnly=True, pathType="File"
        )
        mounts = {**change.mounts, ACCEPTING_MOUNT: mount}
        flags, path = {**change.flags, FLAG: [inside]}, host.answers.encryption["path"]
        writers = {resource: each[0] for resource, each in known.items()}
        keys = listing(dict.fromkeys(map(describe, new)))
        step = rolling.restart(
            cluster,
            host.name,
            APISERVER,
            kind="accept_keys",
            title=f"Restart {APISERVER} on {host.name} to accept {keys}",
            reason="every API server must read with a key before any writes with it",
            change=Change(flags, mounts, change.files, accept={"path": path, "writers": writers}),
            diff=list(wishes.diff(host.pods[APISERVER].flags, change)),
        )
        files = {name: content for name, content in change.files.items() if name != path}
        wishes.apply(host, APISERVER, Change(flags, mounts, {**files, ACCEPTING_FILE: ""}))
        host.pods[APISERVER].keys = {
            each: [first, *keys_for(wanted, each)] for each, first in writers.items()
        }
        host.answers.encryption["unread"] = False
        return step
    return None


def _servers(cluster: Cluster) -> list[Host]:
    return [
        host for host in map(cluster.host, rolling.hosts_of(cluster, APISERVER)) if host.answers.encryption
    ]


def _resources(cluster: Cluster) -> list[str]:
    hosts = _servers(cluster)
    return resources_of(
        rules or {}
        for host in hosts
        for rules in (host.pods[APISERVER].keys, host.answers.encryption["wanted"])
    )


def _stored(host: Host, resource: str) -> dict[str, str]:
    return dict(host.answers.encryption["stored"].get(resource, {}))


def _known(host: Host, resource: str) -> list[str]:
    """The keys that the server surely reads with, the one that may write first.

    Where its file is newer than the process, or broken, only the stored objects show which those are.
    """
    rules = host.pods[APISERVER].keys
    keys = keys_for((host.answers.encryption["wanted"] or {}) if rules is None else rules, resource)
    if rules is not None and not host.answers.encryption["unread"]:
        return keys
    used = [key for key in keys if prefix_of(key) in _stored(host, resource)]
    return sorted(used, key=lambda key: key == IDENTITY) or keys


def _needed(hosts: list[Host], resource: str, wanted: list[str]) -> dict[str, str]:
    """The keys that are not wanted but needed, and why."""
    present = {key for host in hosts for key in _known(host, resource)}
    needs = {_known(host, resource)[0]: f"{host.name} still writes with it" for host in reversed(hosts)}
    for host in hosts:
        for prefix, example in _stored(host, resource).items():
            # A value names its key, but cannot tell two secrets of that name apart.
            keys = {key for key in present if prefix_of(key) == prefix}
            keys = keys or {key for key in wanted if prefix_of(key) == prefix} or {prefix}
            if keys.isdisjoint(wanted):
                needs[min(keys)] = f"stored objects need it, such as {example}"
    return {key: need for key, need in needs.items() if key not in wanted}
