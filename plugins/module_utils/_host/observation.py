"""All that one host can tell about itself and its cluster. It changes nothing, and holds no secret."""

from __future__ import annotations

import hashlib
import json
import os
import socket
import sys
import time
from dataclasses import asdict
from functools import partial
from typing import Any, Callable

from .. import _firewall, _flags, _lock, _yaml
from .._addresses import endpoint_url, host_of
from .._command import find_program
from .._errors import QuorateError, Unreachable
from .._etcd import datadir, local, service, stored, survey, unit
from .._kube import kubeconfig, nodes, records
from .._kube.client import Kube
from .._pods import apiserver, health, logs, manifest, other_pods, process, roll, shared_files
from .._pods.manifest import APISERVER, COMPONENTS, KUBERNETES_DIR, Manifest
from . import backup, certificates, donor, encryption_keys, marks, network, surroundings
from .installers import programs

_TIMEOUT = 3


def observe(
    backup_dir: str, lock: dict[str, Any] | None, questions: dict[str, dict[str, Any]], with_pem: bool
) -> dict[str, Any]:
    """With `lock`, the run's lock is renewed on the way. A part that cannot be read is named in `errors`."""
    if lock:
        _lock.renew(**lock)
    seen: dict[str, Any] = {"time": time.time(), "hostname": socket.gethostname(), "errors": []}
    seen["missing_packages"] = _missing_packages()
    seen["python"] = os.path.realpath(sys.executable) if sys.prefix == sys.base_prefix else sys.executable

    def add(part: Callable[[], dict[str, Any]]) -> None:
        try:
            seen.update(part())
        except (QuorateError, OSError) as error:
            seen["errors"].append(str(error))

    add(_machine)
    add(lambda: {"backups": backup.listing(backup_dir)})
    if not seen["missing_packages"]:
        for part in (_identity, _pods, _member, _survey):
            add(part)
        add(lambda: {"backup_room": backup.room(backup_dir) if "backups" in seen else 0})
        add(lambda: {"certificates": certificates.describe(with_pem)})
        add(lambda: {"other_pods": other_pods.describe(seen.get("node_name", ""))})
        add(lambda: surroundings.describe(seen.get("kubeconfigs", {})))
    serves = bool(seen.get("pods", {}).get(APISERVER, {}).get("healthy"))
    if serves:
        add(_api)
    for question, params in questions.items():
        # Few goals ask questions, and the answers import much.
        from .answers import BY_QUESTION

        add(partial(BY_QUESTION[question], serves, **params))
    # One string is far cheaper for Ansible to carry than a deep structure.
    return {"changed": False, "observation": json.dumps(seen)}


def _missing_packages() -> list[str]:
    """For the Python that Ansible has chosen, which need not be the distribution's default one."""
    if _yaml.HAS_YAML:
        return []
    if find_program("apt-get"):
        return ["python3-yaml"]
    is_default = os.path.realpath(sys.executable) == os.path.realpath("/usr/bin/python3")
    return ["python3-pyyaml" if is_default else "python{}.{}dist(pyyaml)".format(*sys.version_info)]


def _machine() -> dict[str, Any]:
    addresses, default = network.addresses()
    kubelets = process.find("kubelet")
    flags = _flags.parse(kubelets[0].argv) if kubelets else {}
    return {
        "addresses": addresses,
        "default_address": default,
        "lock": _lock.current(),
        "marks": marks.ages(),
        "programs": {name: programs.installed_version(name) or "" for name in programs.PROGRAMS},
        "install_interrupted": programs.interrupted(),
        "kubelet_running": bool(kubelets),
        "blocked_ports": _firewall.blocked_ports(),
        "node_ips": _flags.items(flags, "node-ip"),
        # That one may hold a token.
        "kubelet_flags": {name: values for name, values in flags.items() if name != "manifest-url-header"},
    }


def _identity() -> dict[str, Any]:
    configs = kubeconfig.Kubeconfig.present()
    authority = configs[0].pem("certificate-authority") if configs else b""
    return {
        "kubeconfigs": {config.path.name: config.server for config in configs},
        "authority": hashlib.sha256(b"".join(authority.split())).hexdigest()[:16] if authority else "",
        "cluster_name": configs[0].content["clusters"][0]["name"] if configs else "",
        "node_name": donor.kubelet_name(),
    }


def _pods() -> dict[str, Any]:
    pods = {found.component: _pod(found) for found in map(roll.configured, COMPONENTS) if found}
    server = Manifest.read(APISERVER)
    signer = server.file_of("client-ca-file") if server else str(KUBERNETES_DIR / "pki/ca.crt")
    return {
        "pods": pods,
        "stray_manifests": manifest.strays(),
        "has_ca_key": os.path.exists(donor.pki_key_of(signer)),
    }


def _pod(found: Manifest) -> dict[str, Any]:
    component = found.component
    parked = not manifest.path_of(component).exists()
    running = [each for each in process.find(component) if each.runs(found)]
    problem = "its manifest is parked" if parked else "no process runs its manifest"
    if running and not parked:
        # The survey speaks for etcd.
        problem = "" if component == "etcd" else health.problem(found)
    return {
        "flags": found.flags,
        "tag": found.tag,
        "mounts": found.mounts,
        "probes": found.probes,
        "files": shared_files.digests(found),
        "keys": encryption_keys.current(found),
        "grace": found.pod["spec"].get("terminationGracePeriodSeconds", 30),
        "parked": parked,
        "pending": roll.pending(component),
        "age": running[0].age if running else None,
        "healthy": not problem,
        "problem": problem,
        "down": bool(problem) and component == APISERVER and apiserver.is_down(found),
        **(logs.last_end(component) if problem and not parked else {}),
    }


def _member() -> dict[str, Any]:
    etcd, directory = local.find(), service.data_dir()
    identity = datadir.identity(directory)
    data = identity and {**identity, "path": str(directory)}
    if not etcd:
        return {"data": data}
    return {
        "data": data,
        "etcd": {
            "kind": etcd.kind,
            "settings": etcd.settings,
            "peer_urls": etcd.peer_urls,
            "running": bool(process.find("etcd")),
            "age": next((each.age for each in process.find("etcd")), None),
            "pending": unit.pending(),
            "in_docker": etcd.kind == "systemd" and programs.starts_a_container(programs.home("etcd")),
            "has_ca_key": os.path.exists(donor.pki_key_of(etcd.tls.ca)),
        },
    }


def _survey() -> dict[str, Any]:
    # Without a member of its own, a control-plane host asks the members that its API server uses.
    if not local.find() and not Manifest.read(APISERVER):
        return {}
    try:
        return {"survey": survey.survey(*local.default_access(), _TIMEOUT)}
    except Unreachable as error:
        listed = stored.members(service.data_dir())
        return {"survey_error": str(error), "stored_members": list(map(asdict, listed))}


def _api() -> dict[str, Any]:
    kube = Kube.local(timeout=10)
    config = records.cluster_configuration(kube)
    for section in (*config.values(), config.get("etcd", {}).get("local")):
        for variable in section.get("extraEnvs") or () if isinstance(section, dict) else ():
            variable["value"] = hashlib.sha256(str(variable.get("value")).encode()).hexdigest()[:16]
    endpoint = config.get("controlPlaneEndpoint", "")
    return {
        "api": {
            "configuration": config,
            "nodes": nodes.summaries(kube),
            "published_servers": records.servers(kube),
            "our_etcd_pin": records.our_etcd_pin(kube),
            "advertised": kube.advertised(),
            "endpoint_problem": Kube(endpoint_url(endpoint), kube.tls, _TIMEOUT).problem()
            if endpoint
            else "",
            "endpoint_addresses": network.resolve(host_of(endpoint)) if endpoint else [],
        }
    }
