"""The situations of the transcripts of clusters that other tools have made, or that are set up unusually."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from plugins.module_utils._contract.observation import (
    AddressManager,
    Certificate,
    Etcd,
    Host,
    Kubelet,
    Member,
    OtherEtcd,
    Proxy,
)

from .answers import SERVING
from .observe import NGINX
from .situation import Situation, cluster
from .stories import ALL, Stories, sets
from .upgrade_stories import old
from .world import API, FLOATING

Edit = Callable[[Host], None]
VIP = FLOATING
EVENTS, EVENTS_POD = OtherEtcd("etcd-events.service", False, [2383]), OtherEtcd("etcd-events", True, [2383])


def three(layout: str = "stacked") -> Situation:
    return cluster(layout, 3)


def kubespray(asked: Situation) -> Situation:
    """Its control-plane nodes of today were set up by Kubespray."""
    made = [name for name, machine in asked.world.machines.items() if machine.pods]
    return asked.odd(made, sets(kubespray_kubelet=True, has_kubelet_env=True))


def proxied(asked: Situation, *servers: str) -> Situation:
    for name in ("w1", "w2"):
        asked.add_worker(name, "https://localhost:6443").odd([name], sets(proxy=Proxy(NGINX, list(servers))))
    return asked.facts(published="https://127.0.0.1:6443")


def floating(asked: Situation, holder: str, port: int = 6443) -> Situation:
    return asked.facts(endpoint=f"{VIP}:{port}").odd([holder], lambda host: host.system.addresses.append(VIP))


def kube_vip(asked: Situation, *names: str) -> Situation:
    def edit(host: Host) -> None:
        host.tools.address_managers = [AddressManager("kube-vip", [VIP], "running", "kube-vip")]

    return floating(asked, names[0]).odd(names, edit)


def _events(version: str, down: int = 0) -> Etcd:
    members = [
        Member(f"e{n}", f"events{n}", [f"https://10.0.0.{n}:2382"], healthy=n > down, version=version)
        for n in (1, 2, 3)
    ]
    return Etcd("events", members)


def _with_workers() -> Situation:
    return three().add_worker("w1").add_worker("w2").set(join_workers=True)


def flag(component: str, name: str, value: str) -> Edit:
    return lambda host: host.pods[component].flags.update({name: [value]})


def setting(name: str, value: str) -> Edit:
    def edit(host: Host) -> None:
        if host.etcd:
            host.etcd.settings[name] = value

    return edit


def keyless(path: str) -> Edit:
    return lambda host: host.pki.certificates.append(Certificate(path, -9, 9e9, is_ca=True, has_key=False))


def _closed(host: Host) -> None:
    host.survey, host.survey_error = None, "https://10.0.0.1:2379 has no JSON gateway (HTTP 404)."


def _restart(asked: Situation) -> Situation:
    return asked.play("restart", graceful_shutdown=False)


def borrowing(asked: Situation, name: str) -> Situation:
    """Its API server advertises the first node, and so would one that kubeadm made anew."""
    mistake = frozenset({((API, "advertise-address"), "10.0.0.1")})
    return asked.facts(flags=mistake).machine(name, flags=asked.world.machines[name].flags | mistake)


def _single(endpoint: str = VIP) -> Situation:
    """As most clusters begin."""
    made = cluster("stacked", 1).add_worker("w1", "https://10.0.0.1:6443")
    made.machine("cp1", certificates=frozenset({(SERVING, 300)}))
    return made.facts(endpoint="", published="https://10.0.0.1:6443").play("move_endpoint", endpoint=endpoint)


def plans() -> Stories:
    return {
        "Workers' proxies keep two servers": proxied(
            three().remove(1).add(4), "10.0.0.1", "10.0.0.2", "cp3.example.org"
        ),
        "Workers' proxies list the joining node ahead": proxied(
            cluster("stacked", 1).remove(1).add(2), "10.0.0.1", "10.0.0.2"
        ),
        "Workers' proxies lose a server that is dead already": proxied(
            three().kill(1).remove(1), "10.0.0.1", "10.0.0.2"
        ),
        "Workers' proxies, and a node is added": proxied(cluster("stacked", 2).add(3), "10.0.0.1"),
        "Workers' proxies, and a spare takes over": proxied(three().kill(1).spare("cp4"), "10.0.0.1").play(
            "remediate", remediation_after=0
        ),
        "Kubespray: a node is added, and the endpoint is the first one's address": kubespray(
            cluster("beside", 2).add(3).facts(endpoint="10.0.0.1:6443")
        ),
        "The same, without Kubespray": cluster("stacked", 2).add(3).facts(endpoint="10.0.0.1:6443"),
        "Kubespray: a crashing member at the endpoint is replaced, not rebuilt": three()
        .as_kubespray()
        .machine("cp1", broken=frozenset({"etcd"}), crashing=frozenset({"etcd"}))
        .spare("cp4")
        .play("remediate", remediation_after=0),
        "Kubespray: the first node is replaced": three("beside")
        .as_kubespray(3)
        .add(4)
        .remove(1)
        .set(worker_batch="2"),
        "Kubespray: the only node is replaced": cluster("beside", 1).as_kubespray().add(2).remove(1),
        "Kubespray: the dead first node is replaced": three().as_kubespray().add(4).kill(1).remove(1),
        "Kubespray: two nodes become one": cluster("beside", 2).as_kubespray().remove(2),
        "Kubespray: two nodes are added": cluster("beside", 1).as_kubespray().add(2, 3),
        "Kubespray: a spare takes over from the first node": three()
        .as_kubespray()
        .kill(1)
        .spare("cp4")
        .play("remediate", remediation_after=0),
        "Kubespray: a node is rebuilt in place": three().as_kubespray().ask("a3"),
        "Another API server advertises the departing node": borrowing(three("beside").remove(1), "cp2"),
        "One node gets a stable endpoint": _single(),
        "The same, with its replacement in the inventory already": _single().add(2).remove(1),
        "The endpoint moves off a dead node": three()
        .facts(endpoint="10.0.0.1:6443", published="https://10.0.0.1:6443")
        .add_worker("w1", "https://10.0.0.1:6443")
        .add(4)
        .kill(1)
        .remove(1)
        .play("move_endpoint", endpoint=VIP),
        "One load balancer gives way to another": three()
        .add_worker("w1")
        .add_worker("w2", "https://localhost:6443")
        .play("move_endpoint", endpoint="api.example.org:443"),
        "Kubespray: a crashing member with no peer to copy from is replaced": three()
        .odd(["cp3"], sets(kubespray_kubelet=True))
        .machine("cp3", broken=frozenset({"etcd"}), crashing=frozenset({"etcd"}), data="")
        .spare("cp4")
        .play("remediate", remediation_after=0),
        "keepalived has moved the address off the departing node": floating(three().remove(3), "cp1"),
        "kube-vip: the holder is replaced": kube_vip(three().remove(1).add(4), *ALL),
        "keepalived runs only on the holder, which is replaced": cluster("stacked", 1)
        .with_keepalived()
        .remove(1)
        .add(2),
        "kube-vip: a restart": _restart(kube_vip(three(), *ALL)),
        "kube-vip runs on one node, which restarts": _restart(kube_vip(three(), "cp1")),
        "keepalived and haproxy in pods: the holder is replaced": three().with_keepalived().add(4).remove(1),
        "keepalived and haproxy as services: the holder is replaced": three()
        .with_keepalived(False)
        .add(4)
        .remove(1),
        "haproxy has a backend that is no host": three()
        .with_keepalived()
        .add(4)
        .machine("cp2", backends=frozenset({"192.0.2.1"})),
        "A run has left keepalived stopped": _restart(
            three().with_keepalived().machine("cp1", keepalived="released")
        ),
        "External pods: a member is replaced": three("external").with_etcd_pods().add(4).remove(1),
        "External pods: an upgrade": three("external")
        .with_etcd_pods()
        .play("upgrade", etcd_version="3.5.30"),
        "An external CA: a node is added": cluster("stacked", 1).with_external_ca().add(2),
        "Members advertise a name to clients": cluster("external", 1)
        .add(2)
        .odd(["etcd1"], setting("advertise-client-urls", "https://etcd1.example.org:2379")),
        "A member with a separate log is rebuilt": three("external")
        .ask("a1")
        .odd(["etcd1"], setting("wal-dir", "/wal")),
        "The departing host runs an events etcd": three("external")
        .remove(1)
        .odd(["etcd1"], sets(other_etcds=[EVENTS])),
        "Workers are listed, and have no Node": three().remove(3).list_workers("w1"),
        "Workers join and leave in batches": replace(
            _with_workers().list_workers("w3", "w4", "w5").set(worker_batch="2"), leaving=["w1", "w2"]
        ),
        "A dead worker leaves": replace(_with_workers().machine("w1", up=False), leaving=["w1"]),
        "A restart of the node that holds the address": _restart(floating(three(), "cp2")),
        "The same, with a balancer on that node": _restart(floating(three(), "cp2", 8443)),
        "A restart behind NAT": _restart(three().odd(["cp2"], flag(API, "advertise-address", "192.0.2.9"))),
    }


def refusals() -> Stories:
    first = flag(API, "advertise-address", "10.0.0.1")
    ipv6 = three().add(4).machine("cp4", address="fd00::4")
    return {
        "Workers' proxies would have no server left": proxied(
            three().remove(1).add(4), "10.0.0.1", "10.0.0.9"
        ),
        "Workers' proxies would have one server left": proxied(three().remove(1), "cp1", "10.0.0.2"),
        "The only server in the workers' proxies is to be rebuilt": proxied(three().ask("a1"), "10.0.0.1"),
        "Workers with proxies are not in the inventory": replace(
            proxied(three().remove(1), "10.0.0.1"), workers=[]
        ),
        "The departing node holds the floating address": floating(three().remove(1), "cp1"),
        "kube-vip runs only on the departing node": kube_vip(three().remove(1), "cp1"),
        "A kubelet names the departing node by a longer name": three()
        .remove(1)
        .add_worker("w1", "https://cp1.example.org:6443"),
        "cluster-info names the departing node's second address": three()
        .remove(1)
        .facts(published="https://192.0.2.1:6443")
        .odd(["cp1"], lambda host: host.system.addresses.append("192.0.2.1")),
        "Another API server advertises a node that stays": three().remove(3).odd(["cp2"], first),
        "It advertises the departing node, and has no certificate for itself": borrowing(
            three().remove(1), "cp2"
        ).machine("cp2", certificates=frozenset({(SERVING, 300)})),
        "Kubespray: all advertise the balancer, and one leaves": replace(
            kubespray(three("external")), leaving=["cp1"]
        )
        .facts(endpoint=f"{VIP}:6443")
        .odd(["cp1", "cp2"], flag(API, "advertise-address", VIP)),
        "Kubespray: hardened kubelets do not admit the joining node": kubespray(three().add(4))
        .odd(["cp1"], sets(kubelet_admits=["localhost", "10.0.0.0/24"]))
        .odd(["cp2", "cp3"], sets(kubelet_admits=["localhost", "fd00::/8", "10.0.0.0/30"])),
        "Dual stack, and the joining node has one address": three()
        .add(4)
        .odd(ALL, sets(kubelet=Kubelet(True, {"node-ip": ["10.0.0.1,fd00::1"]}))),
        "No endpoint is given": _single(""),
        "The new endpoint is loopback": _single("localhost"),
        "The new endpoint leads nowhere": _single("10.0.0.2").spare("cp2"),
        "A worker is down while the endpoint moves": _single().machine("w1", up=False),
        "Kubespray: a worker runs, but has no SSH": three().as_kubespray().remove(3).machine("w1", ssh=False),
        "Kubespray: a worker lacks Python packages": three()
        .as_kubespray()
        .add(4)
        .machine("w1", missing_packages=("python3-yaml",)),
        "Kubespray: the only server in a proxy's list is to be rebuilt": three()
        .as_kubespray()
        .ask("a1")
        .machine("w1", proxy=("10.0.0.1",)),
        "A restart of an API server that advertises another": _restart(three().odd(["cp2"], first)),
        "A restart, and all advertise the balancer": _restart(
            three("beside").odd(ALL, flag(API, "advertise-address", VIP))
        ),
        "Only the cluster CA's key is there": three()
        .add(4)
        .odd(ALL, keyless("/etc/kubernetes/pki/front-proxy-ca.crt"))
        .odd(ALL, keyless("/etc/kubernetes/pki/etcd/ca.crt")),
        "Members listen on another address than they advertise": three("beside")
        .add(4)
        .odd(ALL, setting("listen-peer-urls", "https://192.168.0.1:2380")),
        "Members advertise a name that is not their host's": cluster("external", 1)
        .add(2)
        .odd(["etcd1"], setting("advertise-client-urls", "https://store.example.org:2379")),
        "Stacked members listen on both stacks": cluster("stacked", 1)
        .add(2)
        .odd(["cp1"], flag("etcd", "listen-client-urls", "https://10.0.0.1:2379,https://[fd00::1]:2379")),
        "The joining node's address is of the other family": ipv6,
        "The same, for an API server alone": three("external")
        .add_plane("cp3")
        .machine("cp3", address="fd00::3"),
        "Kubespray: the joining node has an access_ip": kubespray(three("beside").add(4)).variables(
            "cp4", access_ip="192.0.2.4"
        ),
        "Kubespray: its only node is to be rebuilt": three()
        .ask("a1")
        .odd(["cp1"], sets(kubespray_kubelet=True)),
        "Kubespray: the joining node has only the unit left": three()
        .add(4)
        .odd(["cp4"], sets(kubespray_kubelet=True)),
        "Kubespray: the departing node's bin_dir is not searched": kubespray(three().remove(1)).odd(
            ["cp1"], lambda host: host.system.binaries.update(kubeadm="")
        ),
        "The departing node runs an events etcd in a static pod": three()
        .remove(1)
        .odd(["cp1"], sets(other_etcds=[EVENTS_POD])),
        "A kubelet's restart would cost the events etcd its quorum": old().odd(
            ALL, sets(other_etcds=[EVENTS_POD], events=[_events("3.5.21", down=1)])
        ),
        "The events etcd could not start with the new binary": three("external")
        .odd(["etcd1"], sets(other_etcds=[EVENTS]))
        .odd(["cp1"], sets(events=[_events("3.4.23")]))
        .play("upgrade", etcd_version="3.6.4"),
        "The events etcd is on loopback, and a node is to join": three()
        .add(4)
        .odd(ALL, flag(API, "etcd-servers-overrides", "/events#https://127.0.0.1:2383")),
        "A member runs in a unit of another name": three("external").odd(
            ["etcd1"],
            sets(etcd=None, data=None, other_etcds=[OtherEtcd("etcd3.service", False, [2379, 2380])]),
        ),
        "keepalived has a peer that is no host": three()
        .with_keepalived()
        .add(4)
        .machine("cp2", peers=frozenset({"192.0.2.1"})),
        "No other node has keepalived as the holder leaves": three()
        .with_keepalived(False)
        .remove(1)
        .each(["cp2", "cp3"], keepalived=""),
        "The holder leaves, and its address might go to a host that cannot serve": three()
        .with_keepalived(False)
        .remove(1, 3)
        .machine("cp3", broken=frozenset({API}))
        .odd(["cp3"], sets(backends={})),
        "A worker that is to join cannot be reached": _with_workers()
        .list_workers("w3")
        .machine("w3", up=False),
        "A worker that is to join is a node of another cluster": _with_workers()
        .list_workers("w3")
        .machine("w3", server="https://other:6443"),
        "A worker would take another's name": _with_workers().list_workers("w3").machine("w3", hostname="w1"),
        "A worker's address is not its own": _with_workers()
        .list_workers("w3")
        .variables("w3", address="192.0.2.1"),
        "Kubespray: a worker is to join": three().as_kubespray().list_workers("w3").set(join_workers=True),
        "A worker that is to leave is Ready, and has no SSH": replace(
            _with_workers().machine("w1", ssh=False), leaving=["w1"]
        ),
        "The JSON gateway is off, and a restore is asked for": three()
        .odd(ALL, _closed)
        .play("restore", restore_from="survivor", restore_confirm="kubernetes-ca"),
        "etcd runs in Docker, and a member is added": three("external")
        .add(4)
        .odd(["etcd1", "etcd2", "etcd3"], lambda host: setattr(host.etcd, "in_docker", True)),
        "etcd serves HTTP at a port of its own": three()
        .odd(ALL, sets(survey=None))
        .odd(ALL, setting("listen-client-http-urls", "https://127.0.0.1:2382"))
        .play("restart", components="etcd"),
        "etcd has no TLS": three()
        .odd(ALL, sets(survey=None))
        .odd(ALL, setting("advertise-client-urls", "http://10.0.0.1:2379"))
        .play("restart", components="etcd"),
        "The JSON gateway is off, and etcd is to restart": three()
        .odd(ALL, _closed)
        .play("restart", components="etcd"),
    }
