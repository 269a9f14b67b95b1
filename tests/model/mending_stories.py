"""The situations of the transcripts of health.yml, remediate.yml, restore.yml, defrag.yml and backup.yml."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from plugins.module_utils._contract.observation import Data, Host

from .backups import fetched
from .drive import until
from .situation import Situation, cluster
from .stories import ALL, Stories, sets
from .world import API, PLANE, Member, Node, Snapshot

NOW = 1_000_000
SCHEDULER, ETCD = frozenset({"kube-scheduler"}), frozenset({"etcd"})


def remediate(layout: str = "stacked", size: int = 3, **wish: Any) -> Situation:
    wish = {"remediation_enabled": True, "remediation_after": 0, **wish}
    return cluster(layout, size).facts(clock=NOW).play("remediate", **wish)


def recorded(asked: Situation, **entries: dict[str, Any]) -> Situation:
    hosts = {name: {"active": False, **entry} for name, entry in entries.items()}
    return asked.facts(ledger=json.dumps({"hosts": hosts}))


def hung(asked: Situation, name: str = "cp3", components: frozenset[str] = SCHEDULER) -> Situation:
    return asked.machine(name, broken=components, hung=components)


def _corrupt(asked: Situation) -> Situation:
    return asked.machine(asked.host(3), broken=ETCD, crashing=ETCD)


def _unreadable(host: Host) -> None:
    if host.data and host.data.member_id == "a3":
        host.data = Data(host.data.path, "", "")


def _first_node(**wish: Any) -> Situation:
    return remediate(size=1, **wish).machine("cp1", data="", broken=PLANE | ETCD)


def restore(layout: str = "stacked", **wish: Any) -> Situation:
    wish = {"restore_from": "survivor", "restore_confirm": "kubernetes-ca", **wish}
    return cluster(layout, 3).add_worker("w1").play("restore", **wish)


def backed_up(layout: str = "stacked", **wish: Any) -> Situation:
    asked = restore(layout, **{"restore_from": "/backups/1", "restore_despite_quorum": True, **wish})
    return asked.machine(asked.host(2), snapshots=(Snapshot(("a1", "a2", "a3")),) * 2)


def with_backup(**facts: Any) -> Situation:
    return backed_up().odd(["cp2"], lambda host: cast(Any, host.restore["backup"]).update(facts))


def without_etcdutl(asked: Situation) -> Situation:
    return asked.each(asked.world.machines, lacks_etcdutl=True)


def has_keys(*keys: str) -> Callable[[Host], None]:
    return lambda host: host.restore.update({"keys": {"secrets": list(keys)}})


def replaced_since() -> Situation:
    """When the backup was taken, cp9 was where cp3 is now."""
    asked = backed_up()
    nodes = {**asked.world.nodes, "cp9": Node("10.0.0.9")}
    del nodes["cp3"]
    return asked.machine("cp2", snapshots=(Snapshot(("a1", "a2", "a9"), nodes=frozenset(nodes.items())),))


def going_back(asked: Situation) -> Situation:
    return replace(asked, settings=replace(asked.settings, restore_from="previous"))


def begun_by_an_earlier_release(asked: Situation) -> Situation:
    """That noted no source, and kept the old data under no fixed name."""
    begun = until(asked, "note_founded on cp2")
    for machine in begun.world.machines.values():
        machine.unmark("restore source")
        machine.previous = None
    return begun


def _defrag(layout: str = "stacked", size: int = 3) -> Situation:
    asked = cluster(layout, size).play("defrag")
    return asked.each(map(asked.host, range(1, size + 1)), unused=80)


def plans() -> Stories:
    growing = cluster("stacked", 1).add(2, 3).facts(clock=NOW)
    enabled = {"remediation_enabled": True, "remediation_after": 0}
    learner = until(growing, "start_member on cp2").play("remediate", **enabled)
    stuck = until(growing, "start_member on cp2").machine("cp2", broken=ETCD).play("remediate", **enabled)
    replaced = {"attempted": NOW - 9000, "remedy": "replace", "replaces": "cp3"}
    lost = until(_corrupt(remediate()).spare("cp4"), "write_ledger on cp1").kill(3)
    tried = {"unhealthy_since": NOW - 90, "attempted": NOW - 60, "remedy": "restart"}
    rebuilding = {**tried, "remedy": "rebuild", "active": True, "member": "a1"}
    return {
        "Health names a host that could not restore": without_etcdutl(cluster("stacked", 1).play("health")),
        "A backup does so too": without_etcdutl(cluster("stacked", 1).play("backup")),
        "A restore fetches etcdutl first": without_etcdutl(
            backed_up(install_method="directory", install_directory="/binaries")
        ),
        "A healthy cluster": remediate(),
        "A hung scheduler": hung(remediate()),
        "Hooks: a hung API server": hung(remediate().hooks(), components=frozenset({API})),
        "A stopped kubelet": remediate().machine("cp3", kubelet=False),
        "An API server that a run left parked": remediate().machine("cp3", parked=frozenset({API})),
        "A corrupt data directory": _corrupt(remediate()),
        "The worst comes first": hung(_corrupt(remediate()), "cp1"),
        "A dead host, and a spare": remediate().kill(3).spare("cp4"),
        "A dead external member, and a spare": remediate("external").kill(3).spare("etcd4"),
        "A reinstalled host": remediate().reinstall(3),
        "A learner that nobody promoted": learner,
        "A stuck learner while growing from 1 to 3": stuck,
        "The run died with two members left": until(_corrupt(remediate()), "remove_member on cp1"),
        "The removed member's data cannot be read": until(_corrupt(remediate()), "remove_member on cp1").odd(
            ["cp3"], _unreadable
        ),
        "The inventory still lacks the spare": until(remediate().kill(3).spare("cp4"), "finish on cp4"),
        "The host died while it was being rebuilt": lost,
        "A replaced host has joined again, beside its spare": _corrupt(
            recorded(remediate(size=5), cp4={**replaced, "replaces": "cp1"})
        ),
        "A spare has been given back": recorded(remediate().spare("cp4"), cp4=replaced),
        "A hung external member": hung(remediate("external"), "etcd3", ETCD),
        "An API server's join was cut short, with external etcd": until(
            cluster("external", 3).add_plane("cp3").facts(clock=NOW), "start_apiserver on cp3"
        ).play("remediate", **enabled),
        "The only node, after a restart that failed": recorded(hung(remediate(size=1), "cp1"), cp1=tried),
        "A hung member stands in the way of a replacement": hung(remediate(size=5), "cp2", ETCD)
        .kill(1)
        .spare("cp6"),
        "A host died after the rebuild of another began": recorded(hung(remediate(), "cp1"), cp1=rebuilding)
        .kill(3)
        .spare("cp4"),
        "A rebuild that made way for another remedy goes on": recorded(
            hung(remediate(), "cp1"), cp1={**rebuilding, "active": False, "paused": True}
        ),
        "Restore from the only survivor": restore().kill(2, 3).remove(2, 3),
        "Restore from the most advanced": restore(restore_despite_quorum=True).machine("cp3", index=120),
        "Calls: restore from a backup": backed_up(),
        "Restore external etcd with a host lost": backed_up("external").kill(3).remove(3),
        "Restore from a fetched file": backed_up(backup_password="secret").set(
            restore_from=fetched("b.quorate")
        ),
        "Hooks: restore with two hosts lost": restore().hooks().kill(2, 3).remove(2, 3),
        "Restore a backup from before a replacement": replaced_since(),
        "The backup has brought back an old Node": until(replaced_since(), "restart_kubelet on w1"),
        "Restore from another backup than the unfinished one": until(backed_up(), "promote on cp2").set(
            restore_from="/backups/2"
        ),
        "Resume a restore that an earlier release began": begun_by_an_earlier_release(backed_up()),
        "Restore a lone snapshot of the version before": with_backup(
            kubernetes_version="1.32.9", prefixes={"secrets": ["aescbc:v1:one"]}
        ).odd(ALL, has_keys("aescbc:v1:one#aa")),
        "Restore a backup of an unknown version": with_backup(kubernetes_version=""),
        "Calls: go back from an unfinished restore": going_back(until(backed_up(), "promote on cp2")),
        "Go back before any data was replaced": going_back(until(backed_up("external"), "stop on etcd1")),
        "Hooks: defragment": _defrag().hooks(),
        "Defragment only where it is worthwhile": _defrag("external").machine("etcd2", unused=20),
        "Defragment after NOSPACE": cluster("stacked", 3).play("defrag").facts(alarm="NOSPACE"),
        "Back up": cluster("stacked", 3).play("backup"),
        "Back up external etcd, and fetch it": cluster("external", 3).play(
            "backup", backup_fetch_dir="/srv", backup_password="secret"
        ),
    }


def postponed() -> Stories:
    """These runs are not meant to reach a healthy cluster."""
    joining = until(cluster("stacked", 3).add(4).facts(clock=NOW), "promote on cp1")
    joining.play("remediate", remediation_enabled=True)
    return {
        "Health, with a copy of a manifest": cluster("stacked", 3)
        .play("health")
        .odd(["cp2"], sets(stray_manifests=["etcd.yaml.bak"])),
        "Not enabled": hung(remediate(remediation_enabled=False, remediation_after=300)),
        "Not unhealthy for long": hung(remediate(remediation_after=300)),
        "Another node is joining": recorded(hung(joining), cp3={"unhealthy_since": NOW - 900}),
        "A first node is retried": _first_node(remediation_first_node="init.yml"),
        "A first node is given time": _first_node(remediation_first_node="init.yml", remediation_after=300),
    }


def refusals() -> Stories:
    def elsewhere(host: Host) -> None:
        assert host.data
        host.data.cluster_id = "c9"

    tried = {"unhealthy_since": NOW - 90, "attempted": NOW - 60, "remedy": "restart"}

    def unreadable_keys(host: Host) -> None:
        del host.restore["keys"]
        host.restore["keys_problem"] = "/etc/keys.yaml is no valid EncryptionConfiguration. Repair it."

    written = {"prefixes": {"secrets": ["aescbc:v1:one"]}, "keys": {"secrets": ["aescbc:v1:one#aa"]}}
    encrypted = with_backup(**written)
    stranger = remediate()
    stranger.world.members += (Member("b1", "", "10.0.9.9", learner=True),)
    attempts = frozenset({"first attempt 1", "first attempt 2"})
    damaged = sets(ledger=None, errors=["The ConfigMap kube-system/quorate-remediation is damaged."])
    return {
        "A restore without etcdutl": without_etcdutl(backed_up()),
        "Health, with no host": cluster("stacked", 0).play("health"),
        "Two of three are down": remediate().kill(2, 3).spare("cp4"),
        "An alarm": hung(remediate()).facts(alarm="CORRUPT"),
        "No API server serves": remediate().each(ALL, broken=frozenset({API})),
        "A host is to leave": replace(hung(remediate()), leaving=["cp1"]),
        "A dead host, and no spare": remediate().kill(3),
        "A host without SSH": remediate().machine("cp3", ssh=False).spare("cp4"),
        "A lost manifest, external etcd, and no spare": remediate("external").machine(
            "cp2", pods=PLANE - SCHEDULER
        ),
        "A learner of no wanted host": stranger,
        "The retry limit is reached": recorded(hung(remediate(remediation_max_retry=0)), cp3=tried),
        "The record is damaged": hung(remediate()).odd(ALL, damaged),
        "A first node, and no task file": _first_node(),
        "A first node's retry limit": _first_node(
            remediation_first_node="a.yml", remediation_max_retry=1
        ).machine("cp1", marks=attempts),
        "A first node, and a spare that cannot be reached": _first_node(remediation_first_node="a.yml")
        .spare("cp2")
        .kill(2),
        "A first node, and a departing node that cannot be reached": _first_node(
            remediation_first_node="a.yml"
        )
        .add(2)
        .remove(2)
        .kill(2),
        "A first node, and a spare that cannot be read": _first_node(remediation_first_node="a.yml")
        .spare("cp2")
        .machine("cp2", missing_packages=("PyYAML",)),
        "The only node is dead, and a spare is blank": remediate(size=1, remediation_first_node="a.yml")
        .spare("cp2")
        .kill(1),
        "No host has the Python packages": remediate().each(ALL, missing_packages=("PyYAML",)),
        "A single node lost its data, but has a backup": _first_node(remediation_first_node="a.yml").machine(
            "cp1", snapshots=(Snapshot(("a1",)),)
        ),
        "No wanted host has joined, but one that is to leave has the cluster": remediate(
            size=1, remediation_first_node="a.yml"
        )
        .add(2)
        .remove(1),
        "A restore is unfinished": until(backed_up(), "stop on cp1").play("remediate"),
        "Restore with nothing said": backed_up(
            restore_from="", restore_confirm="", restore_despite_quorum=False
        ),
        "Restore with no password": backed_up(restore_from="b.quorate"),
        "Restore with dead hosts still wanted": restore().kill(2, 3),
        "Restore with a new host": backed_up().add(4),
        "Restore from a path that no host has": backed_up(restore_from="/backups/9"),
        "Restore with no readable data": restore().each(ALL, data=""),
        "Restore with data of two clusters": restore(restore_despite_quorum=True).odd(["cp3"], elsewhere),
        "The restored member is down": until(backed_up(), "note_founded on cp2").machine("cp2", broken=ETCD),
        "Restore from a damaged backup": backed_up().odd(
            ["cp2"],
            lambda h: h.restore.update({"backup": None, "backup_problem": "It is altered or cut short."}),
        ),
        "Restore from a path that two backups have": backed_up().machine(
            "cp1", snapshots=(Snapshot(("a1",)),)
        ),
        "Restore with no room": backed_up().odd(["cp3"], lambda h: h.restore.update({"free": 300 << 20})),
        "Restore a survivor with no room": restore()
        .kill(2, 3)
        .remove(2, 3)
        .odd(["cp1"], lambda h: h.restore.update({"free": 100 << 20})),
        "Restore with a host that cannot tell its room": backed_up().odd(
            ["cp3"], sets(restore={}, errors=["Input/output error."])
        ),
        "Restore a backup of a later etcd": with_backup(etcd_version="3.6.0"),
        "Restore on a later etcd than the others have": backed_up().machine(
            "cp2", versions=frozenset({("etcd", "3.6.4")})
        ),
        "Restore a backup of a later Kubernetes": with_backup(kubernetes_version="1.34.1"),
        "Restore a backup of a much older Kubernetes": with_backup(kubernetes_version="1.31.1"),
        "Restore with a key that the backup does not hold": with_backup(prefixes=written["prefixes"]).odd(
            ALL, has_keys("aescbc:v1:two#aa", "identity")
        ),
        "Restore with a key, and no EncryptionConfiguration to take it": encrypted,
        "Restore a backup from before encryption": backed_up().odd(ALL, has_keys("aescbc:v1:one#aa")),
        "Restore with keys that cannot be read": backed_up().odd(["cp1"], unreadable_keys),
        "Resume a restore with nothing said": until(backed_up(), "promote on cp2").set(restore_from=""),
        "Resume a restore from a backup as one from the survivor": until(backed_up(), "promote on cp2").set(
            restore_from="survivor"
        ),
        "Go back with no restore unfinished": going_back(backed_up()),
        "Go back from a restore that has nearly ended": going_back(until(backed_up(), "drop_marks on cp1")),
        "Go back from a restore that an earlier release began": going_back(
            begun_by_an_earlier_release(backed_up())
        ),
        "Go back to a cluster that had no quorum": until(
            going_back(until(restore().kill(2, 3).remove(2, 3), "note_founded on cp1")),
            "start_old_member on cp1",
        ),
        "Defragment two voters": _defrag(size=2),
        "Defragment while a member is down": _defrag().kill(3),
        "Fetch a backup with no password": cluster("stacked", 3).play("backup", backup_fetch_dir="/srv"),
        "Back up with no quorum": cluster("stacked", 3).kill(2, 3).play("backup"),
    }
