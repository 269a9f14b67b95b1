"""The invariants and goals of the playbooks other than scale.yml, judged on the world itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from . import backups, encryption, invariants, keys
from .answers import CLIENT, rendered
from .situation import Situation
from .state import Move
from .world import API, DAY, LOCAL, PLANE, Machine, World, client_url, kubeadm_etcd, numbers

Checks = dict[str, object]


def broken_by(asked: Situation, move: Move) -> Iterator[str]:
    before, after, actor = move.before, move.after, move.actor
    if asked.playbook != "restore" and before.members != after.members:
        yield "7: the members change"
    yield from encryption.unreadable(after)
    yield from keys.locked_out(after)
    for kind, own in after.machines[actor].keys if actor else ():
        is_dropped = own.trusts < before.machines[actor].key(kind).trusts
        if is_dropped and kind != keys.ENCRYPTION and not asked.settings.rotate_confirm:
            yield f"7: the old {kind} is dropped on {actor} with no confirmation"
    if actor:
        yield from _version_changes(before, after, actor)


def _version_changes(before: World, after: World, actor: str) -> Iterator[str]:
    old, new = before.machines[actor], after.machines[actor]
    for component in ("etcd", *PLANE, "kubelet"):
        if old.version(component) == new.version(component):
            continue
        was, now = numbers(old.version(component)), numbers(new.version(component))
        if now < was or (component != "kubelet" and now[1] > was[1] + 1):
            yield f"5: {component} on {actor} goes from {was} to {now}"
        if component != "kubelet" and not before.has_fresh_snapshot:
            yield f"8: {component} is upgraded with no fresh snapshot"
        least = (
            {6: (3, 5, 32), 7: (3, 6, 11)}.get(now[1], ()) if component == "etcd" and now[1] > was[1] else ()
        )
        if any(numbers(m.version("etcd")) < least for m in before.machines.values() if m.data):
            yield f"etcd on {actor} goes to {now} while a member is older than {least}"
        oldest = min(numbers(m.version(API)) for m in after.machines.values() if API in m.pods)
        if component == "kubelet" and now > oldest:
            yield f"the kubelet on {actor} is newer than an API server"
        if component == API and now[1] > oldest[1] + 1:
            yield "the API servers are two minor versions apart"


def misjudged(asked: Situation, move: Move) -> Iterator[str]:
    if asked.playbook != "restore":
        yield from _member_stops(asked, move)
        yield from _apiserver_stops(asked, move)
        yield from invariants.readmitted_early(move)
        yield from invariants.address_stranded(move)
    before, after, actor = move.before, move.after, move.actor
    if actor and before.machines[actor].versions != after.machines[actor].versions:
        for name, machine in after.machines.items():
            if name != actor and machine.up and (machine.pending or "upgrading" in machine.marks):
                yield f"5: {actor} is upgraded while {name} has not passed its gate"
    # A batch is of Nodes that come back. As in scale.yml, one that leaves stays drained until it is deleted.
    leavers = {after.machines[name].hostname for name in asked.leaving}
    drained = [name for name, node in after.nodes.items() if node.cordoned and name not in leavers]
    if asked.settings.worker_batch == "1" and len(drained) > 1:
        yield f"5: {drained} are drained together"
    # The model takes a step's threads one after another, so the world never shows this.
    batch = asked.settings.worker_batch
    if move.step.kind == "upgrade_kubelet" and batch.isdigit() and len(move.step.sequences) > int(batch):
        yield f"5: {move.step.subject} is more than one batch"


def _member_stops(asked: Situation, move: Move) -> Iterator[str]:
    """A member that has been restarted counts as away until it has passed its gate."""

    def has_majority(world: World) -> bool:
        away = {machine.data for machine in world.machines.values() if "etcd" in machine.pending}
        return sum(voter.id not in away for voter in world.live_voters) > len(world.voters) // 2

    if has_majority(move.before) and not has_majority(move.after):
        if not _may_pause(asked, move.after):
            yield f"2: quorum is lost while the member on {move.actor} is away"
        elif not move.step.notice:
            yield "3: etcd stops unannounced"


def _may_pause(asked: Situation, world: World) -> bool:
    return len(world.voters) == 1 or (len(world.voters) == 2 and asked.settings.allow_outage)


def _apiserver_stops(asked: Situation, move: Move) -> Iterator[str]:
    def undisturbed(world: World) -> set[str]:
        busy = {n for n, m in world.machines.items() if API in m.pending or "upgrading" in m.marks}
        return set(world.serving) - busy

    before, after, name = move.before, move.after, move.actor
    if name in undisturbed(before) - undisturbed(after):
        with_etcd = after.margin < 0 and _may_pause(asked, after)
        if not undisturbed(after) and len(asked.wanted_planes) > 1 and not with_etcd:
            yield f"3: the last API server, on {name}, is stopped"
        if not undisturbed(after) and not move.step.notice:
            yield "3: the only API server stops unannounced"
        stopped = API in after.machines[name].parked | after.machines[name].pending or after.margin >= 0
        if stopped and asked.settings.lb_hook_before and after.machines[name].address in after.backends:
            yield f"3: the API server on {name} is stopped before its hook has run"


def obstacles(asked: Situation, world: World) -> Iterator[str]:
    """What a run of ours has parked is no obstacle: the next one has to bring it back."""
    resumed = world.copy()
    for machine in resumed.machines.values():
        machine.parked, machine.unit = frozenset(), machine.unit.replace("paused", "active")
    yield from invariants.obstacles(asked, resumed)
    yield from (f"{name} is down" for name in asked.workers if not world.machines[name].up)
    if len(world.voters) == 2 and not asked.settings.allow_outage:
        yield "restarting one of two voters needs consent"


def shortfalls(asked: Situation, world: World) -> Iterator[str]:
    names = asked.wanted
    hosts = [world.machines[name] for name in sorted(names)]
    checks = {
        "every member is a live voter": world.live_voters == list(world.members),
        "the members are as many as wanted": len(world.members) == len(asked.wanted_members),
        "the API servers serve": len(names & set(world.serving)) == len(asked.wanted_planes),
        "every component runs": all(m.runs(each) for m in hosts if m.pods for each in PLANE),
        "nothing is left unfinished": not any(m.marks or m.parked or m.pending for m in hosts),
        "keepalived runs": all(m.keepalived in ("", "running") for m in hosts),
        "no Node is cordoned": not any(node.cordoned for node in world.nodes.values()),
        "the load balancer has its backends": all(m.address in world.backends for m in hosts if m.pods)
        or not asked.settings.lb_hook_after,
        **_GOALS.get(asked.playbook, lambda *_: {})(asked, world, hosts),
    }
    yield from (f"not so: {claim}" for claim, holds in checks.items() if not holds)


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
        "10: the kubelets and their ConfigMap have the settings": all(
            set(settings.kubelet_config.items()) <= each
            for each in (
                world.kubelet_settings,
                *(m.kubelet_settings for m in world.machines.values() if m.node_name),
            )
        ),
        "the files are written, and read": all(
            dict(machine.files).get(path) == text
            and all(_has_read(machine, c, path) for (c, _), at in machine.mounts if path.startswith(at))
            for path, text in settings.files.items()
            for machine in planes
        ),
    }


def _maintained(asked: Situation, world: World, hosts: list[Machine]) -> Checks:
    return {
        f"{name} is maintained if it is within the limit": machine.maintained
        == asked.inventory.includes(name)
        and not machine.marks
        for name, machine in world.machines.items()
    }


def _rotated(asked: Situation, world: World, hosts: list[Machine]) -> Checks:
    kinds = asked.settings.rotate
    held = [m.key(kind) for m in world.machines.values() for kind in kinds if keys.is_concerned(m, kind)]
    if asked.settings.rotate_confirm or kinds == (keys.ENCRYPTION,):
        return {
            "only new keys are trusted": all(each.is_rotated and each.trusts == {each.uses} for each in held)
        }
    return {
        "nothing is left unfinished": not any(m.parked or m.pending for m in hosts),
        "the new keys are used, and the old trusted": all(
            e.uses == e.staged and len(e.trusts) == 2 for e in held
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
        "no CA ends within a year": world.external_ca
        or all(m.ca_days > 365 for m in world.machines.values()),
        "the names are there": all(m.added_names >= names for m in hosts if m.pods),
        "10: the names are recorded": set(world.cert_names) >= names,
        "each is read": all(_has_read(m, reader, path) for m in hosts for path, reader in readers.items()),
    }


def _restored(asked: Situation, world: World, hosts: list[Machine]) -> Checks:
    kubelets = [machine for machine in world.machines.values() if machine.up and machine.kubelet]
    ids = {world.cluster_id, *(machine.cluster_id for machine in hosts if machine.data)}
    return {
        "14: all hold the data that was asked for": ids == {backups.wanted_cluster(asked.settings)},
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
    "maintain": _maintained,
    "rotate": _rotated,
    "renew_certs": _renewed,
    "restore": _restored,
    "defrag": _defragmented,
    "backup": lambda asked, world, hosts: {"there is a backup": any(m.snapshots for m in hosts)},
}
