"""The situations of the transcripts of reconfigure.yml, restart.yml and renew_certs.yml."""

from __future__ import annotations

from typing import Any

from .answers import CLIENT, SERVING
from .drive import until
from .situation import Situation, cluster
from .stories import ALL, Stories
from .world import ADMIN, API, KUBEADM_FLAGS, PLANE

_POLICY = "/etc/audit/policy.yaml"
_MOUNT = {"audit": {"hostPath": "/etc/audit"}}
_AUDIT: dict[str, Any] = {"apiserver_args": {"audit-policy-file": _POLICY}, "apiserver_mounts": _MOUNT}
_DOWN = {"broken": frozenset({API}), "hung": frozenset({API})}


def change(layout: str = "stacked", size: int = 3, **wish: Any) -> Situation:
    return cluster(layout, size).play("reconfigure", **wish)


def _audited(**wish: Any) -> Situation:
    flags, mounts = {((API, "audit-policy-file"), _POLICY)}, frozenset({((API, "audit"), "/etc/audit")})
    asked = change(**wish).facts(flags=frozenset(flags), mounts=mounts)
    return asked.each(ALL, flags=KUBEADM_FLAGS | flags, mounts=mounts, files=frozenset({(_POLICY, "old")}))


def _restart(layout: str = "stacked", size: int = 3, **wish: Any) -> Situation:
    return cluster(layout, size).play("restart", **wish)


def _renew(days: int, *paths: str, **wish: Any) -> Situation:
    every = (SERVING, CLIENT, "/etc/kubernetes/scheduler.conf")
    certificates = frozenset((path, days if path in (paths or every) else 200) for path in every)
    return cluster("stacked", 3).play("renew_certs", **wish).each(ALL, certificates=certificates)


def with_kube_vip(asked: Situation, days: int) -> Situation:
    return asked.each(ALL, kube_vip=True, certificates=frozenset({(ADMIN, days)}))


def plans() -> Stories:
    verbose: dict[str, Any] = {"apiserver_args": {"v": 4}}
    unread = _audited(files={_POLICY: "old"}).machine("cp2", events=(_POLICY,))
    members = "https://10.0.1.3:2379,https://10.0.1.1:2379,https://10.0.1.2:2379"
    leftover = _renew(10).add(4).remove(4).machine("cp4", certificates=frozenset({(SERVING, -1)}))
    return {
        "Hooks: a flag": change(**verbose).hooks(),
        "A flag, with v1beta3": change(scheduler_args={"v": 4}).facts(api_version="v1beta3"),
        "A flag on a single node": change(size=1, **verbose),
        "A flag for stacked etcd": change(etcd_args={"snapshot-count": 5000}),
        "A flag for external etcd": change("external", etcd_args={"snapshot-count": 5000}),
        "A flag, while an API server is down": change(**verbose).machine("cp3", **_DOWN),
        "A flag, after the run died at a gate": until(change(**verbose), "write_manifest on cp2"),
        "A reordered --etcd-servers": change("external", apiserver_args={"etcd-servers": members}),
        "A flag, on Kubespray": change(scheduler_args={"v": 4}).facts(kubespray=True),
        "Graceful shutdown": change(graceful_shutdown=True),
        "An audit policy": change(files={_POLICY: "new"}, **_AUDIT),
        "Only the policy changes": _audited(files={_POLICY: "new"}),
        "The policy was written, but not read": unread,
        "The policy goes": _audited(
            files={_POLICY: None},
            apiserver_args={"audit-policy-file": None},
            apiserver_mounts={"audit": None},
        ),
        "A mount for etcd": _audited(etcd_mounts=_MOUNT),
        "Hooks: restart the API servers": _restart().hooks(),
        "Restart external etcd": _restart("external", components="etcd"),
        "Restart the kubelet and scheduler within --limit": _restart(components="kubelet,scheduler").only(
            "cp2"
        ),
        "Restart, while an API server is down": _restart().machine("cp3", **_DOWN),
        "Restart two voters, with the outage allowed": _restart(
            "external", 2, components="etcd", allow_outage=True
        ),
        "No certificate is due": _renew(200),
        "Every certificate is due": _renew(10),
        "Only the serving certificate is due": _renew(10, SERVING),
        "All are renewed on request": _renew(200, renew_within="all"),
        "kube-vip mounts admin.conf": with_kube_vip(_renew(200), 10),
        "A name is added": _renew(200, apiserver_names="API.example.org"),
        "The run died after renewing": until(_renew(10), "renew on cp3"),
        "All have expired": _renew(-1).each(ALL, broken=PLANE, hung=PLANE),
        "A host that has left has an expired certificate": leftover,
        "A worker cannot be asked": _renew(200).add_worker("w1").machine("w1", ssh=False),
    }


def refusals() -> Stories:
    def flag(name: str, value: object) -> Situation:
        return change(size=1, apiserver_args={name: value})

    anonymous = {_POLICY: "anonymous: {enabled: false}"}
    dead = {"broken": frozenset({"etcd"})}
    return {
        "Nothing is asked for": change(),
        "A node's identity": change(
            apiserver_args={"advertise-address": "10.0.0.9"}, etcd_args={"name": "a"}
        ),
        "A repeated flag, with v1beta3": flag("tls-sni-cert-key", ["a", "b"]).facts(api_version="v1beta3"),
        "A mount for external etcd": change("external", etcd_mounts=_MOUNT),
        "A flag of kubeadm's is to go": flag("authorization-mode", None),
        "Other members in --etcd-servers": flag("etcd-servers", "https://10.9.9.9:2379"),
        "A mount of kubeadm's is to go": change(apiserver_mounts={"k8s-certs": None}),
        "No anonymous requests": flag("anonymous-auth", False),
        "Another port": flag("secure-port", 8443),
        "Another address": flag("bind-address", "10.0.0.1"),
        "No RBAC": flag("authorization-mode", "Node"),
        "Other open paths": change(size=1, scheduler_args={"authorization-always-allow-paths": "/metrics"}),
        "Another port for etcd's metrics": change(size=1, etcd_args={"listen-metrics-urls": "http://[::]:9"}),
        "A file shuts out anonymous requests": change(
            size=1,
            files=anonymous,
            apiserver_args={"authentication-config": _POLICY},
            apiserver_mounts=_MOUNT,
        ),
        "A slow shutdown": flag("shutdown-delay-duration", "1m"),
        "A mount of nothing": change(size=1, apiserver_mounts=_MOUNT),
        "Two mounts at one path": _audited(apiserver_mounts={"second": _MOUNT["audit"]}),
        "A file that nothing mounts": change(size=1, files={_POLICY: "new"}),
        "A file in use is to go": _audited(files={_POLICY: None}),
        "A directory as a file": _audited(files={"/etc/audit": "new"}),
        "A flag for two voters": change(size=2, etcd_args={"snapshot-count": 5000}),
        "A flag for the scheduler, while a member is down": change(scheduler_args={"v": 4}).machine(
            "cp3", **dead
        ),
        "A healthy member lacks a flag, and a dead one has it": change(
            "external", etcd_args={"v": 1}
        ).machine("etcd3", flags=frozenset({(("etcd", "v"), "1")}), **dead),
        "Restart with --limit to no host": _restart().only("bastion"),
        "Restart within --limit, while another member is down": _restart(components="etcd")
        .only("cp1")
        .machine("cp3", **dead),
        "No host has the CA's key": _renew(10).odd(
            ALL, lambda host: setattr(host.pki.certificates[-1], "has_key", False)
        ),
    }
