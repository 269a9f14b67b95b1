"""What each machine would report, in the shape of a real observation."""

from __future__ import annotations

from typing import Any, NamedTuple

from plugins.module_utils._contract import observation as seen, operations as ops, safety
from plugins.module_utils._contract.observation import Host

from . import answers, encryption
from .world import ADMIN, API, CLUSTER_ID, DAY, FLOATING, Machine, Member, World, client_url, peer_url


class Blind(NamedTuple):
    """One thing that an observation misses: a host's `ssh`, its `member`'s client port, or its `api`."""

    part: str = ""
    host: str = ""

    def hides(self, part: str, name: str) -> bool:
        return self.part == part and self.host in (name, EVERY_HOST)

    def members(self, world: World) -> set[str]:
        return {machine.data for name, machine in world.machines.items() if self.hides("member", name)}

    def reaches_etcd(self, world: World, machine: Machine) -> bool:
        answering = [voter for voter in world.live_voters if voter.id not in self.members(world)]
        if machine.has_etcd:
            return any(voter.id == machine.data for voter in answering)
        return API in machine.live_pods and any(each.address in world.stores(machine) for each in answering)


EVERY_HOST = "every host"
CLEAR = Blind()
NGINX = "/etc/nginx/nginx.conf"


def observe(world: World, name: str, questions: ops.Questions, blind: Blind = CLEAR) -> Host:
    machine = world.machines[name]
    if not (machine.up and machine.ssh) or blind == ("ssh", name):
        return Host(name, unseen="No route to host.")
    host = Host(
        name,
        lock={"run": machine.lock, "live": True} if machine.lock else None,
        markers={mark: 3600 * (mark in machine.old_marks) for mark in sorted(machine.marks)},
        system=seen.System(
            time=world.clock,
            hostname=machine.hostname,
            missing_packages=list(machine.missing_packages),
            addresses=[machine.address, *[FLOATING] * (world.holder == name)],
            default_address=machine.address,
            binaries=dict(machine.programs),
        ),
        kubelet=seen.Kubelet(machine.kubelet),
        backups=[
            seen.Backup(
                f"/backups/{n}", each.age, CLUSTER_ID, [*each.members], each.reason, each.run, each.age
            )
            for n, each in reversed(list(enumerate(machine.snapshots, 1)))
        ],
    )
    if machine.missing_packages:
        return host
    serves = name in world.serving and not blind.hides("api", name)
    host.pki = seen.Pki(
        node_name=machine.node_name,
        has_ca_key=bool(machine.pods) and not world.external_ca,
        certificates=_certificates(machine, not world.external_ca),
    )
    if machine.server:
        host.pki.kubeconfigs, host.pki.authority, host.pki.cluster_name = (
            {"kubelet.conf": machine.server},
            "ca",
            "kubernetes",
        )
    host.tools = seen.Tools(
        proxy=seen.Proxy(NGINX, list(machine.proxy), editable=True) if machine.proxy else None,
        kubespray_kubelet=world.kubespray and bool(machine.node_name),
        has_kubelet_env=world.kubespray and bool(machine.node_name),
        recorded_members=list(machine.recorded),
    )
    if machine.keepalived:
        pod, peers = "keepalived" * machine.in_pods, sorted(machine.peers)
        host.tools.address_managers = [
            seen.AddressManager("keepalived", [FLOATING], machine.keepalived, pod, peers)
        ]
        host.tools.backends = {"8443": sorted(machine.backends)}
    if world.etcd_pods and machine.unit:
        host.etcd_tag, host.system.binaries["etcd"] = f"{machine.version('etcd')}-0", machine.version("etcd")
    host.pods = {component: _pod(machine, component, serves) for component in sorted(machine.pods)}
    if machine.kube_vip:
        host.other_pods["kube-vip"] = {"files": [ADMIN], "age": machine.age("kube-vip", 600)}
    host.data = seen.Data("/var/lib/etcd", machine.cluster_id, machine.data) if machine.data else None
    if machine.has_etcd:
        own = {"name": machine.member_name, "initial-cluster": machine.initial_cluster}
        host.etcd = seen.LocalMember(
            "external_pod" if world.etcd_pods else "systemd" if machine.unit else "static_pod",
            [peer_url(machine.address)],
            {**own, **answers.of("etcd", machine.flags)},
            running=any(member.id == machine.data for member in world.running),
            has_ca_key=not world.external_ca,
            age=machine.age("etcd", 600) if machine.runs("etcd") else None,
            pending=bool(machine.unit) and "etcd" in machine.pending,
        )
    if API in machine.pods:
        host.pods[API].down = apiserver_state(world, name, blind) is safety.State.DOWN
    if blind.reaches_etcd(world, machine):
        host.survey = survey(world, blind.members(world))
    elif machine.has_etcd or API in machine.live_pods:
        host.survey_error = "connection refused"
        host.stored_members = [
            seen.Member(m.id, m.name, [peer_url(m.address)], is_learner=m.learner)
            for m in (world.members if machine.data else ())
        ]
    host.api = _api(world) if serves else None
    answers.add(world, machine, host, questions)
    return host


def _certificates(machine: Machine, has_key: bool) -> list[seen.Certificate]:
    added = {answers.SERVING: sorted(machine.added_names)}
    leaves = [
        seen.Certificate(
            path, -DAY, days * DAY, added.get(path, []), age=machine.age(path, 300 * DAY), authority="ca"
        )
        for path, days in sorted(machine.certificates)
    ]
    ca = seen.Certificate(
        "/pki/ca.crt",
        -DAY,
        machine.ca_days * DAY,
        is_ca=True,
        age=300 * DAY,
        authority="ca",
        has_key=has_key and bool(machine.pods),
        is_self_signed=True,
        pem=str(machine.ca_days),
    )
    return [*leaves, ca] if leaves else []


def _pod(machine: Machine, component: str, serves: bool) -> seen.Pod:
    healthy = serves if component == API else machine.runs(component)
    flags = {"advertise-address": [machine.address], "etcd-servers": [",".join(machine.etcd_servers)]}
    flags |= {"tls-cert-file": [answers.SERVING], "kubelet-client-certificate": [answers.CLIENT]}
    own = {name: [value] for name, value in answers.of(component, machine.flags).items()}
    port = {"etcd": 2381, API: 6443}.get(component, 10257)
    return seen.Pod(
        flags={**flags, **own} if component == API else own,
        tag=f"{machine.version('etcd')}-0" if component == "etcd" else f"v{machine.version(component)}",
        mounts=answers.volumes(component, machine.mounts),
        keys=answers.keys_in(machine, encryption.path_of(machine)) if component == API else {},
        probes=[{"host": "127.0.0.1", "port": port, "path": "/livez", "secure": component != "etcd"}],
        restarts=5 * (component in machine.crashing & machine.broken),
        parked=component in machine.parked,
        pending=component in machine.pending,
        age=machine.age(component, 600) if machine.runs(component) else None,
        healthy=healthy,
        problem="" if healthy else "it does not answer",
    )


def apiserver_state(world: World, name: str, blind: Blind) -> safety.State:
    """As its own host finds it: by its answers, its process, and its lease in etcd."""
    machine, works, answers = world.machines[name], name in world.serving, not blind.hides("api", name)
    reads = bool(world.leader) and blind.reaches_etcd(world, machine)
    return safety.apiserver_state(
        serves=works and answers,
        runs=machine.runs(API),
        not_ready=answers and not works,
        announced=works if reads else False if world.stacked and not machine.runs("etcd") else None,
    )


def survey(world: World, silent: set[str]) -> seen.Etcd:
    running = [member.id for member in world.running]
    machines = {machine.data: machine for machine in world.machines.values()}

    def probe(member: Member) -> seen.Member:
        answers = member.id in running and member.id not in silent
        healthy = answers and bool(world.leader)
        return seen.Member(
            id=member.id,
            name=member.name,
            peer_urls=[peer_url(member.address)],
            client_urls=[client_url(member.address)] if member.name else [],
            is_learner=member.learner,
            healthy=healthy,
            error="" if healthy else "it has no leader" if answers else "connection refused",
            version=machines[member.id].version("etcd") if answers else "",
            db_size=(100 + machines[member.id].unused) << 20 if answers else None,
            db_size_in_use=100 << 20 if answers else None,
            member_ids=[each.id for each in world.members] if answers and not member.learner else None,
            active_peers=[each for each in running if each != member.id] if answers else None,
        )

    return seen.Etcd(
        cluster_id=world.cluster_id,
        leader=world.leader or None,
        alarms=[{"member": world.leader, "type": world.alarm}] if world.alarm else [],
        members=list(map(probe, sorted(world.members, key=lambda m: (not m.name, m.name, m.id)))),
    )


def _section(world: World, component: str) -> dict[str, Any]:
    flags = answers.of(component, world.flags)
    listed = [{"name": name, "value": value} for name, value in flags.items()]
    volumes = [{k: v for k, v in each.items() if v} for each in answers.volumes(component, world.mounts)]
    parts = {"extraArgs": flags if world.api_version == "v1beta3" else listed, "extraVolumes": volumes}
    return {key: part for key, part in parts.items() if part}


def _api(world: World) -> seen.Api:
    ready = {(m.node_name, m.address) for m in world.machines.values() if m.up and m.kubelet}
    kubelets = {m.node_name: m.version("kubelet") for m in world.machines.values()}
    local = _section(world, "etcd") | ({"imageTag": world.pin} if world.pin else {})
    etcd = {"local": local} if world.stacked else {"external": {"endpoints": list(world.etcd_endpoints)}}
    return seen.Api(
        configuration={
            "controlPlaneEndpoint": world.endpoint,
            "apiVersion": f"kubeadm.k8s.io/{world.api_version}",
            "kubernetesVersion": f"v{world.version}",
            "apiServer": {"certSANs": list(world.cert_names), **_section(world, API)},
            "controllerManager": _section(world, "kube-controller-manager"),
            "scheduler": _section(world, "kube-scheduler"),
            "etcd": etcd,
            **({"certificatesDir": "/etc/kubernetes/ssl"} if world.kubespray else {}),
        },
        endpoint_problem="" if world.answers_at(world.endpoint) else "connection refused",
        our_etcd_pin=world.our_pin,
        nodes={
            name: seen.Node(
                name,
                [node.address],
                node.control_plane,
                ready=(name, node.address) in ready,
                our_cordon=node.cordoned,
                version=kubelets.get(name, ""),
            )
            for name, node in sorted(world.nodes.items())
        },
        published_servers=dict.fromkeys(("cluster-info", "kube-proxy"), world.published),
        advertised=[f"https://{world.machines[name].address}:6443" for name in world.serving],
    )
