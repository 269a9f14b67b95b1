"""The lab's network: one namespace with a bridge, and no link to the host."""

from __future__ import annotations

import re

from .shell import run

NAMESPACE = "quorate-lab"
GATEWAY = "10.77.0.1"
ENDPOINT = "10.77.0.2:6443"
FLOATING = "10.77.0.100"
DOMAIN = "lab.test"
PODS = "10.88.0.0/16"
_GATEWAY6 = "fd77::1"
INSIDE = ("ip", "netns", "exec", NAMESPACE)
_FIRST_ADDRESS = {"lb": 2, "cp": 10, "etcd": 30, "worker": 50}


def address_of(name: str) -> str:
    """cp1 is 10.77.0.11, etcd1 is 10.77.0.31 and worker1 is 10.77.0.51. six1 has only fd77::11."""
    kind = name.rstrip("0123456789")
    if kind == "six":
        return f"fd77::1{name[len(kind) :]}"
    return f"10.77.0.{_FIRST_ADDRESS[kind] + int(name[len(kind) :] or 0)}"


def second_address_of(name: str) -> str:
    return address_of(name).replace("10.77.", "10.78.")


def server_of(name: str) -> str:
    address = address_of(name)
    return f"[{address}]:6443" if ":" in address else f"{address}:6443"


def namespace_of(name: str) -> str:
    return f"{NAMESPACE}-{name}"


def create() -> None:
    run("ip", "netns", "add", NAMESPACE)
    _configure(
        NAMESPACE,
        "link add br0 address 02:77:00:00:00:01 type bridge",
        f"addr add {GATEWAY}/24 dev br0",
        f"addr add {_GATEWAY6}/64 dev br0 nodad",
        "link set br0 up",
    )
    # The gateway routes between the nodes' pods.
    run(*INSIDE, "sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")


def for_pods(address: str) -> dict[str, object]:
    """A node's CNI configuration. With no bridge, all of a pod's traffic passes kube-proxy's rules."""
    ipam = {"type": "host-local", "subnet": _pods_of(address), "routes": [{"dst": "0.0.0.0/0"}]}
    return {"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "ptp", "ipam": ipam}]}


def _pods_of(address: str) -> str:
    return f"10.88.{re.split('[.:]', address)[-1]}.0/24"


def attach(name: str, address: str) -> None:
    namespace = namespace_of(name)
    # A fixed hardware address keeps the neighbours' ARP entries true when a node is reinstalled.
    mac = "02:77:00:00:{:02x}:{:02x}".format(":" in address, int(re.split("[.:]", address)[-1]))
    run("ip", "netns", "add", namespace)
    _configure(
        NAMESPACE,
        f"link add {name} type veth peer name eth0 address {mac} netns {namespace}",
        f"link set {name} master br0 up",
    )
    network, gateway, forwarding = "24 dev eth0", GATEWAY, "ipv4/ip_forward"
    if ":" in address:
        network, gateway, forwarding = "64 dev eth0 nodad", _GATEWAY6, "ipv6/conf/default/forwarding"
    _configure(
        namespace, "link set eth0 up", f"addr add {address}/{network}", f"route add default via {gateway}"
    )
    for setting in {"ipv4/ip_forward", forwarding}:
        run("ip", "netns", "exec", namespace, "sh", "-c", f"echo 1 > /proc/sys/net/{setting}")
    if ":" not in address:
        _configure(NAMESPACE, f"route replace {_pods_of(address)} via {address}")


def detach(name: str) -> None:
    run("ip", "-n", NAMESPACE, "link", "del", name, check=False)
    run("ip", "netns", "del", namespace_of(name), check=False)


def block(name: str, rule: str, hook: str = "input", verdict: str = "drop") -> None:
    """Drop or reject what matches an nftables rule, such as `tcp dport 2380`, at one node."""
    table = (
        f"table inet lab {{ chain {hook} {{ type filter hook {hook} priority 0; {rule} {verdict}; }}; }}\n"
    )
    run("ip", "netns", "exec", namespace_of(name), "nft", "-f", "-", stdin=table)


def unblock(name: str) -> None:
    run("ip", "netns", "exec", namespace_of(name), "nft", "delete", "table", "inet", "lab")


def destroy() -> None:
    for line in run("ip", "netns", "list").splitlines():
        if line.startswith(NAMESPACE):
            run("ip", "netns", "del", line.split()[0])


def _configure(namespace: str, *commands: str) -> None:
    run("ip", "-n", namespace, "-batch", "-", stdin="\n".join(("link set lo up", *commands, "")))
