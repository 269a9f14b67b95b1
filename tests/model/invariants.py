"""The design's invariants and the goal, judged on the world itself and never on a picture of it."""

from __future__ import annotations

from collections.abc import Iterator

from .situation import Situation
from .state import Move
from .world import API, LOCAL, PLANE, Member, World, client_url, host, peer_url


def is_asked(asked: Situation, member: Member) -> bool:
    """Whether the operator asked for the member's removal."""
    leaving = [asked.world.machines[name] for name in asked.leaving]
    if any(member.id == m.data or (member.learner and member.address == m.address) for m in leaving):
        return True
    named = {each.lower().removeprefix("0x").lstrip("0") for each in asked.settings.remove_members}
    return member in asked.world.members and not named.isdisjoint({member.id, member.name})


def broken_by(asked: Situation, move: Move) -> Iterator[str]:
    """What one part of a call has violated. No fault excuses these."""
    before, after = move.before, move.after
    if before.margin >= 0 > after.margin:
        yield "2: quorum is lost"
    for member in set(before.running) & set(after.members) - set(after.running):
        yield f"2: {member.name} is stopped before it is removed"
    held = {machine.data for machine in before.machines.values()} - {m.data for m in after.machines.values()}
    for member in after.voters:
        if member.id in held:
            yield f"8: the data of the voter {member.name} is moved aside"
    for voter in before.voters:
        if voter not in after.voters:
            yield from _removal(asked, before, voter)


def misjudged(asked: Situation, move: Move) -> Iterator[str]:
    """The same for promises that hold only if no host has died or come back since the observation."""
    before, after, actor = move.before, move.after, move.actor
    yield from readmitted_early(move)
    yield from address_stranded(move)
    wanted = [before.machines[name] for name in asked.wanted_members]
    making_way = any(is_asked(asked, v) and v.address == m.address for v in before.voters for m in wanted)
    for voter in set(before.live_voters) - set(after.voters):
        if len(after.voters) < len(wanted) and not making_way:
            yield f"2: the live member {voter.name} leaves before its replacement has come"
    for name in before.nodes.keys() - after.nodes.keys():
        for owner, machine in after.machines.items():
            if machine.node_name == name and owner in after.serving:
                yield f"7: the Node of {owner} is deleted while it serves"
    for name in set(before.serving) - set(after.serving):
        if name != actor:
            yield f"6: the API server on {name} loses its last member"
        elif not after.serving:
            yield f"3: the last API server, on {name}, is stopped"
        elif asked.settings.lb_hook_before and after.machines[name].address in after.backends:
            yield f"3: the API server on {name} is stopped before its hook has run"
    for name in asked.workers:
        reached = [
            {
                world.machines[each].address
                for each in world.serving
                if API not in world.machines[each].pending
            }
            & set(world.machines[name].proxy)
            for world in (before, after)
        ]
        others = set(after.serving) - {actor}
        if reached[0] and not reached[1] and others and after.machines[name].up:
            yield f"3: the proxy on {name} is left with no server, although {min(others)} serves"
    restarting = [n for n, m in after.machines.items() if m.up and API in m.pending and n in asked.wanted]
    joined = [name for name in restarting if "joining" not in after.machines[name].marks]
    if len(joined) > 1 and actor in joined and API not in before.machines[actor].pending:
        yield f"3: the API servers on {joined} restart together"


def readmitted_early(move: Move) -> Iterator[str]:
    added = move.after.backends - move.before.backends
    for name, machine in move.after.machines.items():
        # After an interrupted upgrade, a server that was seen to be healthy serves until its next turn.
        upgrading = "upgrading" in machine.marks and move.step.kind != "resume"
        unproven = API in machine.pending or upgrading or name not in move.after.serving
        if machine.address in added and machine.up and unproven:
            yield f"4: {name} gets requests before its API server has passed the gate"


def address_stranded(move: Move) -> Iterator[str]:
    before, after, name = move.before, move.after, move.actor

    def is_undisturbed(world: World, host: str) -> bool:
        return (
            host in world.serving
            and API not in world.machines[host].pending
            and "upgrading" not in world.machines[host].marks
        )

    running = {n: each for n, each in after.machines.items() if each.up and each.keepalived == "running"}
    heirs = [other for other in running if other != name and is_undisturbed(after, other)]
    stops = name == after.holder and is_undisturbed(before, name) and not is_undisturbed(after, name)
    if stops and heirs and not move.step.notice:
        yield f"3: the API server on {name} stops while it holds the floating address"
    if name in running and before.machines[name].keepalived != "running":
        for heir in heirs:
            if running[name].address not in running[heir].peers:
                yield f"3: keepalived starts on {name} before {heir} knows it, so both may hold the address"


def _removal(asked: Situation, before: World, voter: Member) -> Iterator[str]:
    if not is_asked(asked, voter):
        yield f"7: {voter.name} is removed unasked"
    kept = [each for name in asked.wanted for each in before.machines[name].snapshots]
    if not any(voter.id in each.members and each.age < 3600 for each in kept):
        yield f"8: {voter.name} is removed with no fresh snapshot on a host that stays"


def obstacles(asked: Situation, world: World) -> Iterator[str]:
    """What justifies a refusal."""
    yield from (f"{name} is down" for name in sorted(asked.wanted) if not world.machines[name].up)
    unjoined = [name for name in asked.workers if name not in world.nodes and asked.settings.join_workers]
    yield from (f"{name} is down" for name in unjoined if not world.machines[name].up)
    listed = asked.inventory.core
    yield from (f"{name} serves, and is not listed" for name in world.serving if name not in listed)
    if world.down and not any(world.voter_for(world.machines[name]) for name in asked.wanted):
        yield "no host that stays can take the snapshot before a dead member goes"
    if world.margin < 0:
        yield "quorum is lost"
    elif not world.serving:
        yield "no API server serves"


def shortfalls(asked: Situation, world: World) -> Iterator[str]:
    """How the world differs from the goal of scale.yml."""
    members = [world.machines[name] for name in asked.wanted_members]
    planes = {name: world.machines[name] for name in asked.wanted_planes}
    urls = {client_url(machine.address) for machine in members}
    listing = {f"{member.name}={peer_url(member.address)}" for member in world.members}
    gone = [m for name, m in world.machines.items() if name not in (*asked.wanted, *asked.workers)]
    departed = {each for m in gone for each in (m.address, m.hostname)}
    departed -= {each for m in (*members, *planes.values()) for each in (m.address, m.hostname)}
    named = {host(world.published), host(f"//{world.endpoint}"), *world.cert_names}
    named |= {
        host(m.server) for n, m in world.machines.items() if m.up and n in (*asked.wanted, *asked.workers)
    }
    workers = {world.machines[name].node_name for name in asked.workers}
    unlisted = {m.node_name for name, m in world.machines.items() if m in gone and name not in asked.leaving}
    nodes = {n: node for n, node in world.nodes.items() if node.control_plane or n not in workers | unlisted}
    checks = {
        "the members are the wanted ones": {m.id for m in world.members} == {m.data for m in members},
        "every member is a live voter": world.live_voters == list(world.members),
        "no member that was to leave is left": not any(is_asked(asked, member) for member in world.members),
        "the wanted API servers serve": planes.keys() <= set(world.serving),
        "every component runs": all(m.runs(each) for m in planes.values() for each in PLANE),
        "the Nodes are the wanted ones": nodes
        == {m.node_name: (m.address, True, False) for m in planes.values()},
        "--etcd-servers matches the layout": all(
            set(m.etcd_servers) == ({LOCAL} if world.stacked else urls) for m in planes.values()
        ),
        "kubeadm-config names the members": world.stacked or set(world.etcd_endpoints) == urls,
        "etcd's settings name the members": world.stacked
        or world.etcd_pods
        or all(set(m.initial_cluster.split(",")) == listing for m in members),
        "kubeadm-config.yaml names the members": all(
            set(m.recorded or urls) == urls for m in planes.values()
        ),
        "the proxies list the control plane": all(
            set(m.proxy) == {each.address for each in planes.values()} and not m.marks
            for m in world.machines.values()
            if m.proxy and m.up and m.ssh
        ),
        "each API server advertises itself": not any(
            (API, "advertise-address") in dict(m.flags) for m in planes.values()
        ),
        "keepalived and haproxy list the control plane, and run": all(
            m.keepalived == "running"
            and m.backends == {each.address for each in planes.values()}
            and m.peers | {m.address} == {each.address for each in planes.values() if each.keepalived}
            for m in planes.values()
            if m.keepalived and m.backends <= {each.address for each in world.machines.values()}
        ),
        "the workers have joined": not asked.settings.join_workers
        or all(
            # Of one that has died since it got its Node, nobody can tell that its join is unfinished.
            m.node_name in world.nodes and not (m.up and m.marks)
            for m in map(world.machines.__getitem__, set(asked.workers) - set(asked.leaving))
        ),
        "the workers that left have no Node": world.nodes.keys().isdisjoint(
            set(asked.workers) & set(asked.leaving)
        ),
        "nothing names a departed host": not named & departed,
        "nothing is left unfinished": not any(
            m.marks or m.parked or m.pending for m in (*members, *planes.values())
        ),
        "the hosts that left are clean": not any(
            m.up and m.ssh and (m.pods or m.data or m.unit or m.kubelet or m.marks)
            for m in map(world.machines.__getitem__, asked.leaving)
        ),
        "the load balancer has the wanted backends": not asked.settings.lb_hook_after
        or world.backends == {m.address for m in planes.values()},
    }
    yield from (f"not so: {claim}" for claim, holds in checks.items() if not holds)
