"""Growing, reconfiguring and upgrading a stacked cluster with kubeadm."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import yaml

from tests.lab import programs
from tests.lab.kubeadm import APT_MOUNT
from tests.lab.network import ENDPOINT, address_of

from .remote import sh, upload

# Told each step's name as it begins.
Mark = Callable[[str], None]

# The lab's nodes are containers, and have no CoreDNS.
_JOIN_CHECKS = "--ignore-preflight-errors=SystemVerification"
_UPGRADE_CHECKS = f"{_JOIN_CHECKS},CoreDNSUnsupportedPlugins,CoreDNSMigration"


def scale(first: str, newcomers: Sequence[str], version: str, mark: Mark) -> None:
    key = sh(first, "kubeadm init phase upload-certs --upload-certs").split()[-1]
    join = sh(first, "kubeadm token create --print-join-command").strip()
    assert ENDPOINT in join, join
    for name in newcomers:
        mark(f"join {name}")
        _install(name, version, "kubeadm", "kubelet", "kubectl")
        sh(name, f"{join} --control-plane --certificate-key {key} {_JOIN_CHECKS}; poll ready")
        sh("lb", f"lab-backend add {address_of(name)}")
        sh(name, "settled")
    sh(first, "kubectl -n kube-system delete secrets --field-selector=type=bootstrap.kubernetes.io/token")


def reconfigure(names: Sequence[str], flag: str, value: str, mark: Mark) -> None:
    config = edit_configuration(
        names[0], lambda config: config["apiServer"]["extraArgs"].append({"name": flag, "value": value})
    )
    for name in names:
        mark(f"restart {name}")
        script = """cat > /root/cluster.yaml; old=$(pgrep -x kube-apiserver)
            kubeadm init phase control-plane apiserver --config /root/cluster.yaml
            poll gone $old; settled"""
        sh(name, script, stdin=config)


def upgrade(names: Sequence[str], version: str, etcd_before: str, etcd_version: str, mark: Mark) -> None:
    first = names[0]
    mark("snapshot")
    _snapshot(first, etcd_before)
    edit_configuration(first, lambda config: config["etcd"]["local"].update(imageTag=f"{etcd_version}-0"))
    for name in names:
        mark(f"kubeadm {name}")
        _install(name, version, "kubeadm")
        if name == first:
            sh(name, f"kubeadm upgrade plan v{version} {_UPGRADE_CHECKS}")
        # The guide's precaution, for requests that would stall while etcd is upgraded.
        sh(name, "pkill -TERM -x kube-apiserver; sleep 20")
        verb = f"apply v{version} --yes" if name == first else "node"
        # `plan` has run that Job. Now the controller manager may have lost its lease with its API server.
        sh(name, f"kubeadm upgrade {verb} {_UPGRADE_CHECKS},CreateJob; settled")
    for name in names:
        mark(f"kubelet {name}")
        sh(name, f"kubectl drain {name} --ignore-daemonsets")
        _install(name, version, "kubelet", "kubectl")
        # The new kubelet starts the static pods anew, so the old ones' health proves nothing.
        script = f"""old=$(pgrep -x kube-apiserver); systemctl daemon-reload; systemctl restart kubelet
            poll gone $old; settled
            reported() {{ kubectl get node {name} --no-headers | grep -E ' Ready.* v{version}'; }}
            poll reported; poll kubectl uncordon {name}"""
        sh(name, script)


def edit_configuration(host: str, edit: Callable[[dict[str, Any]], None]) -> str:
    """Change kubeadm-config, and return its new ClusterConfiguration."""
    target = "-n kube-system configmap kubeadm-config"
    config = yaml.safe_load(sh(host, f"kubectl get {target} -o jsonpath={{.data.ClusterConfiguration}}"))
    edit(config)
    text = yaml.safe_dump(config)
    patch = json.dumps({"data": {"ClusterConfiguration": text}})
    sh(host, f"kubectl patch {target} --patch-file=/dev/stdin", stdin=patch)
    return text


def _install(name: str, version: str, *packages: str) -> None:
    minor = re.sub(r"\.\d+$", "", version)
    source = f"deb [trusted=yes] file:{APT_MOUNT}/v{minor}/ /"
    script = f"""list=/etc/apt/sources.list.d/kubernetes.list
        grep -qsxF '{source}' $list || {{ echo '{source}' > $list; apt-get update; }}
        apt-get install -y --allow-change-held-packages {" ".join(f"{p}={version}-1.1" for p in packages)}
        apt-mark hold {" ".join(packages)}
        {"systemctl enable kubelet" if "kubelet" in packages else ""}"""
    sh(name, script)


def _snapshot(name: str, etcd_version: str) -> None:
    """The lab's etcd image has no tools, so they come from the controller."""
    upload(name, [programs.etcd(etcd_version) / tool for tool in ("etcdctl", "etcdutl")])
    pki = "/etc/kubernetes/pki/etcd"
    access = f"--cacert={pki}/ca.crt --cert={pki}/healthcheck-client.crt --key={pki}/healthcheck-client.key"
    file = "/var/backups/snapshot.db"
    sh(name, f"./etcdctl {access} snapshot save {file}; ./etcdutl snapshot status {file}")
