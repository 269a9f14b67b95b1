"""The invariants and goals of the playbooks other than scale.yml, judged on the world itself."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator

from . import invariants
from .answers import CLIENT, rendered
from .situation import Situation
from .world import API, DAY, LOCAL, PLANE, Machine, World, client_url, kubeadm_etcd, numbers

Checks = dict[str, object]


def broken_by(asked: Situation, before: World, after: World, actor: str) -> Iterator[str]:
    if before.margin >= 0 > after.margin and asked.playbook != "restore":
        yield "2: quorum is lost"
    for voter in set(before.voters) - set(after.voters) if asked.playbook != "restore" else ():
        if not any(voter.id in each.members for m in before.machines.values() for each in m.snapshots):
            yield f"8: {voter.name} is removed with no snapshot"
    old, new = before.machines.get(actor), after.machines.get(actor)
    for component in ("etcd", *PLANE, "kubelet") if old and new else ():
        assert old and new
        was, now = numbers(old.version(component)), numbers(new.version(component))
        if now < was or (component != "kubelet" and now[1] > was[1] + 1):
            yield f"{component} on {actor} goes from {was} to {now}"
        if now != was and component != "kubelet" and not any(m.snapshots for m in before.machines.values()):
            yield f"8: {component} is upgraded with no snapshot"
        servers = [numbers(m.version(API)) for m in after.machines.values() if API in m.pods]
        if now != was and component == "kubelet" and now > min(servers):
            yield f"the kubelet on {actor} is newer than an API server"
        if now != was and component == API and now[1] > min(servers)[1] + 1:
            yield "the API servers are two minor versions apart"


def misjudged(asked: Situation, before: World, after: World, actor: str) -> Iterator[str]:
    def undisturbed(world: World) -> set[str]:
        busy = {n for n, m in world.machines.items() if API in m.pending or "upgrading" in m.marks}
        return set(world.serving) - busy

    for name in undisturbed(before) - undisturbed(after) if asked.playbook != "restore" else ():
        if not undisturbed(after) and len(asked.wanted_planes) > 1:
            yield f"3: the last API server, on {name}, is stopped"
        if asked.settings.lb_hook_before and after.machines[name].address in after.backends:
            yield f"3: the API server on {name} is stopped before its hook has run"
    drained = [name for name, node in after.nodes.items() if node.cordoned]
    if asked.settings.worker_batch == "1" and len(drained) > 1:
        yield f"5: {drained} are drained together"


def obstacles(asked: Situation, world: World) -> Iterator[str]:
    if asked.playbook == "remediate":
        dead = [name for name, machine in world.machines.items() if not machine.up]
        yield from ["too much is dead"] * (len(dead) > 1 or len(dead) > len(asked.spares))
        yield from ["quorum or the API is lost"] * (not world.serving)
    else:
        yield from invariants.obstacles(asked, world)
        yield from (f"{name} is down" for name in asked.workers if not world.machines[name].up)


def shortfalls(asked: Situation, world: World) -> Iterator[str]:
    names = _standing(asked, world)
    hosts = [world.machines[name] for name in sorted(names)]
    checks = {
        "every member is a live voter": world.live_voters == list(world.members),
        "the members are as many as wanted": len(world.members) == len(asked.wanted_members),
        "the API servers serve": len(names & set(world.serving)) == len(asked.wanted_planes),
        "every component runs": all(m.runs(each) for m in hosts if m.pods for each in PLANE),
        "nothing is left unfinished": not any(m.marks or m.parked or m.pending for m in hosts),
        "no Node is cordoned": not any(node.cordoned for node in world.nodes.values()),
        "the load balancer has its backends": all(m.address in world.backends for m in hosts if m.pods)
        or not asked.settings.lb_hook_after,
        **_GOALS.get(asked.playbook, lambda *_: {})(asked, world, hosts),
    }
    yield from (f"not so: {claim}" for claim, holds in checks.items() if not holds)


def _standing(asked: Situation, world: World) -> set[str]:
    """The wanted hosts, with the spares that have a member in place of those that lost theirs."""
    members = {member.id for member in world.members}
    used = {name for name in asked.spares if world.machines[name].data in members}
    out = {name for name in asked.wanted_members if used and world.machines[name].data not in members}
    return (asked.wanted - out) | used


def _upgraded(asked: Situation, world: World, hosts: list[Machine]) -> Checks:
    settings, planes = asked.settings, [machine for machine in hosts if machine.pods]
    if asked.limit is not None:
        outside = [name for name in world.machines if name not in asked.limit]
        unchanged = (world.machines[n].versions == asked.world.machines[n].versions for n in outside)
        return {"no version changes outside the limit": all(unchanged)}
    target = str(settings.kube_version[-1]) if settings.kube_version else asked.world.version
    (etcd, *rest) = {machine.version("etcd") for machine in hosts if machine.data}
    began = max((m.version("etcd") for m in asked.world.machines.values() if m.data), key=numbers)
    own_pin = asked.world.pin != asked.world.our_pin
    follows = world.stacked and settings.kube_version and not settings.keep_etcd and not own_pin
    wanted = max(began, kubeadm_etcd(target), key=numbers) if follows else began
    kubelets = [
        m for name, m in world.machines.items() if m.kubelet and name in (*asked.wanted, *asked.workers)
    ]
    urls = {LOCAL} if world.stacked else {client_url(member.address) for member in world.members}
    edits = {each for machine in asked.world.machines.values() for each in machine.flags}
    return {
        "the control plane is there": all(m.version(each) == target for m in planes for each in PLANE),
        "the kubelets are there": all(machine.version("kubelet") == target for machine in kubelets),
        "kubeadm-config is there": world.version == target,
        "etcd is there": not rest and etcd == str([wanted, *settings.etcd_version][-1]),
        "10: kubeadm would keep etcd": not world.stacked
        or (world.pin.removesuffix("-0") or kubeadm_etcd(target)) == etcd,
        "10: our pin is gone once kubeadm has reached it": world.our_pin != f"{kubeadm_etcd(target)}-0"
        or not settings.kube_version,
        "--etcd-servers matches the layout": all(set(machine.etcd_servers) == urls for machine in planes),
        "hand edits are kept": settings.hand_edits != "keep" or all(m.flags >= edits for m in planes),
        "every node has the patches": len({machine.patched for machine in planes}) < 2,
    }


def _reconfigured(asked: Situation, world: World, hosts: list[Machine]) -> Checks:
    settings, planes = asked.settings, [machine for machine in hosts if machine.pods]
    wishes = {
        API: settings.apiserver_args,
        "kube-scheduler": settings.scheduler_args,
        "etcd": settings.etcd_args,
    }
    return {
        "the flags are set": all(
            dict(machine.flags).get((component, name), "") == ",".join(values)
            for component, flags in wishes.items()
            for name, values in flags.items()
            if name != "etcd-servers"
            for machine in hosts
            if (machine.data if component == "etcd" else machine.pods)
        ),
        "10: kubeadm would keep them": all(
            {each for each in m.flags if world.stacked or each[0][0] != "etcd"} == rendered(world)
            and {each for each in m.mounts if each[0][0] != "etcd"} == world.mounts
            for m in planes
        ),
        "the files are written, and read": all(
            dict(machine.files).get(path) == text
            and all(_has_read(machine, c, path) for (c, _), at in machine.mounts if path.startswith(at))
            for path, text in settings.files.items()
            for machine in planes
        ),
    }


def _restarted(asked: Situation, world: World, hosts: list[Machine]) -> Checks:
    return {
        f"{component} on {machine.hostname} is new if it is within the limit": (component in machine.events)
        == asked.inventory.includes(machine.hostname)
        for component in asked.settings.components
        for machine in hosts
        if (machine.data if component == "etcd" else machine.pods)
    }


def _renewed(asked: Situation, world: World, hosts: list[Machine]) -> Checks:
    names, within = set(asked.settings.apiserver_names), min(asked.settings.renew_within, 364 * DAY)
    readers = {CLIENT: API, "/etc/kubernetes/scheduler.conf": "kube-scheduler"}
    return {
        "nothing expires soon": all(days * DAY > within for m in hosts for _, days in m.certificates),
        "the names are there": all(m.added_names >= names for m in hosts if m.pods),
        "10: the names are recorded": set(world.cert_names) >= names,
        "each is read": all(_has_read(m, reader, path) for m in hosts for path, reader in readers.items()),
    }


def _remediated(asked: Situation, world: World, hosts: list[Machine]) -> Checks:
    entries = json.loads(world.ledger).get("hosts", {}).values()
    return {"no attempt is open": not any(entry["active"] for entry in entries)}


def _restored(asked: Situation, world: World, hosts: list[Machine]) -> Checks:
    kubelets = [machine for machine in world.machines.values() if machine.up and machine.kubelet]
    return {
        "all are of the new cluster": {m.cluster_id for m in hosts if m.data} == {world.cluster_id} == {"c2"},
        "every kubelet is new": all("kubelet" in machine.events for machine in kubelets),
    }


def _defragmented(asked: Situation, world: World, hosts: list[Machine]) -> Checks:
    return {"space is won back": not world.alarm and all(machine.unused < 34 for machine in hosts)}


def _has_read(machine: Machine, component: str, path: str) -> bool:
    return machine.age(component, 600) < machine.age(path, 9000)


_GOALS: dict[str, Callable[[Situation, World, list[Machine]], Checks]] = {
    "upgrade": _upgraded,
    "reconfigure": _reconfigured,
    "restart": _restarted,
    "renew_certs": _renewed,
    "remediate": _remediated,
    "restore": _restored,
    "defrag": _defragmented,
    "backup": lambda asked, world, hosts: {"there is a backup": any(m.snapshots for m in hosts)},
}
