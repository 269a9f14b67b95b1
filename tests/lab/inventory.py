"""The inventory through which Ansible reaches the lab."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from . import network, rootfs
from .kubeadm import APT_MOUNT
from .shell import CACHE, OUTPUT, RUNTIME, write
from .spec import Spec

PATH = OUTPUT / "inventory.yml"


def create(spec: Spec) -> None:
    host_key = (rootfs.tree() / "etc/ssh/ssh_host_ed25519_key.pub").read_text()
    write(RUNTIME / "known_hosts", f"10.77.0.*,fd77::* {host_key}")
    write(
        RUNTIME / "ssh_config",
        f"""User ops
IdentityFile {RUNTIME}/id_ed25519
IdentitiesOnly yes
UserKnownHostsFile {RUNTIME}/known_hosts
ProxyCommand {" ".join(network.INSIDE)} nc.openbsd -F %h %p
ProxyUseFdpass yes
""",
    )
    (RUNTIME / "ssh").mkdir()
    balanced = spec.endpoint == network.ENDPOINT and not spec.stock
    tuning = {
        "ansible_ssh_args": "-o ControlMaster=auto -o ControlPersist=600s",
        "ansible_pipelining": True,
        "ansible_python_interpreter": "/usr/bin/python3",
    }
    hook = str(rootfs.FILES / "balancer_hook.yml") if balanced else ""
    variables: dict[str, object] = {
        "ansible_ssh_common_args": f"-F {RUNTIME}/ssh_config -o ControlPath={RUNTIME}/ssh/%h",
        **({} if spec.stock else tuning),
        # A node cannot read the configuration of the host's kernel.
        "quorate_ignore_preflight_errors": ["SystemVerification"],
        "quorate_install_method": "apt" if spec.apt else "directory",
        "quorate_install_directory": str(CACHE),
        "quorate_lb_hook_before": hook,
        "quorate_lb_hook_after": hook,
        **spec.variables,
    }
    if spec.apt:
        variables["quorate_package_repository"] = f"deb [trusted=yes] file:{APT_MOUNT}/v{{minor}}/ /"
    hosts = {name: {"ansible_host": network.address_of(name)} for name in (*spec.hosts, "lb")}
    _save({"all": {"vars": variables, "hosts": hosts, "children": {}}})
    if spec.kubespray:
        _as_for_kubespray(spec)
    else:
        edit({"kube_control_plane": spec.control_plane, "etcd": spec.etcd, "kube_node": spec.workers})


def _as_for_kubespray(spec: Spec) -> None:
    """Its old group names, etcd as a parent group, and its variables."""
    edit({"kube-master": spec.control_plane, "kube-node": spec.workers})
    content = yaml.safe_load(PATH.read_text())
    content["all"]["children"]["etcd"] = {"children": {"kube-master": {}}}
    for name in spec.hosts:
        own = content["all"]["hosts"][name]
        own.update(ip=own["ansible_host"], access_ip=own["ansible_host"])
        own.update({"kube_override_hostname": spec.node_names[name]} if name in spec.node_names else {})
        own.update({"bin_dir": "/opt/bin"} if name in spec.spares else {})
    _save(content)


def edit(groups: Mapping[str, Sequence[str]], variables: Mapping[str, Any] | None = None) -> None:
    """Set the members of these groups and these variables, as an operator would."""
    content = yaml.safe_load(PATH.read_text())
    for group, hosts in groups.items():
        content["all"]["children"][group] = {"hosts": {host: {} for host in hosts}}
    content["all"]["vars"].update(variables or {})
    _save(content)


def set_host(name: str, **variables: Any) -> None:
    """Give a host exactly these variables, beside its address."""
    content = yaml.safe_load(PATH.read_text())
    address = variables.pop("ansible_host", None) or network.address_of(name)
    content["all"]["hosts"][name] = {"ansible_host": address, **variables}
    _save(content)


def _save(content: dict[str, Any]) -> None:
    write(PATH, yaml.safe_dump(content, sort_keys=False))
