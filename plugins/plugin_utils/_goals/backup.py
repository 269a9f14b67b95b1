"""The goal of backup.yml: this run has made a backup. It asks only for a healthy voter."""

from collections.abc import Iterator

from ...module_utils._contract import operations as ops
from ...module_utils._contract.names import APISERVER
from .._cluster.cluster import Cluster
from .._input.settings import Settings
from .._plan import flows
from .._plan.flows import Call
from .._plan.steps import Plan, Step, unroll
from . import snapshot, unfinished
from .preflight import not_one_cluster


def plan(cluster: Cluster) -> Plan:
    first, settings = unfinished.python_packages(cluster), cluster.settings
    if first:
        return first
    reasons = list(not_one_cluster(cluster, etcd_alone=not cluster.stacked))
    if settings.backup_fetch_dir and not settings.backup_password:
        reasons.append(
            "A backup holds the cluster's keys, and leaves the node only encrypted. Set "
            "quorate_backup_password."
        )
    if not _candidates(cluster):
        reasons.append(
            "No host that stays has a healthy voter, so no backup would be current. Run health.yml."
        )
    return Plan(refusals=reasons) if reasons else unroll(cluster, [_back_up, _fetch], tool_warnings(cluster))


def _candidates(cluster: Cluster) -> list[list[str]]:
    """One host of each list gets a backup.

    With external etcd, a member and a control-plane node each have keys that the other lacks.
    """
    members = [name for name in cluster.voting() if name in cluster.wanted]
    both = [name for name in members if APISERVER in cluster.host(name).pods]
    planes = [name for name in cluster.control_plane if APISERVER in cluster.host(name).pods]
    planes.sort(key=lambda name: not cluster.host(name).serves)
    return [both] if both else [names for names in (members, planes) if members and names]


def _back_up(cluster: Cluster) -> Step | None:
    for names in _candidates(cluster):
        if not any(("snapshot", name) in cluster.done for name in names):
            name = snapshot.with_room(cluster, names, "the backup")
            return snapshot.take(cluster, name, snapshot.BACKUP, keep=cluster.settings.backup_keep)
    return None


def _fetch(cluster: Cluster) -> Step | None:
    settings = cluster.settings
    hosts = dict.fromkeys((*cluster.etcd_hosts, *cluster.control_plane))
    for name in hosts if settings.backup_fetch_dir else ():
        if ("snapshot", name) in cluster.done and ("fetch_backup", name) not in cluster.done:
            target = f"{settings.backup_fetch_dir}/{name}/"
            export = ops.ExportBackup(settings.backup_dir, "", settings.backup_password)
            title = f"Copy the backup of {name}, encrypted, to {target}"
            return Step(
                "fetch_backup",
                name,
                title,
                "it was asked for",
                [[Call(name, flows.FetchBackup(export, target, settings.backup_keep))]],
            )
    return None


def questions(settings: Settings) -> ops.Questions:
    return {"restore_tool": True}


def tool_warnings(cluster: Cluster) -> Iterator[str]:
    """In good time, that a restore would lack etcd's own tool."""
    for host in cluster.seen:
        if host.answers.restore_tool_problem:
            yield f"restore.yml could not use {host.name}. {host.answers.restore_tool_problem}"
