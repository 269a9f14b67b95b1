"""What the roles can ask of a host, by area. An area's code is imported only when it is asked for."""

from __future__ import annotations

from functools import partial
from typing import Callable, Dict

from ._outcome import Result

Actions = Dict[str, Callable[..., Result]]


def _backup() -> Actions:
    from ._files import timestamp
    from ._host import backup, export

    return {
        "take": partial(backup.take, name=timestamp()),
        "seal_taken": export.seal_taken,
        "discard_export": export.discard_export,
        "unseal": export.unseal,
    }


def _cluster() -> Actions:
    from ._kube import addons, ledger, nodes, records

    return {
        "drain": nodes.drain,
        "uncordon": nodes.uncordon,
        "await_kubelet": nodes.await_kubelet,
        "record": records.edit,
        "upgrade_addon": addons.upgrade,
        "pin_etcd": records.pin_etcd,
        "write_ledger": ledger.write,
        "delete_node": nodes.delete,
        "follow_membership": records.follow_membership,
        "move_endpoint": records.move_endpoint,
    }


def _donor() -> Actions:
    from ._host import donor

    return {
        "control_plane": donor.control_plane,
        "etcd_member": donor.etcd_member,
        "files": donor.files,
        "etcd_client": donor.etcd_client,
    }


def _foresight() -> Actions:
    from ._host import foresight

    return {
        "foresee": foresight.foresee,
    }


def _install() -> Actions:
    from ._host import install

    return {
        "fetch": lambda programs, **source: install.fetch(programs, source),
        "install": lambda programs, bin_dir, **source: install.install(programs, source, bin_dir),
    }


def _join() -> Actions:
    from ._etcd import shield
    from ._host import network, newcomer

    return {
        "recipient": newcomer.recipient,
        "equip": newcomer.equip,
        "receive": newcomer.receive,
        "reach_peers": newcomer.reach_peers,
        "shield": shield.until_promoted,
        "start_member": newcomer.start_member,
        "start_control_plane": newcomer.start_control_plane,
        "finish": newcomer.finish,
        "listen": network.listen,
        "note_peers": newcomer.note_peers,
        "stop_listening": network.stop_listening,
    }


def _locking() -> Actions:
    from . import _lock

    return {
        "await_free": _lock.await_free,
        "take": _lock.take,
        "release": _lock.release,
    }


def _maintain() -> Actions:
    from ._host import space

    return {
        "compact": space.compact,
        "defragment": space.defragment,
        "disarm": space.disarm,
    }


def _node() -> Actions:
    from ._etcd import service
    from ._host import kubelet, kubespray, leaver, marks, proxy, restart, second_cluster
    from ._pods import apiserver, other_pods

    return {
        "mark": marks.update,
        "resume": restart.resume,
        "restart": restart.restart,
        "restart_other_pod": other_pods.restart,
        "retire_files": restart.retire_files,
        "restart_kubelet": kubelet.restart,
        "restart_kubelet_apart": restart.restart_kubelet_apart,
        "await_pods": kubelet.await_pods,
        "await_serving": apiserver.await_serving,
        "stop_control_plane": apiserver.stop_control_plane,
        "stop_second_cluster": second_cluster.stop,
        "clean": leaver.clean,
        "repoint_kubeconfigs": leaver.repoint_kubeconfigs,
        "set_etcd_environment": service.set_environment,
        "record_members": kubespray.record_members,
        "follow_proxy": proxy.follow,
        "readdress": apiserver.readdress,
    }


def _observe() -> Actions:
    from ._host import observation

    return {
        "observe": observation.observe,
    }


def _recover() -> Actions:
    from ._host import recovery, restored_nodes

    return {
        "check_backup": recovery.check_backup,
        "stop": recovery.stop,
        "found": recovery.found,
        "forget_data": recovery.forget_data,
        "put_data_back": recovery.put_data_back,
        "start_member": recovery.start_member,
        "label_node": restored_nodes.label,
        "delete_silent_nodes": restored_nodes.delete_silent,
        "finish": recovery.finish,
    }


def _renew() -> Actions:
    from ._host import renewal

    return {
        "sign": renewal.sign,
        "place": renewal.place,
    }


def _upgrade() -> Actions:
    from ._etcd import v2_log, v2_store
    from ._host import rendering, targets, upgrade

    return {
        "note": targets.note,
        "prepare_kubernetes": targets.prepare_kubernetes,
        "prepare_etcd": targets.prepare_etcd,
        "migrate_configuration": targets.migrate_configuration,
        "check_v2_store": v2_store.require_ready,
        "leave_v2_log": v2_log.leave_behind,
        "preflight": upgrade.preflight,
        "keep_hand_edits": rendering.keep_hand_edits,
        "control_plane": upgrade.control_plane,
        "kubelet_configuration": upgrade.kubelet_configuration,
    }


AREAS = {
    "backup": _backup,
    "cluster": _cluster,
    "donor": _donor,
    "foresight": _foresight,
    "install": _install,
    "join": _join,
    "lock": _locking,
    "maintain": _maintain,
    "node": _node,
    "observe": _observe,
    "recover": _recover,
    "renew": _renew,
    "upgrade": _upgrade,
}
# These need no lock, and run in check mode too.
UNGUARDED = ("foresight", "lock", "observe")
