"""The situations of the transcripts of maintenance, rotation, the kubelets' settings, and a total loss."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from plugins.module_utils._contract.observation import Etcd, Host
from plugins.module_utils._contract.rotation import KINDS

from . import backups
from .answers import SERVING
from .drive import run, until
from .situation import Situation, cluster
from .stories import ALL, Stories, sets

_FILE = "/fetched/20270101T000000Z.quorate"


def _nodes(layout: str = "stacked", size: int = 3, workers: int = 1) -> Situation:
    made = cluster(layout, size)
    for number in range(1, workers + 1):
        made.add_worker(f"w{number}")
    return made


def maintain(asked: Situation, **wish: Any) -> Situation:
    return asked.play("maintain", **{"maintenance_tasks": "/ops/patch.yml", "reboot": "always", **wish})


def rotate(asked: Situation, *kinds: str) -> Situation:
    return asked.play("rotate", rotate=list(kinds))


def stopped(asked: Situation) -> Situation:
    assert run(asked)[0].report.outcome == "stopped"
    return asked


def confirmed(asked: Situation) -> Situation:
    return stopped(asked).set(rotate_confirm=tuple(f"{kind}-g1" for kind in asked.settings.rotate))


def _ending_ca(asked: Situation) -> Situation:
    return asked.each(asked.world.machines, ca_days=100, certificates=frozenset({(SERVING, 90)})).play(
        "renew_certs"
    )


def _lost(*blank: int, confirm: str = "kubernetes-ca") -> Situation:
    asked = _nodes().kill(1, 2, 3).remove(1, 2, 3).add(*blank).hooks().play("restore")
    return asked.set(restore_from=backups.fetched(_FILE), backup_password="secret", restore_confirm=confirm)


def _problem(host: Host) -> None:
    host.answers.rotatable["encryption_key"].problem = "a KMS provider has its keys, and rotates them itself"


def plans() -> Stories:
    kubelets: dict[str, Any] = {"kubelet_config": {"maxPods": 200}}
    return {
        "Hooks: maintenance": maintain(_nodes().hooks()),
        "Maintenance of external etcd": maintain(_nodes("external", workers=0)),
        "Maintenance with keepalived": maintain(_nodes(workers=0).with_keepalived()),
        "Maintenance of workers, in batches after a soak": maintain(
            _nodes(workers=3), worker_batch=2, soak="5m"
        ).only("w1", "w2", "w3"),
        "Maintenance of a single node": maintain(_nodes(size=1, workers=0), reboot="if_required"),
        "Maintenance goes on after a dead run": until(maintain(_nodes()), "run_tasks on cp3"),
        "A restart goes on after a dead run": until(cluster("stacked", 3).play("restart"), "mark on cp1"),
        "The kubelets' configuration": _nodes(workers=2).play("reconfigure", **kubelets),
        "A flag, with a soak": _nodes().play("reconfigure", scheduler_args={"v": 4}, soak="10m"),
        "Hooks: the encryption key": rotate(_nodes(workers=0).hooks(), "encryption_key"),
        "Every key, up to the stop": rotate(_nodes(), *KINDS),
        "Every key, at the stop": stopped(rotate(_nodes(), *KINDS)),
        "Every key, confirmed": confirmed(rotate(_nodes(), *KINDS)),
        "The CA of external etcd, up to the stop": rotate(_nodes("external", workers=0), "etcd_ca"),
        "The CA of external etcd, confirmed": confirmed(rotate(_nodes("external", workers=0), "etcd_ca")),
        "A CA is near its end": _ending_ca(_nodes()),
        "An external CA is near its end": _ending_ca(_nodes().with_external_ca()),
        "Every control-plane host is lost": _lost(4, 5, 6),
        "A backup is verified": _nodes().play("verify_backup", verify_from=_FILE, backup_password="secret"),
    }


def refusals() -> Stories:
    paused = stopped(rotate(_nodes(), "cluster_ca"))
    keyless = stopped(rotate(_nodes(), "etcd_ca")).odd(
        ALL, lambda h: setattr(h.answers.rotatable["etcd_ca"], "has_key", False)
    )
    other = until(_lost(4), "equip_from_backup on cp4")
    partial = _lost(4)
    partial.settings.restore_from.cluster = ""  # type: ignore[attr-defined]
    return {
        "Maintenance, with nothing to do": _nodes().play("maintain"),
        "Maintenance, with a worker down": maintain(_nodes()).machine("w1", up=False),
        "Maintenance, with a member down": maintain(_nodes()).kill(3),
        "Maintenance of one of two voters": maintain(_nodes(size=2)),
        "Maintenance, with --limit to no host": maintain(_nodes()).only("bastion"),
        "A field that the kubelet does not know": _nodes().play("reconfigure", kubelet_config={"maxPod": 1}),
        "A flag that the binary does not know": _nodes().play("reconfigure", etcd_args={"no-such-flag": 1}),
        "Nothing to rotate": _nodes().play("rotate"),
        "A KMS provider's key": rotate(_nodes(size=1), "encryption_key").odd(["cp1"], _problem),
        "Kubespray's encryption key": rotate(_nodes().facts(kubespray=True), "encryption_key"),
        "An external CA": rotate(_nodes().with_external_ca(), "cluster_ca"),
        "The CA of etcd, beside an etcd for events": rotate(_nodes(), "etcd_ca").odd(
            ALL, sets(events=[Etcd("e", [])])
        ),
        "A worker is not listed": replace(rotate(_nodes(), "cluster_ca"), workers=[]),
        "The new key is lost, and a host lacks it": keyless.machine("cp3", marks=frozenset()),
        "An upgrade in the middle of a rotation": paused.play("upgrade", etcd_version="3.5.30"),
        "Blank hosts, with no confirmation": _lost(4, confirm=""),
        "Blank hosts, and no password": _lost(4).set(restore_from=_FILE, backup_password=""),
        "Blank hosts, and the backup of an external member": partial,
        "Blank hosts, and an address of none": _lost(4).variables("cp4", address="192.0.2.1"),
        "Blank hosts, half restored from another backup": other.set(
            restore_from=backups.fetched("/b.quorate")
        ),
        "No backup to verify": _nodes().play("verify_backup"),
        "A backup to verify, and no password": _nodes().play("verify_backup", verify_from=_FILE),
    }
