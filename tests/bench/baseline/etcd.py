"""Replacing a live external etcd member: the joining node joins as a learner, then the old one goes."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from tests.lab import programs
from tests.lab.external_etcd import SSL
from tests.lab.network import address_of

from .kubeadm import Mark, edit_configuration
from .remote import sh, upload

_ETCDCTL = "export $(grep ^ETCDCTL_ /etc/etcd.env); "


def replace(
    old: str, new: str, staying: Sequence[str], planes: Sequence[str], version: str, mark: Mark
) -> None:
    donor = staying[0]
    mark(f"install {new}")
    _install(new, donor, version)
    mark(f"join {new}")
    initial_cluster = _join(new, donor)
    endpoints = [f"https://{address_of(name)}:2379" for name in (*staying, new)]
    for name in planes:
        mark(f"restart {name}")
        script = f"""old=$(pgrep -x kube-apiserver); cd /etc/kubernetes/manifests
            sed 's|--etcd-servers=.*|--etcd-servers={",".join(endpoints)}|' kube-apiserver.yaml > ../new
            mv ../new kube-apiserver.yaml; poll gone $old; settled"""
        sh(name, script)
    edit_configuration(planes[0], lambda config: config["etcd"]["external"].update(endpoints=endpoints))
    mark(f"remove {old}")
    file = f"/var/backups/before-{new}.db"
    sh(donor, f"{_ETCDCTL} etcdctl snapshot save {file}; etcdutl snapshot status {file}")
    _remove(old, donor)
    members = ",".join(each for each in initial_cluster.split(",") if f"//{address_of(old)}:" not in each)
    for name in (*staying, new):
        sh(name, f"sed -i 's|^ETCD_INITIAL_CLUSTER=.*|ETCD_INITIAL_CLUSTER={members}|' /etc/etcd.env")


def _install(new: str, donor: str, version: str) -> None:
    upload(new, sorted(programs.etcd(version).iterdir()))
    names = f"DNS:localhost,IP:127.0.0.1,DNS:{new},IP:{address_of(new)}"
    issue = f"""cd $(mktemp -d); mkdir -p .{SSL} etc/systemd/system
        for name in member-{new} admin-{new}; do
            openssl req -x509 -newkey rsa:2048 -noenc -days 3650 -subj /CN=etcd-$name \\
                -CA {SSL}/ca.pem -CAkey {SSL}/ca-key.pem -addext basicConstraints=CA:FALSE \\
                -addext subjectAltName={names} -addext extendedKeyUsage=serverAuth,clientAuth \\
                -keyout .{SSL}/$name-key.pem -out .{SSL}/$name.pem
        done
        cp {SSL}/ca.pem {SSL}/ca-key.pem .{SSL}; cp /etc/systemd/system/etcd.service etc/systemd/system
        sed -E 's/{address_of(donor)}:/{address_of(new)}:/g; s/(member|admin)-{donor}/\\1-{new}/' \\
            /etc/etcd.env > etc/etcd.env
        tar -c etc | base64"""
    place = "install etcd* /usr/local/bin; base64 -d | tar -x --no-overwrite-dir -C /"
    sh(new, place, stdin=sh(donor, issue))


def _join(new: str, donor: str) -> str:
    """Returns the new ETCD_INITIAL_CLUSTER."""
    peer = f"https://{address_of(new)}:2380"
    added = sh(donor, f"{_ETCDCTL} etcdctl member add {new} --learner --peer-urls={peer}")
    settings = dict(re.findall(r'(?m)^(ETCD_\w+)="(.*)"$', added))
    edits = "".join(f"s|^{name}=.*|{name}={value}|;" for name, value in settings.items())
    sh(new, f"sed -i '{edits}' /etc/etcd.env; systemctl enable --now etcd")
    sh(donor, f"{_ETCDCTL} poll etcdctl member promote {added.split()[1]}")
    return str(settings["ETCD_INITIAL_CLUSTER"])


def _remove(old: str, donor: str) -> None:
    def status(name: str) -> tuple[int, int]:
        reply = json.loads(sh(name, f"{_ETCDCTL} etcdctl endpoint status -w json"))[0]["Status"]
        return reply["header"]["member_id"], reply["leader"]

    member, leader = status(old)
    if member == leader:
        sh(old, f"{_ETCDCTL} etcdctl move-leader {status(donor)[0]:x}")
    sh(donor, f"{_ETCDCTL} poll etcdctl member remove {member:x}")
    sh(
        old,
        "systemctl disable --now etcd; mv /var/lib/etcd /var/lib/etcd.old; mv /etc/etcd.env /etc/etcd.old",
    )
