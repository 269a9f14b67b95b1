"""What each machine would report, in the shape that the module _observe returns."""

from __future__ import annotations

from typing import Any, NamedTuple

from plugins.plugin_utils._picture import Host, read_host

from .world import API, CLUSTER_ID, ETCD, KUBERNETES, Machine, Member, World, client_url, peer_url


class Blind(NamedTuple):
    """One thing that an observation misses: a host's `ssh`, its `member`'s client port, or its `api`."""

    part: str = ""
    host: str = ""


CLEAR = Blind()


def observe(world: World, name: str, blind: Blind = CLEAR) -> Host:
    machine = world.machines[name]
    if not (machine.up and machine.ssh) or blind == ("ssh", name):
        return Host(name, unseen="No route to host.")
    seen: dict[str, Any] = {
        "time": 0,
        "hostname": machine.hostname,
        "errors": [],
        "missing_packages": list(machine.missing_packages),
        "addresses": [machine.address],
        "default_address": machine.address,
        "lock": {"run": machine.lock, "live": True} if machine.lock else None,
        "marks": {mark: 3600 * (mark in machine.old_marks) for mark in sorted(machine.marks)},
        "programs": dict(machine.programs),
        "kubelet_running": machine.kubelet,
        "backups": [
            {"path": f"/backups/{n}", "age": each.age, "cluster_id": CLUSTER_ID, "members": [*each.members]}
            for n, each in reversed(list(enumerate(machine.snapshots, 1)))
        ],
    }
    if machine.missing_packages:
        return read_host(name, seen)
    serves = name in world.serving and blind != ("api", name)
    seen |= {
        "kubeconfigs": {"kubelet.conf": machine.server} if machine.server else {},
        "authority": "ca" if machine.server else "",
        "node_name": machine.node_name,
        "pods": {component: _pod(machine, component, serves) for component in sorted(machine.pods)},
        "has_ca_key": bool(machine.pods),
        "data": {"path": "/var/lib/etcd", "cluster_id": CLUSTER_ID, "member_id": machine.data}
        if machine.data
        else None,
    }
    if machine.has_etcd:
        seen["etcd"] = {
            "kind": "systemd" if machine.unit else "static_pod",
            "settings": {"name": machine.member_name, "initial-cluster": machine.initial_cluster},
            "peer_urls": [peer_url(machine.address)],
            "running": any(member.id == machine.data for member in world.running),
            "has_ca_key": True,
        }
    silent = world.machines[blind.host].data if blind.part == "member" else ""
    if world.voter_for(machine) and not (silent and blind.host == name):
        seen["survey"] = _survey(world, silent)
    elif machine.has_etcd or API in machine.live_pods:
        seen["survey_error"] = "connection refused"
    if serves:
        seen["api"] = _api(world)
    return read_host(name, seen)


def _pod(machine: Machine, component: str, serves: bool) -> dict[str, Any]:
    healthy = serves if component == API else machine.runs(component)
    flags = {"advertise-address": [machine.address], "etcd-servers": [",".join(machine.etcd_servers)]}
    return {
        "flags": flags if component == API else {},
        "tag": f"{ETCD}-0" if component == "etcd" else f"v{KUBERNETES}",
        "parked": component in machine.parked,
        "pending": component in machine.pending,
        "age": 600 if machine.runs(component) else None,
        "healthy": healthy,
        "problem": "" if healthy else "it does not answer",
    }


def _survey(world: World, silent: str) -> dict[str, Any]:
    running = [member.id for member in world.running]

    def probe(member: Member) -> dict[str, Any]:
        answers = member.id in running and member.id != silent
        healthy = answers and bool(world.leader)
        return {
            "id": member.id,
            "name": member.name,
            "peer_urls": [peer_url(member.address)],
            "client_urls": [client_url(member.address)] if member.name else [],
            "is_learner": member.learner,
            "healthy": healthy,
            "error": "" if healthy else "it has no leader" if answers else "connection refused",
            "version": ETCD if answers else "",
            "member_ids": [each.id for each in world.members] if answers and not member.learner else None,
            "active_peers": [each for each in running if each != member.id] if answers else None,
        }

    return {
        "cluster_id": CLUSTER_ID,
        "leader": world.leader or None,
        "alarms": [{"member": world.leader, "type": world.alarm}] if world.alarm else [],
        "members": list(map(probe, sorted(world.members, key=lambda m: (not m.name, m.name, m.id)))),
    }


def _api(world: World) -> dict[str, Any]:
    ready = {(m.node_name, m.address) for m in world.machines.values() if m.up and m.kubelet}
    etcd = {"local": {}} if world.stacked else {"external": {"endpoints": list(world.etcd_endpoints)}}
    return {
        "configuration": {
            "controlPlaneEndpoint": world.endpoint,
            "kubernetesVersion": f"v{KUBERNETES}",
            "apiServer": {"certSANs": list(world.cert_names)},
            "etcd": etcd,
        },
        "nodes": [
            {
                "name": name,
                "addresses": [node.address],
                "control_plane": node.control_plane,
                "ready": (name, node.address) in ready,
                "our_cordon": node.cordoned,
            }
            for name, node in sorted(world.nodes.items())
        ],
        "published_servers": dict.fromkeys(("cluster-info", "kube-proxy"), world.published),
        "advertised": [f"https://{world.machines[name].address}:6443" for name in world.serving],
    }
