"""The goal of reconfigure.yml: every node, and kubeadm-config, has the flags, mounts and files asked for."""

import copy
from collections.abc import Sequence
from dataclasses import replace

from ....module_utils._contract import configuration, operations as ops
from ....module_utils._contract.encryption import ACCEPTING_FILE
from ....module_utils._contract.names import APISERVER, COMPONENTS
from ....module_utils._contract.observation import Host
from ..._cluster.cluster import Cluster
from ..._conditions import agreement
from ..._input.inventory import Inventory
from ..._input.settings import Settings
from ..._plan.flows import Call
from ..._plan.steps import Plan, Rule, Step, on_hosts, unroll
from ..._words import listing
from .. import kubespray, rolling, unfinished
from ..preflight import health_errors
from . import encryption, kubelets, undo, wishes
from .refusals import refusals


def questions(settings: Settings) -> ops.Questions:
    mounted = [m["hostPath"] for c in COMPONENTS for m in wishes.mounts(settings, c).values() if m]
    removes = any(not values for c in COMPONENTS for values in wishes.flags(settings, c).values())
    files = [*settings.files, *mounted, ACCEPTING_FILE]
    names = {
        c: given for c in COMPONENTS if (given := [n for n, v in wishes.flags(settings, c).items() if v])
    }
    asked: ops.Questions = {"files": files, "default_flags": removes, "flag_names": names}
    if settings.kubelet_config:
        asked["kubelet_config"] = settings.kubelet_config
    return {**asked, **encryption.question(settings)}


def workers_to_observe(inventory: Inventory, settings: Settings) -> Sequence[str]:
    return inventory.workers if settings.kubelet_config else ()


def plan(cluster: Cluster) -> Plan:
    settings = cluster.settings
    if not (settings.files or settings.kubelet_config) and not any(
        wishes.flags(settings, c) or wishes.mounts(settings, c) for c in COMPONENTS
    ):
        return Plan(refusals=["Nothing was asked for. Set quorate_apiserver_args, or another such variable."])
    first = unfinished.first_things(cluster) or unfinished.python_packages(cluster, kubelets.workers(cluster))
    if first:
        return first
    reasons = [*rolling.membership_is_settled(cluster)]
    repaired = rolling.repaired_by_restart(
        cluster, [*_left(cluster), *((name, "kubelet") for name in kubelets.due(cluster))]
    )
    reasons += health_errors(
        cluster, tolerates=lambda found: repaired(found) or found.reason in agreement.REASONS
    )
    reasons = reasons or list(
        dict.fromkeys([*refusals(cluster), *encryption.refusals(cluster), *kubelets.refusals(cluster)])
    )
    rules: list[Rule] = [encryption.accept, _change, _retire_files, _record, kubelets.change, kubelets.record]
    result = Plan(refusals=reasons) if reasons else unroll(cluster, rules)
    warnings = [
        *rolling.advice(cluster, result.steps),
        *kubespray.after_reconfiguration(cluster, result.steps),
    ]
    if settings.etcd_mounts:
        warnings.append("kubeadm-config has no place for etcd's mounts. To keep them, add a kubeadm patch.")
    partial, afterword = bool(result.steps) and not cluster.observed.api, undo.variables(cluster)
    return replace(result, warnings=warnings, partial=partial, afterword=afterword if result.steps else "")


def _left(cluster: Cluster) -> list[tuple[str, str]]:
    left = [
        (name, component)
        for component in COMPONENTS
        for name in rolling.hosts_of(cluster, component)
        if wishes.lacking(cluster, name, component)
    ]
    return sorted(left, key=lambda each: rolling.is_up(cluster, *each))


def _change(cluster: Cluster) -> Step | None:
    for name, component in _left(cluster)[:1]:
        host, change = cluster.host(name), wishes.lacking(cluster, name, component)
        what = [
            *(f"--{flag}" for flag in change.flags),
            *(f"mount {m}" for m in change.mounts),
            *change.files,
        ]
        step = rolling.restart(
            cluster,
            name,
            component,
            kind="reconfigure",
            title=f"Restart {component} on {name} with a new configuration",
            reason=f"it differs in {listing(what)}" if what else f"it has not read {listing(change.unread)}",
            change=change,
            diff=list(wishes.diff(rolling.current_flags(host, component), change)),
        )
        wishes.apply(host, component, change)
        if component == APISERVER and host.answers.encryption:
            host.pods[component].keys = host.answers.encryption["wanted"]
            host.answers.encryption["unread"] = False
        return step
    return None


def _retired(cluster: Cluster, host: Host) -> list[str]:
    mounts = host.pods[APISERVER].mounts if APISERVER in host.pods else []
    ours = [] if any(mount["hostPath"] == ACCEPTING_FILE for mount in mounts) else [ACCEPTING_FILE]
    return [*(path for path, content in cluster.settings.files.items() if content is None), *ours]


def _retire_files(cluster: Cluster) -> Step | None:
    work = {}
    for host in map(cluster.host, cluster.control_plane):
        if paths := [path for path in _retired(cluster, host) if path in host.answers.files]:
            host.answers.files = {p: found for p, found in host.answers.files.items() if p not in paths}
            work[host.name] = ops.RetireFiles(paths)
    return on_hosts("retire_files", "Move retired files aside on {}", "nothing names them any more", work)


def _record(cluster: Cluster) -> Step | None:
    """Last, so that a change which fails on the first node is never recorded."""
    edits: dict[str, configuration.Edit] = {}
    for component in COMPONENTS if cluster.stacked else COMPONENTS[1:]:
        flags = wishes.flags(cluster.settings, component)
        flags.pop("etcd-servers", None)
        edits[component] = {
            "flags": flags,
            "mounts": {} if component == "etcd" else wishes.mounts(cluster.settings, component),
        }
    before = copy.deepcopy(cluster.api.configuration)
    if not cluster.observed.api:
        return None
    configuration.apply(cluster.api.configuration, edits)
    if cluster.api.configuration == before:
        return None
    call = Call(cluster.serving()[0], ops.EditKubeadmConfig(edits))
    return Step("record", "", "Record the change in kubeadm-config", "so that an upgrade keeps it", [[call]])
