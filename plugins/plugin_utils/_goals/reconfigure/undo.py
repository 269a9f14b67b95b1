"""The variables that would take a reconfiguration back, from what the nodes have before it."""

import json
import re
import shlex
from collections.abc import Sequence
from typing import Any

from ....module_utils._contract.encryption import ACCEPTING_MOUNT, FLAG, own_path
from ....module_utils._contract.names import COMPONENTS, STATE_PATH
from ....module_utils._contract.observation import Pod
from ..._cluster.cluster import Cluster
from ..._words import listing
from .. import rolling
from . import kubelets, wishes

# A flag that names a file holds no secret itself.
_SECRET = re.compile(r"(password|secret|token|credentials?)$")
_CREDENTIALS = re.compile(r"://[^/]*@|[?&](token|key|password|secret)=", re.IGNORECASE)
_HIDDEN = "THE OLD VALUE, WHICH MAY BE SECRET"


def variables(cluster: Cluster) -> str:
    """Where nodes differ, the first that lacks the change speaks for all."""
    found: dict[str, dict[str, Any]] = {}
    replaced = set()
    for component in COMPONENTS:
        prefix = f"quorate_{component.removeprefix('kube-').replace('-', '_')}"
        for host in map(cluster.host, reversed(rolling.hosts_of(cluster, component))):
            change, flags = (
                wishes.lacking(cluster, host.name, component),
                rolling.current_flags(host, component),
            )
            mounts = {each["name"]: each for each in host.pods.get(component, Pod()).mounts}
            for flag in change.flags:
                found.setdefault(f"{prefix}_args", {})[flag] = _shown(flag, flags.get(flag, []))
            for name in (name for name in change.mounts if name != ACCEPTING_MOUNT):
                old = {
                    key: value for key, value in mounts.get(name, {}).items() if key != "name" and value != ""
                }
                found.setdefault(f"{prefix}_mounts", {})[name] = old or None
            for path in change.files:
                if path in host.answers.files:
                    replaced.add(path)
                else:
                    found.setdefault("quorate_files", {})[path] = None
    for host in map(cluster.host, cluster.control_plane):
        replaced |= {
            path
            for path, text in cluster.settings.files.items()
            if text is None and path in host.answers.files
        }
    for host in map(cluster.host, kubelets.due(cluster)[:1]):
        if host.answers.kubelet_change and host.answers.kubelet_change["undo"]:
            found["quorate_kubelet_config"] = host.answers.kubelet_change["undo"]
    lines = [f"To undo this, run reconfigure.yml with -e {shlex.quote(json.dumps(found))}"] if found else []
    if replaced:
        lines.append(
            f"To undo the change of {listing(sorted(replaced))}, give the old content in quorate_files. Each "
            f"node keeps it in {STATE_PATH}/replaced."
        )
    return "\n".join(lines)


def _shown(flag: str, values: Sequence[str]) -> str | list[str] | None:
    values = [own_path(each) if flag == FLAG else each for each in values]
    if values and (_SECRET.search(flag) or any(map(_CREDENTIALS.search, values))):
        return _HIDDEN
    return values[0] if len(values) == 1 else values or None
