"""Changing the kubelet's configuration file: the action, its gate and its undo in one call."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping, Sequence

from .._contract import configuration, operations as ops
from .._contract.errors import QuorateError
from .._contract.observation import KubeletChange
from .._contract.yaml import dump_yaml, load_yaml
from .._kube.kubeconfig import KUBELET
from .._kubelet import comments, kubelet_settings
from .._pods.roll import JOURNAL_DIR
from .._system.files import keep_copy, read_record, read_text, write_atomically, write_record
from . import kubelet, kubelet_trial

_JOURNAL, _FORMAT = JOURNAL_DIR / "kubelet.json", 1
# A Node without a kubelet stops being Ready after 40 to 50 s.
_STARTING_SECONDS = 30


def answer(patch: Mapping[str, Any]) -> KubeletChange | None:
    """None on a host that is no node."""
    if not KUBELET.exists():
        return None
    if not kubelet_settings.files():
        return {"is_due": True, "undo": {}, "problem": "it has no --config file"}
    path, *drop_ins = kubelet_settings.files()
    text = _before(path)
    undo = configuration.undoing(load_yaml(text, path), patch)
    problem = _overridden(patch, drop_ins)
    if undo and not problem:
        problem = kubelet_trial.objection(_edited(text, path, patch), patch)
    return {"is_due": bool(undo) or _JOURNAL.exists(), "undo": undo, "problem": problem}


@ops.handles(ops.ChangeKubelet)
def change(patch: Mapping[str, Any], node: str, ready: bool, timeout: float, settle: float) -> ops.Result:
    path = kubelet_settings.files()[0]
    before = _before(path)

    def start_with(text: str, seconds: float) -> None:
        write_atomically(path, text)
        kubelet.restart(seconds)
        kubelet.await_node(node, ready, seconds, settle)
        kubelet.await_pods(timeout, settle)

    keep_copy(path)
    write_record(_JOURNAL, _FORMAT, {"previous": before})
    try:
        start_with(_edited(before, path, patch), min(timeout, _STARTING_SECONDS))
    except QuorateError as error:
        try:
            start_with(before, timeout)
            outcome = "The change was rolled back, and the kubelet is healthy again."
        except QuorateError as second:
            outcome = f"{path} is as before, but the kubelet is still unhealthy: {second}"
        _JOURNAL.unlink()
        raise type(error)(f"{error}\n{outcome}", changed=True) from None
    _JOURNAL.unlink()
    return {"changed": True}


def _before(path: Path) -> str:
    """A change that was cut short does not count."""
    journal = read_record(_JOURNAL, _FORMAT)
    return str(journal["previous"]) if journal else read_text(path)


def _edited(text: str, path: Path, patch: Mapping[str, Any]) -> str:
    return comments.carry_over(text, dump_yaml(configuration.patched(load_yaml(text, path), patch)))[0]


def _overridden(patch: Mapping[str, Any], drop_ins: Sequence[Path]) -> str:
    """Feature gates add up."""
    fields, given = sorted(set(patch) - {"featureGates"}), kubelet_settings.flags()
    for flag in (flag for flag in given for field in fields if flag.replace("-", "") == field.lower()):
        return f"its flag --{flag} would win over the file"
    for path in drop_ins:
        for field in (field for field in fields if field in (load_yaml(read_text(path), path) or {})):
            return f"{field} in {path} would win over the file"
    return ""
