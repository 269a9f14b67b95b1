"""A real API server that works but cannot be asked, and what the check before its stop makes of that.

Run as a program, in mount, network and process namespaces of its own. It prints its findings as JSON.
"""

from __future__ import annotations

import base64
import json
import os
import signal
import sys
from pathlib import Path

import yaml

from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._contract.names import APISERVER
from plugins.module_utils._kube import nodes
from plugins.module_utils._kube.client import Kube
from plugins.module_utils._kube.kubeconfig import ADMIN
from plugins.module_utils._kubelet.manifest import KUBERNETES_DIR, Manifest
from plugins.module_utils._pods import apiserver
from plugins.module_utils._pods.gate import Gate
from plugins.module_utils._system import envfile, process
from tests.integration import kubespray_host
from tests.lab.shell import wait_until

_ETCD = envfile.parse(kubespray_host.ENVIRONMENT)


def verdict(kubeconfig: Path = ADMIN) -> str:
    manifest = Manifest.read(APISERVER)
    assert manifest
    try:
        return "".join(apiserver.require_another(manifest, Gate(5, kubeconfig=kubeconfig))) or "may stop"
    except Refused as refusal:
        return f"refused: {refusal}"


def signed_by_another_ca() -> Path:
    config, path = yaml.safe_load(ADMIN.read_text()), KUBERNETES_DIR / "foreign.conf"
    for field, file in (("certificate", "node-node1.pem"), ("key", "node-node1-key.pem")):
        content = (kubespray_host.SSL / file).read_bytes()
        config["users"][0]["user"][f"client-{field}-data"] = base64.b64encode(content).decode()
    path.write_text(json.dumps(config))
    return path


def main() -> None:
    kubespray_host.isolate(Path(sys.argv[1]))
    kube = kubespray_host.create()
    kube.call("DELETE", "/api/v1/nodes/node1")
    wait_until("its announcement", kube.advertised, 30)
    found: dict[str, object] = {"alone": verdict()}
    manifest = Manifest.read(APISERVER)
    assert manifest
    manifest.set_flags({"advertise-address": "10.0.0.99"})
    hidden = Kube.local(manifest, timeout=2)
    found["behind NAT"] = {
        "here": hidden.problem(),
        "as advertised": bool(hidden.at(hidden.https.url).problem()),
    }
    status = {"addresses": [{"type": "InternalIP", "address": kubespray_host.NEW}]}
    other = {"metadata": {"name": "node2", "labels": {nodes.CONTROL_PLANE_ROLE: ""}}, "status": status}
    kube.call("POST", "/api/v1/nodes", other)
    found["401"] = verdict(signed_by_another_ca())
    (server,) = process.find(APISERVER)
    # A lease lasts 15 s and is renewed every 10, so only a new one is sure to outlast the check.
    lease = kubespray_host.etcdctl(_ETCD, "lease", "grant", "600").split()[1]
    key = f"/registry/masterleases/{kubespray_host.OLD}"
    os.kill(server.pid, signal.SIGSTOP)
    kubespray_host.etcdctl(_ETCD, "put", "--ignore-value", f"--lease={lease}", key)
    found["time-out"] = verdict()
    kubespray_host.etcdctl(_ETCD, "lease", "revoke", lease)
    found["lease lapsed"] = verdict()
    os.kill(server.pid, signal.SIGKILL)
    wait_until("its end", lambda: not process.find(APISERVER), 30)
    found["no process"] = verdict()
    print(json.dumps(found))


if __name__ == "__main__":
    main()
