"""What a machine would answer to the questions that only some goals ask."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence

from plugins.module_utils._contract import operations as ops
from plugins.module_utils._contract.configuration import undoing
from plugins.module_utils._contract.encryption import FLAG, Rules, own_path, rules_of
from plugins.module_utils._contract.flags import Flags
from plugins.module_utils._contract.names import Mount
from plugins.module_utils._contract.observation import (
    Encryption,
    File,
    Foresight,
    HandEdits,
    Host,
    Progress,
    Rotatable,
    Upgrade,
)

from . import keys
from .backups import restore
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
# From which minor version on a kubelet rejects an argument, and in which words.
REJECTED = {
    "--pod-infra-container-image=": (35, "unknown flag"),
    "--feature-gates=AppArmor=true": (33, "unrecognized feature gate"),
    "--feature-gates=SidecarContainers=false": (33, "feature is locked to true"),
}


def of(component: str, named: Named) -> dict[str, str]:
    return {name: value for (owner, name), value in sorted(named) if owner == component}


def volumes(component: str, mounts: Named) -> list[Mount]:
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


def upgrade(world: World, machine: Machine, serves: bool, version: str, patches: str) -> Upgrade:
    def facts(target: str) -> dict[str, str]:
        kind, _, number = target.partition("-")
        if kind != "kubernetes" or not machine.pods:
            return {}
        return {"etcd_tag": f"{kubeadm_etcd(number)}-0"}

    def said(number: str, arguments: tuple[str, ...]) -> Foresight:
        gone = {each: why for each, (since, why) in REJECTED.items() if numbers(number)[1] >= since}
        return {
            "basis": {},
            "etcd_tag": f"{kubeadm_etcd(number)}-0",
            "addons": kubeadm_addons(number),
            "rejections": {each: gone.get(each, "") for each in arguments},
        }

    edits: dict[str, HandEdits] = {
        component: {
            "flags": {n: [v] for n, v in of(component, machine.flags - rendered(world)).items()},
            "mounts": {each["name"]: each for each in volumes(component, machine.mounts - world.mounts)},
            "environment": {},
            "other": [],
        }
        for component in sorted(PLANE)
        if serves and version and {machine.version(each) for each in PLANE} != {version}
    }
    return Upgrade(
        targets={target: facts(target) for target in machine.targets},
        foresight={number: said(number, arguments) for number, arguments in machine.foreseen},
        patches={"kube-apiserver.yaml": "0a"} if machine.patched else {},
        kubelet_configuration=json.dumps(dict(sorted(machine.kubelet_settings))) if version else None,
        cluster_kubelet="{}" if serves else "",
        addons={name: {"image": image, "foreign": False} for name, image in sorted(world.addons) if serves},
        hand_edits={component: edit for component, edit in edits.items() if any(edit.values())},
    )


def add(world: World, machine: Machine, host: Host, asked: ops.Questions) -> None:
    answers = host.answers
    if "upgrade" in asked:
        host.upgrade = upgrade(world, machine, host.serves, *asked["upgrade"])
    if "encryption" in asked and API in machine.pods:
        answers.encryption = _encryption(world, machine, asked["encryption"][0], asked["encryption"][2])
    if "files" in asked:
        answers.files = _files(machine, asked["files"])
    if "endpoint" in asked and not world.answers_at(asked["endpoint"]):
        answers.wanted_endpoint_problem = "connection refused"
    if host.serves:
        answers.default_flags = {API: list(of(API, KUBEADM_FLAGS))} if asked.get("default_flags") else {}
        answers.drain_losses = _losses(world, asked["drain"]) if "drain" in asked else None
        answers.ledger = json.loads(world.ledger) if asked.get("ledger") else None
    if "kubelet_config" in asked and machine.node_name:
        patch = asked["kubelet_config"]
        undo = undoing(dict(machine.kubelet_settings), patch)
        problem = "it knows no field maxPod" * ("maxPod" in patch)
        answers.kubelet_change = {
            "is_due": bool(undo) or "configuring" in machine.marks,
            "undo": undo,
            "problem": problem,
        }
        answers.kubelet_unrecorded = host.serves and bool(undoing(dict(world.kubelet_settings), patch))
    for component, names in asked.get("flag_names", {}).items():
        answers.unknown_flags[component] = [name for name in names if name == "no-such-flag"]
    for kind in (kind for kind in asked.get("rotate", ()) if keys.is_concerned(machine, kind)):
        leaves = {"/pki/leaf.crt": ""} if kind.endswith("_ca") else {}
        answers.rotatable[kind] = Rotatable("", keys.may_sign(world, machine, kind), leaves)
        if host.serves and kind in ("cluster_ca", "service_account_key"):
            answers.token_holders = {"kube-system/daemonset/kube-proxy": 9000, "default/pod/new": -1}
            answers.token_secrets = ["default/deployer"]
    if "restore" in asked:
        host.restore = restore(machine, asked["restore"])
        if machine.unit or "etcd" in machine.pods:
            host.identity = {
                "name": machine.member_name,
                "peer_urls": [peer_url(machine.address)],
            }
            host.progress = (
                Progress(term=2, index=machine.index, revision=machine.index, size=0)
                if machine.data
                else None
            )
    if asked.get("restore_tool") and machine.lacks_etcdutl and "etcd" not in dict(machine.staged):
        answers.restore_tool_problem = "It has no etcdutl."


def _files(machine: Machine, paths: Sequence[str]) -> dict[str, File]:
    backups = {f"/backups/{number}" for number, _ in enumerate(machine.snapshots, 1)}
    directories = {path.rpartition("/")[0] for path, _ in machine.files} | backups
    found = {path: hashlib.sha256(text.encode()).hexdigest() for path, text in machine.files}
    found |= dict.fromkeys(directories, "")
    return {p: {"sha256": found[p], "age": machine.age(p, 9000)} for p in paths if p in found}


def _encryption(
    world: World, machine: Machine, flags: Flags, given: Mapping[str, Rules | None]
) -> Encryption:
    path = "".join(flags.get(FLAG, [own_path(of(API, machine.flags).get(FLAG, ""))]))
    return {
        "path": path,
        "wanted": given[path] if path in given else keys_in(machine, path),
        "unread": machine.age(path_of(machine), 9000) < machine.age(API, 600),
        "stored": {"secrets": dict.fromkeys(prefixes(world), "/registry/secrets/default/one")},
    }


def _losses(world: World, workers: bool) -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = {}
    for each in world.machines.values():
        for pod, kind in sorted(each.workloads) if workers or each.pods or each.data else ():
            found.setdefault(each.node_name, {}).setdefault(kind, []).append(pod)
    return found
