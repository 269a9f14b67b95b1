"""The rules of a rotation. Each phase passes over all hosts before the next begins on any."""

from collections.abc import Mapping
from functools import partial

from ....module_utils._contract import operations as ops, rotation
from ....module_utils._contract.observation import Host
from ....module_utils._contract.rotation import ACCEPT, DROP, END, STAGE, USE, Progress
from ..._cluster.cluster import Cluster
from ..._plan import flows
from ..._plan.flows import Call
from ..._plan.steps import Refusal, Rule, Step, on_hosts, through_api
from ..._words import listing
from .. import batches, other_pods, snapshot, visits
from . import progress

_TITLES = {ACCEPT: "Accept the new {} on {}", USE: "Use the new {} on {}", DROP: "Drop the old {} on {}"}
# Half of the limit for that one task.
_REWRITING_SECONDS = 4 * 3600
_REASONS = {
    ACCEPT: "every host must trust it before any uses it",
    USE: "every host trusts it",
    DROP: "nothing on the nodes needs it any more",
}


def unbegun(cluster: Cluster) -> list[str]:
    """A confirmation never begins a rotation, so a run that is repeated changes nothing."""
    if cluster.settings.rotate_confirm or any(kind == progress.FINISH for kind, _subject in cluster.done):
        return []
    active = progress.active(cluster)
    is_ending = any(each.has_passed(DROP) for each in active.values())
    return [] if is_ending else [kind for kind in cluster.settings.rotate if kind not in active]


def _make(cluster: Cluster) -> Step | None:
    work: dict[str, list[str]] = {}
    for kind in unbegun(cluster):
        maker = next(h for h in progress.hosts_with(cluster, kind) if h.answers.rotatable[kind].has_key)
        work.setdefault(maker.name, []).append(kind)
    if work and (first := snapshot.ensure(cluster, "rotation")):
        return first
    for name, kinds in work.items():
        for kind in kinds:
            progress.show(cluster.host(name), Progress(kind, "new", STAGE))
    title = f"Make a new {listing(kind for kinds in work.values() for kind in kinds)} on {{}}"
    making = {name: ops.MakeKeys(kinds) for name, kinds in work.items()}
    return on_hosts("make_keys", title, "nothing uses them yet", making, is_quiet=True)


def _stage(cluster: Cluster) -> Step | None:
    """A private key goes only to a host that has the old one."""
    bundles: dict[str, list[Call]] = {}
    noted: dict[str, tuple[list[str], list[str]]] = {}
    for kind, whole in _going(cluster).items():
        hosts = progress.hosts_with(cluster, kind)
        lacking = [host for host in hosts if not progress.has_passed(host, whole, STAGE)]
        source = _signer(cluster, whole) if lacking else ""
        for host in lacking:
            part = "" if host.answers.rotatable[kind].has_key else rotation.PUBLIC
            bundles.setdefault(host.name, []).append(
                Call(source, ops.BundleFiles("", [rotation.staged(kind, part)]))
            )
            put, drop = noted.setdefault(host.name, ([], []))
            put.append(whole._replace(phase=STAGE).marker)
            drop += progress.show(host, whole._replace(phase=STAGE))
    sequences = [
        [Call(name, flows.HandOver(own, ops.Receive(()))), Call(name, ops.SetMarkers(*noted[name]))]
        for name, own in bundles.items()
    ]
    title, reason = f"Hand the new keys to {listing(bundles)}", "each is sealed to its receiver"
    return Step("stage_keys", listing(bundles), title, reason, sequences, is_quiet=True) if bundles else None


def _pass(cluster: Cluster, phase: str) -> Step | list[Step] | None:
    """Workers drop first: each checks its own certificate, while the API servers still trust the old CA."""
    left: dict[str, list[Progress]] = {}
    for kind, whole in _going(cluster).items():
        for host in progress.hosts_with(cluster, kind):
            is_behind = phase == USE and host.answers.rotatable[kind].is_behind
            if is_behind or not progress.has_passed(host, whole, phase):
                left.setdefault(host.name, []).append(whole._replace(phase=phase))
    core = [name for name in visits.order(cluster) if name in left]
    workers = [name for name in left if name not in core]
    if workers and (phase == DROP or not core):
        return [_step(cluster, {n: left[n] for n in names}, phase) for names in batches.of(cluster, workers)]
    for name in core[:1]:
        step = _step(cluster, {name: left[name]}, phase)
        return visits.guarded(cluster, name, [each.kind for each in left[name]], step)
    return None


def _step(cluster: Cluster, work: Mapping[str, list[Progress]], phase: str) -> Step:
    sequences = []
    for name, reached in work.items():
        host, kinds = cluster.host(name), [each.kind for each in reached]
        change = ops.Rotate(phase, kinds, *visits.terms(cluster, name))
        signers = [
            _signing(cluster, host, each)
            for each in reached
            if phase == USE and host.answers.rotatable[each.kind].leaves
        ]
        sequences.append([Call(name, flows.Renew(signers, change) if signers else change)])
        for each in reached:
            progress.show(host, each)
            host.answers.rotatable[each.kind].is_behind &= phase != USE
    first = next(iter(work))
    title = _TITLES[phase].format(listing(each.kind for each in work[first]), listing(work))
    canary = (f"{phase} keys {'in the control plane' if first in cluster.wanted else 'on workers'}", first)
    return Step("rotate", f"{phase} on {listing(work)}", title, _REASONS[phase], sequences, canary=canary)


def _signing(cluster: Cluster, host: Host, whole: Progress) -> Call:
    leaves = host.answers.rotatable[whole.kind].leaves
    requests = [ops.Request(pem=pem, names=[], ca="", path=path) for path, pem in leaves.items()]
    return Call(_signer(cluster, whole), ops.SignUnderNewCa(whole.kind, requests))


def _signer(cluster: Cluster, whole: Progress) -> str:
    for host in progress.hosts_with(cluster, whole.kind):
        if host.answers.rotatable[whole.kind].has_key and progress.has_passed(host, whole, STAGE):
            return host.name
    raise Refusal(
        f"No host has the key of the new {whole.kind} any more. Bring back one that has it, in "
        f"{rotation.staged(whole.kind)}."
    )


def _publish(cluster: Cluster, *, is_final: bool) -> Step | None:
    """It leaves no marker, so it is done again until the next phase has begun."""
    stored = (rotation.CLUSTER_CA, rotation.SERVICE_ACCOUNT_KEY if is_final else rotation.ENCRYPTION_KEY)
    going, subject = _going(cluster), "new" if is_final else "both"
    kinds = [kind for kind in stored if kind in going and (is_final or not going[kind].has_passed(USE))]
    if not kinds or ("publish_keys", subject) in cluster.done:
        return None
    places = {rotation.CLUSTER_CA: "cluster-info", rotation.ENCRYPTION_KEY: "kubeadm-config"}
    title = f"Update {listing(places.get(kind, 'the tokens in Secrets') for kind in kinds)}"
    reason = "the old keys are gone" if is_final else "for the nodes that join, and for kubeadm"
    return Step(
        "publish_keys", subject, title, reason, through_api(cluster, ops.PublishKeys(kinds, is_final))
    )


def _rewrite(cluster: Cluster) -> Step | None:
    whole = _going(cluster).get(rotation.ENCRYPTION_KEY)
    if not whole or ("rewrite_objects", "") in cluster.done:
        return None
    if all(progress.has_passed(host, whole, DROP) for host in progress.hosts_with(cluster, whole.kind)):
        return None
    calls = through_api(cluster, ops.RewriteObjects(_REWRITING_SECONDS))
    return Step(
        "rewrite_objects", "", "Store every encrypted object anew", "so that none needs the old key", calls
    )


def _finish(cluster: Cluster) -> Step | None:
    """One host says that all is over until every other has forgotten the rotation."""
    active = progress.active(cluster)
    marked = {
        host.name: kinds
        for host in map(cluster.host, dict.fromkeys((*cluster.wanted, *cluster.inventory.workers)))
        if (kinds := [kind for kind in rotation.under_way(host.markers) if kind in active])
    }
    if not marked:
        return None
    first, last = [], []
    for kind, whole in active.items():
        holder = next(
            h for h in progress.hosts_with(cluster, kind) if progress.has_passed(h, whole, whole.phase)
        )
        ended = whole._replace(phase=END)
        first.append(Call(holder.name, ops.SetMarkers([ended.marker], progress.show(holder, ended))))
        last.append(holder.name)
    calls = [Call(name, ops.FinishRotation(marked[name])) for name in sorted(marked, key=last.__contains__)]
    for name, kinds in marked.items():
        host = cluster.host(name)
        for kind in kinds:
            del host.markers[rotation.under_way(host.markers)[kind].marker]
    notice = "Backups from before now hold the old keys. Take a new one."
    title = f"Note that the rotation of {listing(active)} is over"
    return Step(progress.FINISH, "", title, "the next run starts anew", [[*first, *calls]], notice=notice)


def _going(cluster: Cluster) -> dict[str, Progress]:
    return {kind: each for kind, each in progress.active(cluster).items() if each.phase != END}


def _once_confirmed(rule: Rule) -> Rule:
    return lambda cluster: None if progress.unconfirmed(cluster) else rule(cluster)


RULES: tuple[Rule, ...] = (
    _make,
    _stage,
    partial(_pass, phase=ACCEPT),
    partial(_publish, is_final=False),
    partial(_pass, phase=USE),
    lambda cluster: other_pods.restart(cluster, cluster.wanted) if _going(cluster) else None,
    _once_confirmed(_rewrite),
    _once_confirmed(partial(_pass, phase=DROP)),
    _once_confirmed(partial(_publish, is_final=True)),
    _once_confirmed(_finish),
)
