"""kubeadm's upgrade of one node, with our gate in place of its "Running"."""

from __future__ import annotations

import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._command import run
from .._errors import QuorateError, Refused
from .._kube.client import Kube
from .._pods import apiserver, fence, health, process
from .._pods.gate import Gate
from .._pods.manifest import APISERVER, CONTROL_PLANE, Manifest, keep_if_commented, path_of
from .._wait import Deadline, NotYet, wait_for
from . import marks
from .rendering import patch_files


def control_plane(version: str, first: bool, patches: str, timeout: float, settle: float) -> dict[str, Any]:
    gate, before = Gate(timeout, settle), _manifests()
    apiserver.require_no_copies()
    apiserver.require_another(before[APISERVER], gate)
    old = {component: [each.identity for each in process.find(component)] for component in CONTROL_PLANE}
    unproven = marks.UPGRADING in marks.ages()
    for component in CONTROL_PLANE:
        keep_if_commented(path_of(component))
    marks.put(marks.UPGRADING)
    verb = ("apply", f"v{version}", "--yes", *_without_coredns()) if first else ("node",)
    try:
        _kubeadm([*verb, "--etcd-upgrade=false"], patches, old[APISERVER], 4 * timeout)
        for component, manifest in _manifests().items():
            changed = manifest.pod["spec"] != before[component].pod["spec"]
            own_gate = gate if changed or unproven else Gate(timeout, settle=0)
            own_gate.await_running(manifest, old[component] if changed else (), process.logs(component))
            if _running(component) not in (version, "unknown") or not manifest.tag.startswith(f"v{version}"):
                raise QuorateError(f"kubeadm has ended, but {component} is not {version}.")
    except QuorateError as error:
        state = ", ".join(f"{component} {_running(component)}" for component in CONTROL_PLANE)
        raise type(error)(f"{error}\nThis node now runs {state}.", changed=True) from None
    marks.drop(marks.UPGRADING)
    return {"changed": True}


def kubelet_configuration(patches: str, timeout: float) -> dict[str, Any]:
    """For a worker. On a control-plane node, kubeadm did this with the control plane."""
    if Manifest.read(APISERVER):
        raise Refused("This host runs an API server, so it is no worker. List it in kube_control_plane.")
    _kubeadm(["node"], patches, [], timeout)
    return {"changed": True}


def _without_coredns() -> list[str]:
    """kubeadm checks CoreDNS's migration even in a cluster that has none, and then fails."""
    deployments = "/apis/apps/v1/namespaces/kube-system/deployments"
    absent = not list(Kube.local().items(deployments, labelSelector="k8s-app=kube-dns"))
    return ["--ignore-preflight-errors=CoreDNSUnsupportedPlugins,CoreDNSMigration"] if absent else []


def _kubeadm(arguments: list[str], patches: str, old_apiserver: list[str], timeout: float) -> None:
    argv = ["kubeadm", "upgrade", *arguments, *([f"--patches={patches}"] if patch_files(patches) else [])]
    path = path_of(APISERVER)
    before = path.read_bytes() if old_apiserver else b""
    server = Manifest.read(APISERVER)
    with ThreadPoolExecutor(1) as pool:
        upgrade = pool.submit(run, *argv, timeout=timeout)

        def replaced() -> None:
            with contextlib.suppress(FileNotFoundError):
                if not upgrade.done() and path.read_bytes() == before:
                    raise NotYet

        def serves(server: Manifest) -> None:
            if not upgrade.done() and health.problem(server, asks_twice=False):
                raise NotYet

        # kubeadm's own failure or time-out has the better message.
        with contextlib.suppress(QuorateError):
            wait_for("kubeadm to replace the manifest", replaced, Deadline(timeout), interval=0.01)
            if server and old_apiserver and not upgrade.done():
                with fence.closed_port(APISERVER):
                    Gate(timeout / 4).await_exit(APISERVER, old_apiserver)
                with fence.while_starting(server.flags):
                    wait_for("the new API server", lambda: serves(server), Deadline(timeout / 4), 0.3)
        upgrade.result()


def _manifests() -> dict[str, Manifest]:
    found = {component: Manifest.read(component) for component in CONTROL_PLANE}
    for component, manifest in found.items():
        if not manifest:
            raise Refused(f"The manifest of {component} is missing. Put it back.")
    return {component: manifest for component, manifest in found.items() if manifest}


def _running(component: str) -> str:
    return next((each.version or "unknown" for each in process.find(component)), "not at all")
