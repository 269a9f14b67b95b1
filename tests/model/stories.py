"""The situations of the transcripts, by transcript and in words."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from plugins.module_utils._contract.observation import Certificate, Data, Host, LocalMember

from .drive import until
from .situation import LAYOUTS, Situation, blank, cluster
from .world import API, Member

Stories = dict[str, Situation]
ALL = ("cp1", "cp2", "cp3")
_ETCD_DOWN = frozenset({"etcd"})


def sets(**facts: object) -> Callable[[Host], None]:
    """Each in the one part of the observation that has such a field."""

    def edit(host: Host) -> None:
        for name, value in facts.items():
            parts = (host, host.system, host.pki, host.tools, host.answers, host.upgrade)
            (owner,) = (part for part in parts if name in vars(part))
            setattr(owner, name, value)

    return edit


def _with_member(asked: Situation, member: Member) -> Situation:
    return asked.facts(members=(*asked.world.members, member))


def _successor(asked: Situation, **same: str) -> Situation:
    """Host 1 is gone for good, and host 4 has its address or its hostname."""
    return asked.kill(1).add(4).machine(asked.host(4), **same)


def _changes(layout: str) -> Stories:
    def of(size: int) -> Situation:
        return cluster(layout, size)

    first = of(3).host(1)
    address, name = of(3).world.machines[first].address, of(3).world.members[0].name
    stories = {
        "Nothing to change": of(3),
        "1 to 2": of(1).add(2),
        "1 to 3": of(1).add(2, 3),
        "3 to 5": of(3).add(4, 5),
        "5 to 3": of(5).remove(4, 5),
        "3 to 1": of(3).remove(2, 3),
        "Replace host 3, which is alive": of(3).remove(3).add(4),
        "Replace host 3, which is dead": of(3).kill(3).remove(3).add(4),
        "Replace the only member": of(1).remove(1).add(2),
        "Replace the first host, which a worker and the records name": of(3)
        .remove(1)
        .add(4)
        .add_worker("w1", f"https://{address}:6443")
        .facts(published=f"https://{address}:6443", cert_names=("lb", first, address)),
        "Of five, host 1 is alive and host 5 dead, and both leave": of(5).kill(5).remove(1, 5),
        "Host 1 was reinstalled, and its old member is asked for by ID": of(3).reinstall(1).ask("a1"),
        "Rebuild the live host 1 in place, by ID": of(3).ask("a1"),
        "Host 4 has the address of the dead host 1, asked for by ID": _successor(of(3), address=address)
        .unlist(first)
        .ask("0x00A1"),
        "Host 4 has the name of the dead host 1, asked for by ID": _successor(of(3))
        .variables(of(3).host(4), member_name=name, node_name=first)
        .unlist(first)
        .ask("a1"),
        "Remove a dead member with no host, by name": of(3).kill(1).unlist(first).ask(name),
        "Remove a dead member with no host, by ID": of(3).kill(1).unlist(first).ask("a1"),
        "A member to remove is absent": of(3).ask("gone", "ff"),
    }
    if layout == "external":
        stories["Add an API server"] = of(3).add_plane("cp3")
        stories["Replace an API server"] = replace(of(3).add_plane("cp3"), leaving=["cp1"])
        stories["Replace a member under a single API server"] = cluster(layout, 3, 1).remove(1).add(4)
    return stories


def _interrupted(layout: str) -> Stories:
    growing, shrinking = cluster(layout, 3).add(4).hooks(), cluster(layout, 3).remove(1).hooks()
    new, old = growing.host(4), growing.host(1)
    joins = [f"install on {new}", f"equip on {new}", f"listen on {new}", f"note_peers on {new}"]
    joins += [f"add_learner on {old}", f"start_member on {new}", f"promote on {old}"]
    leavings = [f"remove_member on {growing.host(2)}", f"stop_pods on {old}", f"move_data_aside on {old}"]
    if layout == "stacked":
        joins += ["start_apiserver on cp4", "start_the_rest on cp4", "label_node on cp4"]
        leavings = ["drain on cp2", "stop_apiserver on cp1", *leavings, "move_files_aside on cp1"]
    else:
        joins += ["hook on the controller", "write_manifest on cp1", "pass_apiserver_gate on cp1"]
    stories = {f"3 to 4 died after {part}": until(growing, part) for part in joins}
    stories |= {f"3 to 2 died after {part}": until(shrinking, part) for part in leavings}
    late = stories["3 to 4 died after note_peers, an hour ago"] = until(growing, f"note_peers on {new}")
    late.world.wait_an_hour()
    learner = f"start_member on {new}"
    stranger = Member("b1", "", "10.0.9.9", learner=True)
    stories |= {
        "A wanted learner started, and then crashed": until(growing, learner).machine(new, broken=_ETCD_DOWN),
        "A live learner's host is to leave": replace(until(growing, learner), leaving=[new]),
        "A learner that is not ours": _with_member(cluster(layout, 3).add(4), stranger),
        "A learner that is not ours is asked for by ID": _with_member(
            cluster(layout, 3).add(4), stranger
        ).ask("b1"),
    }
    if layout == "stacked":
        for part in leavings[:3]:
            stories[f"3 to 2 died after {part}, and cp1 is wanted again"] = replace(
                until(shrinking, part), leaving=[]
            )
    back = until(cluster(layout, 3).kill(1).remove(1), f"remove_member on {growing.host(2)}")
    back.world.revive(old)
    return stories | {"A host that was removed while dead has come back": back}


def _options() -> Stories:
    def three() -> Situation:
        return cluster("stacked", 3)

    dead_plane = replace(cluster("external", 3).hooks(), leaving=["cp1"]).machine("cp1", up=False)
    unjoined, silent = three().add_worker("w1"), three().remove(3).add_worker("w1").machine("w1", up=False)
    unjoined.workers.append("w2")
    unjoined.world.machines["w2"] = blank("w2")
    parked = until(cluster("beside", 1).add(2).remove(1), "remove_member on cp2")
    return {
        "Hooks: replace a live host": three().remove(1).add(4).hooks(),
        "Hooks: remove a dead host": three().kill(1).remove(1).hooks(),
        "Hooks: remove a dead API server whose address the inventory lacks": dead_plane,
        "Hooks: restarts for external etcd": cluster("external", 1).add(2, 3).hooks(),
        "Calls: programs from a directory": three()
        .add(4)
        .set(install_method="directory", install_directory="/srv"),
        "Calls: a stopped API server is wanted again, and its only member has left": replace(
            parked, leaving=["cp2"]
        ),
        "A worker has not joined": unjoined,
        "A worker cannot be reached": silent,
        "Python packages may be installed": three()
        .add(4)
        .machine("cp4", missing_packages=("python3-yaml",))
        .set(install_python_packages=True),
    }


def _preflight() -> Stories:
    def three(layout: str = "stacked") -> Situation:
        return cluster(layout, 3)

    def overrides(host: Host) -> None:
        host.pods[API].flags["etcd-servers-overrides"] = ["/secrets#https://10.0.9.9:2379"]

    def balancer_down(host: Host) -> None:
        assert host.api
        host.api.endpoint_problem = "connection refused"

    pod = LocalMember("static_pod", ["https://10.0.1.1:2380"])
    expired = [Certificate("/etc/kubernetes/pki/apiserver.crt", -9, -1)]
    return {
        "Every control-plane host is to leave": three().remove(1, 2, 3),
        "Every etcd host is to leave": three("external").remove(1, 2, 3),
        "No host has a cluster": cluster("stacked", 0).add(1, 2),
        "One machine is listed twice": three().add(4).machine("cp4", hostname="cp3", address="10.0.0.3"),
        "Hosts of two clusters": three().odd(["cp3"], sets(authority="another")),
        "A copy of a manifest": three().odd(["cp2"], sets(stray_manifests=["etcd.yaml.bak"])),
        "External etcd in a static pod": three("external").odd(["etcd1"], sets(etcd=pod)),
        "Stacked, and the group etcd differs": replace(three(), etcd=["cp1", "cp2"]),
        "A second etcd for Secrets": three().odd(["cp1"], overrides),
        "A Python package is missing": three().machine("cp1", missing_packages=("python3-yaml",)),
        "A part of a host cannot be read": three().add(4).odd(["cp4"], sets(errors=["ip is not installed."])),
        "An alarm": three().add(4).facts(alarm="NOSPACE"),
        "Quorum is lost": three("external").kill(2, 3).remove(2, 3),
        "No member answers": cluster("stacked", 1).add(2).machine("cp1", broken=_ETCD_DOWN),
        "A certificate has expired": three().add(4).odd(["cp1"], sets(certificates=expired)),
        "The load balancer is down": three().add(4).odd(ALL, balancer_down),
    }


def _refusals() -> Stories:
    def three(layout: str = "stacked") -> Situation:
        return cluster(layout, 3)

    def peer(url: str) -> Callable[[Host], None]:
        def edit(host: Host) -> None:
            assert host.survey
            host.survey.members[0].peer_urls = [url]

        return edit

    def first_is_silent(host: Host) -> None:
        assert host.survey
        host.survey.members[0].healthy, host.survey.members[0].error = False, "timed out"

    def keyless(host: Host) -> None:
        assert host.etcd
        host.etcd.has_ca_key = False

    def holds(cluster_id: str, member_id: str) -> Situation:
        return three().add(4).odd(["cp4"], sets(data=Data("/var/lib/etcd", cluster_id, member_id)))

    crashed = frozenset({API})
    namesake = three().add(4).machine("cp4", hostname="w1").add_worker("w1")
    ghost = three().add(4)
    ghost.world.machines["cp9"] = replace(blank("cp9"), up=False)
    heir = three("external").machine("cp1", up=False).unlist("cp1").add_plane("cp3")
    last = cluster("external", 2).remove(1, 2).add(3).ask("a1").variables("etcd3", member_name="etcd1")
    lone = cluster("beside", 2).ask("a2").machine("cp1", etcd_servers=("https://10.0.0.2:2379",))
    return {
        "A wanted host is dead": three().add(4).kill(3),
        "A healthy host is to leave while another is down": three().remove(1).kill(3),
        "A healthy host is to leave while another's member is down": three()
        .remove(1)
        .machine("cp3", broken=_ETCD_DOWN),
        "No voter's host can be reached": cluster("external", 1).remove(1).add(2).machine("etcd1", ssh=False),
        "A member to be replaced is silent, but its peers hear it": three()
        .remove(1)
        .add(4)
        .odd(ALL, first_is_silent),
        "The same, when its replacement is a learner already": until(
            three().remove(1).add(4), "start_member on cp4"
        ).odd(ALL, first_is_silent),
        "A host is missing from the inventory": three().unlist("cp3"),
        "A member's host is missing from the group etcd": replace(three("beside"), etcd=["cp1", "cp2"]),
        "Eight members": cluster("stacked", 7).add(8),
        "A reinstalled host, and nothing is asked for": three().reinstall(1),
        "A reinstalled host, asked for by name": three().reinstall(1).ask("cp1"),
        "The successor has the address of a host in quorate_remove": _successor(
            three(), address="10.0.0.1"
        ).remove(1),
        "The same, after the member has gone": ghost.remove(9).variables("cp9", address="10.0.0.4"),
        "A name to remove is that of a joining node": three().add(4).ask("cp4"),
        "A host to remove serves, but has no SSH": three().remove(1).machine("cp1", ssh=False),
        "Removal with no controlPlaneEndpoint": three().remove(1).facts(endpoint=""),
        "The controlPlaneEndpoint is the host that leaves": three().remove(1).facts(endpoint="10.0.0.1:6443"),
        "The joining node lacks the address that it is given": three()
        .add(4)
        .variables("cp4", address="10.9.9.9"),
        "The joining node holds unreadable data": holds("", ""),
        "The joining node holds another cluster's data": holds("c2", "d1"),
        "The joining node has a worker's name": namesake,
        "The joining node has the name of a control-plane host": three()
        .add(4)
        .machine("cp4", hostname="cp1"),
        "Two joining nodes have one member name": three("external")
        .add(4, 5)
        .variables("etcd5", member_name="etcd4"),
        "The joining node's clock is behind": three().add(4).odd(["cp4"], sets(time=-600)),
        "The member's peer URL is loopback": cluster("stacked", 1)
        .add(2)
        .odd(["cp1"], peer("https://127.0.0.1:2380")),
        "The member's peer URL is a name": cluster("stacked", 1)
        .add(2)
        .odd(["cp1"], peer("https://cp1.example:2380")),
        "Growth with no controlPlaneEndpoint": cluster("stacked", 1).add(2).facts(endpoint=""),
        "The API servers are two minor versions apart": three()
        .add(4)
        .odd(["cp1"], lambda h: setattr(h.pods[API], "tag", "v1.31.2")),
        "No host has the CA's key": three().add(4).odd(ALL, sets(has_ca_key=False)),
        "No host has the key of etcd's CA": cluster("external", 1).add(2).odd(["etcd1"], keyless),
        "Programs are needed, and may not be installed": three().add(4).set(install_method="none"),
        "Programs come from a directory that is not named": three().add(4).set(install_method="directory"),
        "The only member is to be rebuilt in place": cluster("external", 1).ask("a1"),
        "The only control-plane host is to be rebuilt in place": cluster("stacked", 1).ask("a1"),
        "Every host leaves, and one is dead": three().kill(1).remove(1, 2, 3).add(4),
        "The one other voter has no SSH": last.machine("etcd2", ssh=False),
        "A new API server has the address of a dead one": heir.machine("cp3", address="10.0.0.1"),
        "A restart while the other API server is down": lone.machine("cp2", broken=crashed),
    }


def transcripts() -> dict[str, Stories]:
    return {
        **{layout: _changes(layout) for layout in LAYOUTS},
        **{f"interrupted_{layout}": _interrupted(layout) for layout in LAYOUTS[:2]},
        "options": _options(),
        "preflight": _preflight(),
        "refusals": _refusals(),
    }
