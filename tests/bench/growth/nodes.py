"""Node objects as large as those of a busy cloud cluster."""

from __future__ import annotations

import hashlib
from typing import Any

from plugins.module_utils._kube.nodes import CONTROL_PLANE_ROLE

# The most that a kubelet reports by default.
_IMAGES = 50
_TIME = "2025-01-01T00:00:00Z"


def worker(number: int) -> tuple[str, str]:
    """Its name and its address."""
    return f"worker-{number:05}", f"10.1.{number >> 8}.{number & 255}"


def node(name: str, address: str, version: str, *, in_plane: bool = False) -> dict[str, Any]:
    labels = {
        **{f"{prefix}kubernetes.io/arch": "amd64" for prefix in ("", "beta.")},
        **{f"{prefix}kubernetes.io/os": "linux" for prefix in ("", "beta.")},
        "kubernetes.io/hostname": name,
        "node.kubernetes.io/instance-type": "standard-16",
        "topology.kubernetes.io/region": "region-1",
        "topology.kubernetes.io/zone": "region-1a",
        **{f"features.example.com/cpu-feature-{number}": "true" for number in range(12)},
        **({CONTROL_PLANE_ROLE: ""} if in_plane else {}),
    }
    annotations = {
        "kubeadm.alpha.kubernetes.io/cri-socket": "unix:///run/containerd/containerd.sock",
        "node.alpha.kubernetes.io/ttl": "0",
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
    }
    resources = {"cpu": "16", "memory": "65838120Ki", "ephemeral-storage": "203056560Ki", "pods": "110"}
    pressures = ("NetworkUnavailable", "MemoryPressure", "DiskPressure", "PIDPressure")
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {"providerID": f"example://region-1a/{_digest(name)[:20]}"},
        "status": {
            "addresses": [{"type": "InternalIP", "address": address}, {"type": "Hostname", "address": name}],
            "capacity": resources,
            "allocatable": resources,
            "conditions": [*(_condition(kind, "False") for kind in pressures), _condition("Ready", "True")],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            "images": [_image(number) for number in range(_IMAGES)],
            "nodeInfo": {
                **{key: _digest(key + name)[:32] for key in ("machineID", "systemUUID", "bootID")},
                "kernelVersion": "6.1.0-28-amd64",
                "osImage": "Debian GNU/Linux 12 (bookworm)",
                "containerRuntimeVersion": "containerd://1.7.24",
                "kubeletVersion": f"v{version}",
                "operatingSystem": "linux",
                "architecture": "amd64",
            },
        },
    }


def _condition(kind: str, status: str) -> dict[str, str]:
    return {
        "type": kind,
        "status": status,
        "lastHeartbeatTime": _TIME,
        "lastTransitionTime": _TIME,
        "reason": f"Kubelet{kind}",
        "message": f"the kubelet reports that {kind} is {status}",
    }


def _image(number: int) -> dict[str, Any]:
    name = f"registry.example.com/platform/service-{number}"
    return {"names": [f"{name}@sha256:{_digest(name)}", f"{name}:v1.{number}.0"], "sizeBytes": 10**8 + number}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
