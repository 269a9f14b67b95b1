"""keepalived and haproxy as static pods on the control-plane nodes, with their files mounted one by one."""

from __future__ import annotations

import yaml

from . import images, network
from .node import Node
from .shell import write
from .spec import Spec

PORT = 8443
KEEPALIVED, HAPROXY = "/etc/keepalived/keepalived.conf", "/etc/haproxy/haproxy.cfg"
_ARGUMENTS = {
    "keepalived": ["--dont-fork", "--log-console", "--no-syslog", "--vrrp", "--use-file", KEEPALIVED],
    "haproxy": ["-W", "-db", "-f", HAPROXY],
}


def load_images(node: Node) -> None:
    node.run("systemctl", "start", "containerd")
    for program in _ARGUMENTS:
        images.load(node, f"registry.k8s.io/{program}:lab", images.of_nodes_program(f"/usr/sbin/{program}"))


def set_up(spec: Spec, node: Node) -> None:
    """The first node is the master, and takes the address back whenever it can. The peers use unicast."""
    planes = list(map(Node, spec.control_plane))
    state, priority = ("MASTER", 201) if node.name == planes[0].name else ("BACKUP", 200)
    peers = "".join(f"        {each.address}\n" for each in planes if each.name != node.name)
    write(
        node.path(KEEPALIVED),
        f"""! The address of the API
vrrp_instance api {{
    state {state}
    interface eth0
    virtual_router_id 78
    priority {priority}
    unicast_src_ip {node.address}
    unicast_peer {{
{peers}    }}
    virtual_ipaddress {{
        {network.FLOATING}/24
    }}
}}
""",
    )
    servers = "".join(
        f"    server {each.name} {each.address}:6443 check check-ssl verify none\n" for each in planes
    )
    write(
        node.path(HAPROXY),
        f"""defaults
    mode tcp
    option redispatch
    timeout connect 5s
    timeout client 1h
    timeout server 1h

frontend apiserver
    bind *:{PORT}
    default_backend apiservers

backend apiservers
    option httpchk GET /readyz
    balance roundrobin
{servers}""",
    )
    for program, file in (("keepalived", KEEPALIVED), ("haproxy", HAPROXY)):
        container = {
            "name": program,
            "image": f"registry.k8s.io/{program}:lab",
            "args": _ARGUMENTS[program],
            "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_BROADCAST", "NET_RAW"]}},
            "volumeMounts": [
                {"name": "config", "mountPath": file, "readOnly": True},
                {"name": "run", "mountPath": "/run"},
            ],
        }
        volumes = [
            {"name": "config", "hostPath": {"path": file}},
            # keepalived does not start beside the PID file from before a crash.
            {"name": "run", "emptyDir": {"medium": "Memory"}},
        ]
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": program, "namespace": "kube-system"},
            "spec": {"hostNetwork": True, "containers": [container], "volumes": volumes},
        }
        write(node.path(f"/etc/kubernetes/manifests/{program}.yaml"), yaml.safe_dump(pod))
