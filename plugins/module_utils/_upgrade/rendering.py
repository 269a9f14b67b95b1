"""The manifests that kubeadm would write on this node, and how the live ones differ from them."""

from __future__ import annotations

import copy
import hashlib
import json
from pathlib import Path
from typing import Any

from .._contract import configuration, flags as _flags, operations as ops
from .._contract.errors import Refused
from .._contract.names import APISERVER, CONTROL_PLANE
from .._contract.observation import HandEdits
from .._install import install
from .._kube import kubeadm, records
from .._kube.client import Kube
from .._kubelet.manifest import Manifest
from .._kubelet.shape import PROBES
from .._system import listening
from .._system.files import sha256_of

# These follow from the node and from the members, so a difference is repaired or kept, and never dropped.
_NOT_EDITS = ("advertise-address", "etcd-servers")
_JUDGED_APART = ("command", "args", "env", "image", "volumeMounts", "volumes", "containers")


def hand_edits(config: dict[str, Any], patches: str) -> dict[str, HandEdits]:
    """For each component, what its live manifest has that an upgrade would not keep."""
    rendered, exact = _render(config, patches)
    found = {}
    for component, (live, fresh) in rendered.items():
        recorded = configuration.extra_args(config, component)
        flags = _flags.differences(fresh.flags, live.flags)
        removed = [name for name in fresh.flags if name not in live.flags and name not in recorded]
        edits: HandEdits = {
            "flags": {name: values for name, values in flags.items() if name not in _NOT_EDITS},
            "mounts": {mount["name"]: mount for mount in live.mounts if mount not in fresh.mounts},
            # Values may be secret, so only their digests leave the node.
            "environment": {name: _digest(entry) for name, entry in _added_environment(live, fresh).items()},
            # Another kubeadm than the one that wrote the manifest has other defaults.
            "other": [*(f"--{name} is removed" for name in removed), *_other(live, fresh)] if exact else [],
        }
        if any(edits.values()):
            found[component] = edits
    return found


def default_flags(config: dict[str, Any]) -> dict[str, list[str]]:
    """The flags that kubeadm sets of its own accord."""
    bare = copy.deepcopy(config)
    for component in ("etcd", *CONTROL_PLANE):
        configuration.set_field(bare, component, "extraArgs", None)
    rendered, _same_version = _render(bare, "", with_etcd=bool(Manifest.configured("etcd")))
    return {component: list(fresh.flags) for component, (_live, fresh) in rendered.items()}


@ops.handles(ops.KeepHandEdits)
def keep_hand_edits(patches: str) -> ops.Result:
    """Write this node's edits of flags, mounts and environment into kubeadm-config."""
    kube = Kube.local()
    config = records.cluster_configuration(kube)
    rendered, _same_version = _render(config, patches)
    edits: dict[str, configuration.Edit] = {
        component: {
            "flags": edit["flags"],
            "mounts": edit["mounts"],
            "environment": _added_environment(*rendered[component]),
        }
        for component, edit in hand_edits(config, patches).items()
    }
    return records.edit(edits)


def patch_files(directory: str) -> dict[str, str]:
    files = sorted(path for path in Path(directory).glob("*") if path.is_file())
    return {path.name: sha256_of(path)[:16] for path in files}


def apiserver_at(version: str, config: dict[str, Any], patches: str) -> Manifest:
    """As the installed kubeadm would write it in an upgrade to that version."""
    files = _dry_run({**config, "kubernetesVersion": f"v{version}"}, patches, "kubeadm", "control-plane all")
    return Manifest.parse(APISERVER, files[APISERVER])


def _render(
    config: dict[str, Any], patches: str, with_etcd: bool = False
) -> tuple[dict[str, tuple[Manifest, Manifest]], bool]:
    """The live and the fresh manifest of each component, and whether the kubeadm is of their version."""
    tag = Manifest.require(APISERVER).tag
    own = install.staged_program("kubeadm", tag.partition("-")[0].partition("_")[0])
    phases = ("control-plane all", *["etcd local"] * with_etcd)
    files = _dry_run({**config, "kubernetesVersion": tag}, patches, str(own or "kubeadm"), *phases)
    pairs = {}
    for component, text in files.items():
        live = Manifest.configured(component)
        if live:
            pairs[component] = live, Manifest.parse(component, text)
    return pairs, bool(own)


def _dry_run(config: dict[str, Any], patches: str, program: str, *phases: str) -> dict[str, str]:
    start = kubeadm.node_configuration(config, Manifest.require(APISERVER))
    if patches and patch_files(patches):
        start["patches"] = {"directory": patches}
    files = kubeadm.dry_run([start, config], *phases, program=program)
    if APISERVER not in files:
        raise Refused("kubeadm's dry run wrote no manifest, so hand edits cannot be found.")
    return files


def _added_environment(live: Manifest, fresh: Manifest) -> dict[str, Any]:
    known = fresh.container.get("env") or []
    return {entry["name"]: entry for entry in live.container.get("env") or () if entry not in known}


def _other(live: Manifest, fresh: Manifest) -> list[str]:
    found = [] if live.image.rpartition(":")[0] == fresh.image.rpartition(":")[0] else ["its image differs"]
    for one, other in ((live.pod["spec"], fresh.pod["spec"]), map(_with_plain_probes, (live, fresh))):
        keys = sorted({*one, *other}.difference(_JUDGED_APART))
        found += [f"its {key} differs" for key in keys if (one.get(key) or None) != (other.get(key) or None)]
    for key in ("containers", "volumes"):
        known = [entry["name"] for entry in fresh.pod["spec"].get(key) or ()]
        added = [entry for entry in live.pod["spec"].get(key) or () if entry["name"] not in known]
        found += [f"{entry['name']} is added to its {key}" for entry in added if "hostPath" not in entry]
    return found


def _with_plain_probes(manifest: Manifest) -> dict[str, Any]:
    """Its container. kubeadm takes a probe's host from --bind-address, which may have changed since."""
    container: dict[str, Any] = copy.deepcopy(manifest.container)
    for target in filter(None, ((container.get(kind) or {}).get("httpGet") for kind in PROBES)):
        if target.get("host") in (*listening.EVERY_ADDRESS, "127.0.0.1", manifest.flag("bind-address")):
            del target["host"]
    return container


def _digest(entry: Any) -> str:
    return hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()[:16]
