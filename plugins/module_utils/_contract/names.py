"""Names and numbers that the planner and the node must agree on."""

from __future__ import annotations

import hashlib
import os
import re
from typing import Literal, Sequence, TypedDict

KUBERNETES_PATH, STATE_PATH = "/etc/kubernetes", "/var/lib/quorate"
MANIFEST_PATH = f"{KUBERNETES_PATH}/manifests"
# For binaries that are to be installed, and for those that are only asked. /run may forbid running one.
STAGING_PATH, TRIAL_PATH = f"{STATE_PATH}/staged", f"{STATE_PATH}/trial"
APISERVER = "kube-apiserver"
CONTROL_PLANE = (APISERVER, "kube-controller-manager", "kube-scheduler")
COMPONENTS = ("etcd", *CONTROL_PLANE)
KUBE_PROXY, COREDNS = "kube-proxy", "coredns"
# The static pod that reads each, once, as it starts.
READERS = {"controller-manager.conf": "kube-controller-manager", "scheduler.conf": "kube-scheduler"}
# The one field that may hold a token.
SECRET_FIELD = "staticPodURLHeader"
# sudo's secure_path often leaves these out.
PROGRAM_DIRECTORIES = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/opt/bin")
# etcd often shares the disk, and needs room for its next log files.
HEADROOM = 256 << 20
METHODS = ("auto", "apt", "dnf", "url", "directory", "none")
VERSION = re.compile(r"[0-9]+\.[0-9]+\.[0-9]+(-(alpha|beta|rc)\.[0-9]+)?")
# The group of a built-in resource that is newer than this table.
UNKNOWN_GROUP = "?"
V2_CHECK = "V2Store"
# In the message for a member that runs, and may be quite healthy, but turns every question away.
NO_GATEWAY, AUTHENTICATION = TURNED_AWAY = (
    "has no JSON gateway",
    "has etcd's own authentication turned on",
)
# In the error of a member that replies, but not with its status, whatever the cause.
GATEWAY_FAILS = "its JSON gateway gives no status"
FORESEEING = ("kubeadm", "kubelet")
_KUBESPRAY_CLIENT = re.compile(r"node-.*\.pem")
_LINES = 8
# A bad flag, klog's fatal lines, and the errors on which a controller manager or scheduler exits.
_CAUSE = re.compile(
    r"flag provided but not defined|invalid \w* ?value|Error: "
    r'|F\d{4} |E\d{4} .*"([Ll]eaderelection lost|Error starting controllers|command failed)'
)


class Mount(TypedDict):
    """In the shape of kubeadm's extraVolumes."""

    name: str
    hostPath: str
    mountPath: str
    readOnly: bool
    pathType: str


Side = Literal["hostPath", "mountPath"]


def translate(mounts: Sequence[Mount], path: str, source: Side, target: Side) -> str | None:
    """A path on one side of the mounts as the other side has it."""
    for mount in sorted(mounts, key=lambda each: -len(each[source])):
        root = mount[source].rstrip("/")
        if path == root or path.startswith(root + "/"):
            return mount[target].rstrip("/") + path[len(root) :]
    return None


def has_own_client_certificate(certfile: str) -> bool:
    return bool(_KUBESPRAY_CLIENT.fullmatch(os.path.basename(certfile)))


def telling_lines(lines: list[str], few: int = _LINES) -> list[str]:
    """The last few, and before them why it exited: a page of usage or of shutdown messages may follow."""
    texts = [line[:400] for line in lines if line.strip()]
    causes = [text for text in texts[:-few] if _CAUSE.match(text)]
    return [*causes[-1:], *texts[-few:]]


def authority_of(pem: bytes) -> str:
    """The digest that identifies a cluster by the CA in its kubeconfigs."""
    return hashlib.sha256(b"".join(pem.split())).hexdigest()[:16]


def confirmation(cluster_name: str, authority: str) -> str:
    """kubeadm names nearly every cluster `kubernetes`, so its CA is part of the name."""
    return f"{cluster_name}-{authority[:6]}"
