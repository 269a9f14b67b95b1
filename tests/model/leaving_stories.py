"""The situations of the transcripts about what is checked and named before a host is drained or taken out."""

from __future__ import annotations

from dataclasses import replace

from plugins.module_utils._contract.evictions import EMPTY_DIR, NO_CONTROLLER

from .drive import until
from .mending_stories import ETCD, NOW, SCHEDULER, hung, recorded, remediate
from .situation import Situation, cluster
from .stories import ALL, Stories, sets
from .upgrade_stories import fetched, old
from .world import DAY, Snapshot

PODS = frozenset({("default/debug", NO_CONTROLLER), ("shop/cache-7f", EMPTY_DIR)})
CONSENT = {"drain_force": True, "drain_delete_emptydir_data": True}
ENABLED = {"remediation_enabled": True, "remediation_after": 0}
TRIED = {"unhealthy_since": NOW - 90, "attempted": NOW - 60, "remedy": "restart"}
REBUILT = {**TRIED, "remedy": "rebuild", "retries": 1, "member": "f3"}
EXPIRED = frozenset({("/pki/apiserver.crt", -1)})
BACKUPS = tuple(Snapshot(("a1", "a2", "a3"), days * DAY) for days in (2, 1))


def half_upgraded(layout: str = "stacked", last: str = "pass_upgrade_gate on cp1") -> Situation:
    return until(fetched(old(layout, workers=0)).facts(clock=NOW), last)


def to_rebuild(asked: Situation) -> Situation:
    """No restart repairs cp3, and one has been tried."""
    return recorded(asked.facts(clock=NOW).play("remediate", **ENABLED), cp3=TRIED).machine(
        "cp3", broken=SCHEDULER
    )


def with_backups(asked: Situation, name: str) -> Situation:
    return asked.facts(clock=NOW).machine(name, snapshots=BACKUPS)


def plans() -> Stories:
    out = until(cluster("stacked", 3).remove(3), "remove_member on cp1").machine("cp1", snapshots=())
    return {
        "A rebuild while an upgrade is half done": to_rebuild(half_upgraded()),
        "Calls: the rebuilt host needs other programs": half_upgraded(last="pass_upgrade_gate on cp2")
        .play("scale")
        .ask("a2"),
        "A rebuild was noted, and the host is healthy again": until(
            to_rebuild(cluster("stacked", 3)), "drain on cp1"
        ).machine("cp3", broken=frozenset()),
        "A replacement was noted, and the host is back": until(
            remediate().kill(3).spare("cp4"), "write_ledger on cp1"
        ).machine("cp3", up=True),
        "A rebuild has not helped": recorded(hung(remediate()), cp3=REBUILT),
        "Pods are given up": cluster("stacked", 3).remove(3).machine("cp3", workloads=PODS).set(**CONSENT),
        "A dead host had pods": remediate().machine("cp3", workloads=PODS).kill(3).spare("cp4"),
        "The host with the backups leaves": with_backups(cluster("stacked", 3).remove(1), "cp1"),
        "The API server with the backups leaves": with_backups(
            replace(cluster("external", 3), leaving=["cp1"]), "cp1"
        ),
        "The host with the backups is yet to be cleaned": with_backups(out, "cp3"),
    }


def refusals() -> Stories:
    def three() -> Situation:
        return cluster("stacked", 3)

    return {
        "A departing node has pods that would be lost": three()
        .remove(3)
        .add(4)
        .machine("cp3", workloads=PODS),
        "Workers have pods that would be lost": old(workers=2).each(["w1", "w2"], workloads=PODS),
        "A rebuild, with a clock that is ahead": to_rebuild(three()).odd(["cp3"], sets(time=NOW + 600)),
        "Only an upgraded node has the CA's key": half_upgraded()
        .play("scale")
        .add(4)
        .odd(ALL[1:], sets(has_ca_key=False)),
        "A host is to leave while another is unhealthy": hung(remediate()).remove(1),
        "etcd is full, and a member is down": remediate().machine("cp3", broken=ETCD).facts(alarm="NOSPACE"),
        "A certificate has expired, and a host is reinstalled": three()
        .reinstall(3)
        .ask("a3")
        .machine("cp2", certificates=EXPIRED)
        .add(4)
        .kill(4),
        "A rebuild, with no controlPlaneEndpoint": to_rebuild(three().facts(endpoint="")),
    }
