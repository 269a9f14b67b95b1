"""What a machine would answer to the questions that only some goals ask."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from plugins.module_utils._host.encryption_keys import own_path
from plugins.module_utils._pods.encryption import FLAG, Rules, rules_of

from .backups import restore as restore
from .encryption import path_of, prefixes
from .world import (
    API,
    KUBEADM_FLAGS,
    PLANE,
    Machine,
    Named,
    World,
    kubeadm_addons,
    kubeadm_etcd,
    numbers,
    peer_url,
)

SERVING, CLIENT = "/pki/apiserver.crt", "/pki/apiserver-kubelet-client.crt"
Answer = dict[str, Any]
# From which minor version on a kubelet rejects an argument, and in which words.
REJECTED = {
    "--pod-infra-container-image=": (35, "unknown flag"),
    "--feature-gates=AppArmor=true": (33, "unrecognized feature gate"),
    "--feature-gates=SidecarContainers=false": (33, "feature is locked to true"),
}


def of(component: str, named: Named) -> dict[str, str]:
    return {name: value for (owner, name), value in sorted(named) if owner == component}


def volumes(component: str, mounts: Named) -> list[dict[str, Any]]:
    return [
        {"name": name, "hostPath": paths[0], "mountPath": paths[-1], "readOnly": True, "pathType": ""}
        for name, both in of(component, mounts).items()
        for paths in [both.split(":")]
    ]


def keys_in(machine: Machine, path: str) -> Rules:
    return rules_of(dict(machine.files)[path], path) if path else {}


def rendered(world: World) -> Named:
    """The flags that kubeadm would write."""
    return frozenset({**dict(KUBEADM_FLAGS), **dict(world.flags)}.items())


def upgrade(world: World, machine: Machine, serves: bool, version: str, patches: str) -> Answer:
    def facts(target: str) -> dict[str, str]:
        kind, _, number = target.partition("-")
        if kind != "kubernetes" or not machine.pods:
            return {}
        return {"etcd_tag": f"{kubeadm_etcd(number)}-0"}

    def said(number: str, arguments: tuple[str, ...]) -> Answer:
        gone = {each: why for each, (since, why) in REJECTED.items() if numbers(number)[1] >= since}
        return {
            "basis": {},
            "etcd_tag": f"{kubeadm_etcd(number)}-0",
            "addons": kubeadm_addons(number),
            "rejections": {each: gone.get(each, "") for each in arguments},
        }

    edits = {
        component: {
            "flags": {n: [v] for n, v in of(component, machine.flags - rendered(world)).items()},
            "mounts": {each["name"]: each for each in volumes(component, machine.mounts - world.mounts)},
            "environment": {},
            "other": [],
        }
        for component in sorted(PLANE)
        if serves and version and {machine.version(each) for each in PLANE} != {version}
    }
    return {
        "targets": {target: facts(target) for target in machine.targets},
        "foresight": {number: said(number, arguments) for number, arguments in machine.foreseen},
        "patches": {"kube-apiserver.yaml": "0a"} if machine.patched else {},
        "kubelet_configuration": json.dumps(dict(sorted(machine.kubelet_settings))) if version else None,
        "cluster_kubelet": "{}" if serves else "",
        "addons": {
            name: {"image": image, "foreign": False} for name, image in sorted(world.addons) if serves
        },
        "hand_edits": {component: edit for component, edit in edits.items() if any(edit.values())},
    }


def defaults(world: World, machine: Machine, serves: bool) -> Answer:
    return {"default_flags": {API: list(of(API, KUBEADM_FLAGS))}} if serves else {}


def files(world: World, machine: Machine, serves: bool, paths: Sequence[str]) -> Answer:
    backups = {f"/backups/{number}" for number, _ in enumerate(machine.snapshots, 1)}
    directories = {path.rpartition("/")[0] for path, _ in machine.files} | backups
    found = {path: hashlib.sha256(text.encode()).hexdigest() for path, text in machine.files}
    found |= dict.fromkeys(directories, "")
    return {"files": {p: {"sha256": found[p], "age": machine.age(p, 9000)} for p in paths if p in found}}


def encryption(
    world: World, machine: Machine, serves: bool, flags: Answer, mounts: Answer, given: Answer
) -> Answer:
    if API not in machine.pods:
        return {}
    path = "".join(flags.get(FLAG, [own_path(of(API, machine.flags).get(FLAG, ""))]))
    return {
        "encryption": {
            "path": path,
            "wanted": given[path] if path in given else keys_in(machine, path),
            "unread": machine.age(path_of(machine), 9000) < machine.age(API, 600),
            "stored": {"secrets": dict.fromkeys(prefixes(world), "/registry/secrets/default/one")},
        }
    }


def endpoint(world: World, machine: Machine, serves: bool, wanted: str) -> Answer:
    return {} if world.answers_at(wanted) else {"wanted_endpoint_problem": "connection refused"}


def drain(world: World, machine: Machine, serves: bool, workers: bool) -> Answer:
    found: dict[str, dict[str, list[str]]] = {}
    for each in world.machines.values():
        for pod, kind in sorted(each.workloads) if workers or each.pods or each.data else ():
            found.setdefault(each.node_name, {}).setdefault(kind, []).append(pod)
    return {"drain_losses": found} if serves else {}


def ledger(world: World, machine: Machine, serves: bool) -> Answer:
    return {"ledger": json.loads(world.ledger)} if serves else {}


def recovery(world: World, machine: Machine, serves: bool) -> Answer:
    identity = {"name": machine.member_name, "peer_urls": [peer_url(machine.address)], "wal_dir": ""}
    progress = {"term": 2, "index": machine.index, "revision": machine.index} if machine.data else None
    return {"identity": identity, "progress": progress} if machine.unit or "etcd" in machine.pods else {}
