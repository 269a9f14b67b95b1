"""What Kubespray does around kubeadm: its paths, its kubelet unit, and a proxy on each worker."""

from __future__ import annotations

import hashlib
import re
import shlex
from pathlib import Path
from typing import Any

import yaml

from . import network
from .node import Node
from .shell import write
from .spec import Spec

_DIRECTORY = "/etc/kubernetes"
_UNIT = f"""[Unit]
Description=kubelet
After=containerd.service
Wants=containerd.service

[Service]
EnvironmentFile=-{_DIRECTORY}/kubelet.env
ExecStart=/usr/local/bin/kubelet \\
\t\t$KUBELET_ADDRESS $KUBELET_HOSTNAME $KUBELET_ARGS
Restart=always
RestartSec=10s

[Install]
WantedBy=multi-user.target
"""
_NGINX = """load_module /usr/lib/nginx/modules/ngx_stream_module.so;
error_log stderr notice;
worker_processes 2;
worker_shutdown_timeout 10s;
events { }

stream {
  upstream kube_apiserver {
    least_conn;
%s  }
  server {
    listen 127.0.0.1:6443;
    proxy_pass kube_apiserver;
    proxy_connect_timeout 1s;
  }
}
"""
_HAPROXY = """global
    maxconn 1000

defaults
    option redispatch
    retries 5
    timeout connect 30s
    timeout client 5m
    timeout server 15m

frontend kube_api_frontend
  bind 127.0.0.1:6443
  default_backend kube_api_backend

backend kube_api_backend
  balance leastconn
  default-server inter 15s rise 2 fall 2
  option httpchk GET /healthz
%s"""
# The pod's name, the file on the host, its directory in the container, and the command.
NGINX = (
    "nginx-proxy",
    "/etc/nginx/nginx.conf",
    "/etc/nginx",
    "nginx -e stderr -g 'daemon off; pid /nginx.pid;'",
)
HAPROXY = (
    *("haproxy", "/etc/haproxy/haproxy.cfg", "/usr/local/etc/haproxy/"),
    "haproxy -W -db -f /usr/local/etc/haproxy/haproxy.cfg",
)


def configured(spec: Spec, config: dict[str, Any]) -> dict[str, Any]:
    """The balancer is no part of this cluster. Its name is there so that tests can look in from outside."""
    addresses = [network.address_of(name) for name in (*spec.control_plane, "lb")]
    config["certificatesDir"] = f"{_DIRECTORY}/ssl"
    config["apiServer"]["certSANs"] = ["localhost", "127.0.0.1", *spec.control_plane, *addresses]
    return config


def prepare(spec: Spec, node: Node, documents: list[dict[str, Any]]) -> None:
    """Before kubeadm runs. The last document is the kubelet's."""
    node.path(f"{_DIRECTORY}/ssl").mkdir(parents=True)
    node.path(f"{_DIRECTORY}/pki").symlink_to("ssl")
    settings = {
        **documents[-1],
        "address": node.address,
        "staticPodPath": f"{_DIRECTORY}/manifests",
        "authentication": {"x509": {"clientCAFile": f"{_DIRECTORY}/ssl/ca.crt"}},
        "rotateCertificates": True,
        "protectKernelDefaults": True,
    }
    environment = f"""KUBELET_ADDRESS="--node-ip={node.address}"
KUBELET_HOSTNAME="--hostname-override={spec.node_name(node.name)}"
KUBELET_ARGS="--bootstrap-kubeconfig={_DIRECTORY}/bootstrap-kubelet.conf \\
--config={_DIRECTORY}/kubelet-config.yaml \\
--kubeconfig={_DIRECTORY}/kubelet.conf"
"""
    write(node.path(f"{_DIRECTORY}/kubelet-config.yaml"), yaml.safe_dump(settings), 0o600)
    write(node.path(f"{_DIRECTORY}/kubelet.env"), environment, 0o600)
    write(node.path("/etc/systemd/system/kubelet.service"), _UNIT)
    if node.name in spec.control_plane:
        write(node.path(f"{_DIRECTORY}/kubeadm-config.yaml"), yaml.safe_dump_all(documents), 0o640)
    node.run("systemctl", "daemon-reload")


def finish(spec: Spec, kubeconfig: Path) -> None:
    """After all nodes have joined."""
    for name in spec.control_plane[:-1]:
        for file in ("kubelet.conf", "controller-manager.conf", "scheduler.conf"):
            _point(Node(name).path(f"{_DIRECTORY}/{file}"), "127.0.0.1:6443")
    for number, node in enumerate(map(Node, spec.workers)):
        _start_proxy(spec, node, (NGINX, HAPROXY)[number % 2])
        _point(node.path(f"{_DIRECTORY}/kubelet.conf"), "localhost:6443")
        node.run("systemctl", "restart", "kubelet")
    _point(kubeconfig, network.ENDPOINT)
    for name in spec.spares:
        Node("lb").run("lab-backend", "add", network.address_of(name))


def _point(kubeconfig: Path, server: str) -> None:
    kubeconfig.write_text(re.sub(r"server: .*", f"server: https://{server}", kubeconfig.read_text()))


def _start_proxy(spec: Spec, node: Node, proxy: tuple[str, str, str, str]) -> None:
    """No image of either is to be had, so the pod runs the node's own program."""
    name, file, inside, command = proxy
    servers = {each: network.server_of(each) for each in spec.control_plane}
    text = _NGINX % "".join(f"    server {server};\n" for server in servers.values())
    if proxy == HAPROXY:
        text = _HAPROXY % "".join(
            f"  server {n} {s} check check-ssl verify none\n" for n, s in servers.items()
        )
    write(node.path(file), text, 0o755)
    borrowed = ("/usr/sbin", "/usr/lib", "/lib", "/lib64", "/etc/passwd", "/etc/group")
    mounts = {inside: str(Path(file).parent), **{path: path for path in borrowed}}
    container = {
        "name": name,
        "image": "registry.k8s.io/pause:3.10",
        "command": shlex.split(f"/usr/sbin/{command}"),
        "volumeMounts": [
            {"name": f"v{n}", "mountPath": path, "readOnly": True} for n, path in enumerate(mounts)
        ],
    }
    volumes = [{"name": f"v{n}", "hostPath": {"path": path}} for n, path in enumerate(mounts.values())]
    checksum = {f"{name.partition('-')[0]}-cfg-checksum": hashlib.sha1(text.encode()).hexdigest()}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "kube-system", "annotations": checksum},
        "spec": {"hostNetwork": True, "containers": [container], "volumes": volumes},
    }
    write(node.path(f"{_DIRECTORY}/manifests/{name}.yml"), yaml.safe_dump(pod), 0o640)
