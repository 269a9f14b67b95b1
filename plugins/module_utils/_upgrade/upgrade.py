"""kubeadm's upgrade of one node, with our gate in place of its "Running"."""

from __future__ import annotations

import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Mapping, Sequence

from .._certificates import renewal
from .._contract import markers, operations as ops, releases
from .._contract.configuration import V1BETA4
from .._contract.errors import QuorateError, Refused
from .._contract.names import APISERVER, CONTROL_PLANE
from .._kube import addons, kubeadm, records
from .._kube.client import Kube
from .._kube.kubeconfig import ADMIN, Kubeconfig
from .._kubelet import logs
from .._kubelet.kubelet_settings import remove_kubeadm_flags
from .._kubelet.manifest import Manifest, keep_if_commented, path_of
from .._pods import apiserver, health, port_block
from .._pods.gate import Gate
from .._system import process, progress
from .._system.command import run
from .._system.wait import Deadline, NotYet, comes_true, wait_for
from . import rendering, targets, upgrade_patches

_PUBLIC = "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-public"
_ANONYMOUS_ACCESS = f"{_PUBLIC}/rolebindings/kubeadm:bootstrap-signer-clusterinfo"
# These are about kubeadm's upgrade of CoreDNS, which does not take place.
_COREDNS_CHECKS = ("CoreDNSUnsupportedPlugins", "CoreDNSMigration")


@ops.handles(ops.Preflight)
def preflight(version: str, ignored: Sequence[str], timeout: float) -> ops.Result:
    """The checks of `kubeadm upgrade apply`, while nothing has changed yet (invariant 14)."""
    # The images that are needed have been fetched. kubeadm would also ask for an etcd that is not to run.
    program, checks = targets.staged_kubeadm(version), [*_ignored(version, ignored), "ImagePull"]
    if _has_phases(version):
        wish = {"kubernetesVersion": f"v{version}", "etcdUpgrade": False}
        document = {"apiVersion": V1BETA4, "kind": "UpgradeConfiguration", "apply": wish}
        with kubeadm.config_file([document]) as path:
            argv = (program, "upgrade", "apply", "phase", "preflight", "--yes", "--config", path)
            kubeadm.preflight(*argv, ignored=checks, timeout=timeout)
    else:
        for name in addons.would_return(addons.saved(Kube.local())):
            raise Refused(
                f"kubeadm {version} would install {name} again, because its ConfigMap is still there. Save "
                f"that, and run `kubectl -n kube-system delete configmap {name}`."
            )
        kubeadm.preflight(program, "upgrade", "plan", f"v{version}", ignored=checks, timeout=timeout)
    return progress.update(put=[f"{markers.PREFLIGHT} {version}"])


@ops.handles(ops.UpgradeControlPlane)
def control_plane(
    version: str,
    patches: str,
    kubelet_settings: Mapping[str, Any],
    ignored: Sequence[str],
    first: bool,
    etcd_servers: Sequence[str],
    timeout: float,
    settle: float,
) -> ops.Result:
    """`etcd_servers`, if any, and `kubelet_settings` hold whatever kubeadm would write."""
    gate, before = Gate(timeout, settle), _manifests()
    apiserver.require_no_copies()
    apiserver.require_another(before[APISERVER], gate)
    old = {component: [each.identity for each in process.find(component)] for component in CONTROL_PLANE}
    unproven = markers.UPGRADING in progress.ages()
    kube = Kube.local()
    kube = kube.at(Kubeconfig(ADMIN).server) if kube.problem() else kube
    ours = {"kubeletconfiguration": upgrade_patches.for_kubelet(kubelet_settings)}
    if etcd_servers:
        fresh = rendering.apiserver_at(version, records.cluster_configuration(kube), patches)
        ours[APISERVER] = upgrade_patches.for_etcd_servers(fresh, etcd_servers)
    to_put_back = {} if _has_phases(version) else addons.saved(kube)
    for component in CONTROL_PLANE:
        keep_if_commented(path_of(component))
    progress.put(markers.UPGRADING, *([] if kube.get(_ANONYMOUS_ACCESS) else [markers.NO_ANONYMOUS]))
    arguments = [*(("apply", f"v{version}", "--yes") if first else ("node",)), "--etcd-upgrade=false"]
    # That check has passed in the preflight. Now a controller manager may be restarting after etcd's upgrade.
    arguments += kubeadm.ignoring([*_ignored(version, ignored), kubeadm.JOB_CHECK])
    arguments += ["--skip-phases=addon"] if _has_phases(version) else []
    try:
        with upgrade_patches.options(patches, ours) as patching:
            _kubeadm([*arguments, *patching], old[APISERVER], 4 * timeout)
        _undo_the_unasked(to_put_back, timeout)
        for component, manifest in _manifests().items():
            changed = manifest.pod["spec"] != before[component].pod["spec"]
            own_gate = gate if changed or unproven else Gate(timeout, settle=0)
            own_gate.await_running(manifest, old[component] if changed else (), logs.of(component))
            if _running(component) not in (version, "unknown") or not manifest.tag.startswith(f"v{version}"):
                raise QuorateError(f"kubeadm has ended, but {component} is not {version}.")
        if Manifest.read("etcd"):
            # kubeadm renews them only as part of its own upgrade of etcd.
            renewal.renew_member(timeout)
    except QuorateError as error:
        state = ", ".join(f"{component} {_running(component)}" for component in CONTROL_PLANE)
        raise type(error)(f"{error}\nThis node now runs {state}.", changed=True) from None
    progress.drop(markers.UPGRADING, markers.NO_ANONYMOUS, f"{markers.PREFLIGHT} {version}")
    return {"changed": True}


@ops.handles(ops.ConfigureKubelet)
def kubelet_configuration(
    version: str, patches: str, kubelet_settings: Mapping[str, Any], ignored: Sequence[str], timeout: float
) -> ops.Result:
    """For a worker. On a control-plane node, kubeadm did this with the control plane."""
    if Manifest.read(APISERVER):
        raise Refused("This host runs an API server, so it is no worker. List it in kube_control_plane.")
    ours = {"kubeletconfiguration": upgrade_patches.for_kubelet(kubelet_settings)}
    with upgrade_patches.options(patches, ours) as patching:
        run("kubeadm", "upgrade", "node", *kubeadm.ignoring(ignored), *patching, timeout=timeout)
    # Only one minor version's kubeadm takes each out, and a worker may skip that.
    remove_kubeadm_flags(
        [flag for row in releases.kubernetes(version) for flag in row.obsolete_kubelet_flags]
    )
    return {"changed": True}


def _has_phases(version: str) -> bool:
    """Before 1.32, `upgrade apply` is one piece, and neither command can leave the add-ons out."""
    return any(row.has_phases for row in releases.kubernetes(version))


def _ignored(version: str, by_the_user: Sequence[str]) -> list[str]:
    """kubeadm insists on the images of add-ons that the cluster does not have."""
    absent = targets.read().get(f"kubernetes-{version}", {}).get("absent", "unknown")
    return [*by_the_user, *_COREDNS_CHECKS, *(["ImagePull"] if absent else [])]


def _undo_the_unasked(to_put_back: dict[str, Any], timeout: float) -> None:
    def undo() -> None:
        kube = Kube.local()
        addons.put_back(kube, to_put_back)
        if markers.NO_ANONYMOUS in progress.ages() and kube.get(_ANONYMOUS_ACCESS):
            kube.call("DELETE", _ANONYMOUS_ACCESS)

    wait_for("the new API server", undo, Deadline(timeout))


def _kubeadm(arguments: list[str], old_apiserver: list[str], timeout: float) -> None:
    argv = ["kubeadm", "upgrade", *arguments]
    path = path_of(APISERVER)
    before = path.read_bytes() if old_apiserver else b""
    server = Manifest.read(APISERVER)
    with ThreadPoolExecutor(1) as pool:
        upgrade = pool.submit(run, *argv, timeout=timeout)

        def replaced() -> None:
            with contextlib.suppress(FileNotFoundError):
                if not upgrade.done() and path.read_bytes() == before:
                    raise NotYet

        # kubeadm's own failure or time-out has the better message.
        with contextlib.suppress(QuorateError):
            wait_for("kubeadm to replace the manifest", replaced, Deadline(timeout), interval=0.01)
            if server and old_apiserver and not upgrade.done():
                with port_block.closed_port(APISERVER):
                    Gate(timeout / 4).await_exit(APISERVER, old_apiserver)
                with port_block.while_starting(server.flags):
                    comes_true(
                        lambda: upgrade.done() or not health.problem(server, asks_twice=False),
                        timeout / 4,
                        0.3,
                    )
        upgrade.result()


def _manifests() -> dict[str, Manifest]:
    return {component: Manifest.require(component) for component in CONTROL_PLANE}


def _running(component: str) -> str:
    return next((each.version or "unknown" for each in process.find(component)), "not at all")
