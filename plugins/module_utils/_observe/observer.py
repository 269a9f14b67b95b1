"""All that one host can tell about itself and its cluster. It changes nothing, and holds no secret."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import socket
import sys
import time
from typing import Iterator

from .._backup import backup
from .._certificates import certificates
from .._contract import flags as _flags, operations as ops, yaml as _yaml
from .._contract.addresses import endpoint_url, host_of
from .._contract.errors import QuorateError, Refused, Unreachable
from .._contract.names import APISERVER, COMPONENTS, authority_of
from .._contract.observation import Api, Data, Etcd, Host, Kubelet, LocalMember, OtherEtcd, Pki, Pod, System
from .._etcd import definition, local, stored, survey
from .._floating import lists, managers
from .._install import binaries
from .._kube import kubeconfig, nodes, records
from .._kube.client import Kube
from .._kubelet import logs, manifest, mounts
from .._kubelet.manifest import KUBERNETES_DIR, Manifest
from .._kubelet.running import elsewhere, processes
from .._kubespray import surroundings
from .._pki import pki, x509
from .._pods import apiserver, encryption_keys, health, other_pods, roll
from .._services import unit
from .._system import firewall, interfaces, listening, lock as _lock, process, progress
from .._system.command import find_program

_TIMEOUT = 3
_IDENTITY = ("data-dir", "wal-dir", "initial-advertise-peer-urls")


@ops.handles(ops.Observe)
def observe(backup_dir: str, lock: ops.Holder | None, questions: ops.Questions, with_pem: bool) -> ops.Result:
    """With `lock`, the run's lock is renewed on the way. A part that cannot be read is named in `errors`."""
    if lock:
        _lock.renew(**lock)
    python = os.path.realpath(sys.executable) if sys.prefix == sys.base_prefix else sys.executable
    host = Host("", system=System(time.time(), socket.gethostname(), python, _missing_packages()))

    @contextlib.contextmanager
    def part() -> Iterator[None]:
        try:
            yield
        except (QuorateError, OSError) as error:
            host.errors.append(str(error))

    with part():
        _machine(host)
    host.backup_room = 0
    with part():
        host.backups = backup.listing(backup_dir)
        host.backup_room = None if host.system.missing_packages else backup.room(backup_dir)
    if not host.system.missing_packages:
        for look in (_identity, _pods, _member, _survey, _events):
            with part():
                look(host)
        with part():
            host.pki.certificates = certificates.describe(with_pem)
        with part():
            host.other_pods = other_pods.describe(host.pki.node_name)
        with part():
            host.tools = surroundings.describe(host.pki.kubeconfigs)
        with part():
            host.tools.other_etcds = _other_etcds(host)
        with part():
            host.tools.address_managers = [each.observed for each in managers.find(host.pki.node_name)]
            host.tools.backends = lists.backends() if host.tools.address_managers else {}
    with part():
        host.api = _api() if host.serves else None
    if host.serves and "drain" in questions:
        with part():
            host.answers.drain_losses = _drain_losses(host, with_workers=questions["drain"])
    if set(questions) - {"drain"}:
        # Few goals ask other questions, and the answers import much.
        from . import answers

        for answer in answers.EVERY:
            with part():
                answer(host, questions)
    # One string is far cheaper for Ansible to carry than a deep structure.
    return {"changed": False, "observation": json.dumps(host, default=vars)}


def _missing_packages() -> list[str]:
    """For the Python that Ansible has chosen, which need not be the distribution's default one."""
    if _yaml.HAS_YAML:
        return []
    if find_program("apt-get"):
        return ["python3-yaml"]
    is_default = os.path.realpath(sys.executable) == os.path.realpath("/usr/bin/python3")
    return ["python3-pyyaml" if is_default else "python{}.{}dist(pyyaml)".format(*sys.version_info)]


def _machine(host: Host) -> None:
    system, kubelets, lock = host.system, process.find("kubelet"), _lock.current()
    host.lock, host.markers = {"run": lock["run"], "live": lock["live"]} if lock else None, progress.ages()
    system.networks, system.default_address = list(interfaces.networks()), interfaces.default_address()
    system.addresses = [each.partition("/")[0] for each in system.networks]
    system.binaries = {name: binaries.installed_version(name) or "" for name in binaries.BINARIES}
    system.install_interrupted, system.blocked_ports = binaries.interrupted(), firewall.blocked_ports()
    host.kubelet = Kubelet(bool(kubelets), _flags.parse(kubelets[0].argv) if kubelets else {})
    # That one may hold a token.
    host.kubelet.flags.pop("manifest-url-header", None)


def _identity(host: Host) -> None:
    configs = kubeconfig.Kubeconfig.present()
    authority = configs[0].pem("certificate-authority") if configs else b""
    host.pki = Pki(
        kubeconfigs={config.path.name: config.server for config in configs},
        authority=authority_of(authority) if authority else "",
        trusted=[each.key_digest for each in x509.read_all(authority, configs[0].path)] if authority else [],
        cluster_name=str(configs[0].content["clusters"][0]["name"]) if configs else "",
        node_name=certificates.kubelet_name(),
    )


def _pods(host: Host) -> None:
    pods = {found.component: _pod(found) for found in map(Manifest.configured, COMPONENTS) if found}
    server = Manifest.read(APISERVER)
    signer = server.file_of("client-ca-file") if server else str(KUBERNETES_DIR / "pki/ca.crt")
    host.pods, host.stray_manifests = pods, manifest.strays()
    host.pki.has_ca_key = os.path.exists(pki.key_of(signer))


def _pod(found: Manifest) -> Pod:
    component = found.component
    parked = not manifest.path_of(component).exists()
    running = [each for each in processes(component) if each.runs(found.argv)]
    problem = "its manifest is parked" if parked else "no process runs its manifest"
    if running and not parked:
        # The survey speaks for etcd.
        problem = "" if component == "etcd" else health.problem(found)
    grace = found.pod["spec"].get("terminationGracePeriodSeconds")
    return Pod(
        flags=found.flags,
        tag=found.tag,
        mounts=found.mounts,
        probes=found.probes,
        files=mounts.digests(found),
        keys=encryption_keys.current(found),
        grace=Pod.grace if grace is None else grace,
        parked=parked,
        pending=roll.pending(component),
        age=running[0].age if running else None,
        healthy=not problem,
        problem=problem,
        down=bool(problem) and component == APISERVER and apiserver.is_down(found),
        **(logs.last_end(component) if problem and not parked else {}),
    )


def _member(host: Host) -> None:
    configured, running, identity = local.configured(), processes("etcd"), local.identity()
    host.data = (
        Data(str(local.data_dir()), identity["cluster_id"], identity["member_id"]) if identity else None
    )
    if configured and configured.kind == "external_pod" and "etcd" in host.pods:
        pod = host.pods.pop("etcd")
        host.etcd_tag, host.system.binaries["etcd"] = pod.tag, pod.version
    etcd = local.find()
    if not etcd:
        return
    host.etcd = LocalMember(
        etcd.kind,
        etcd.peer_urls,
        etcd.settings,
        running=bool(running),
        has_ca_key=os.path.exists(pki.key_of(etcd.tls.ca)),
        age=running[0].age if running else None,
        pending=unit.pending() or (etcd.kind == "external_pod" and roll.pending("etcd")),
        in_docker=etcd.kind == "systemd" and binaries.starts_a_container(binaries.home("etcd")),
        has_flags=bool(etcd.unit and etcd.unit.has_flags),
    )
    for each in running if etcd.unit else ():
        real = definition.settings_of(each.environment, each.argv)
        odd = [name for name in _IDENTITY if real.get(name) not in (None, etcd.settings.get(name))]
        if odd and "config-file" not in real:
            raise Refused(
                f"etcd runs with another {' and '.join(odd)} than etcd.service would give it, so it would "
                "not start again as this member. Make its unit and its files say what the process has."
            )


def _other_etcds(host: Host) -> list[OtherEtcd]:
    found = []
    for each in process.find("etcd"):
        place = elsewhere(each)
        if place or not (host.etcd or "etcd" in host.pods):
            ports = sorted({port for _address, port in listening.of_process(each.pid)})
            in_pod = bool(place) and place != each.unit
            found.append(OtherEtcd(place or each.unit or f"process {each.pid}", in_pod, ports))
    return found


def _events(host: Host) -> None:
    server = Manifest.configured(APISERVER)
    if not server:
        return
    for urls in sorted({tuple(each) for each in _flags.overrides(server.flags).values()}):
        host.events.append(Etcd("", []))
        with contextlib.suppress(Unreachable):
            host.events[-1] = survey.look(urls, local.apiserver_tls(server), _TIMEOUT).observed


def _survey(host: Host) -> None:
    # Without a member of its own, a control-plane host asks the members that its API server uses.
    try:
        if local.find() or Manifest.read(APISERVER):
            host.survey = survey.look(*local.default_access(), _TIMEOUT).observed
    except Unreachable as error:
        host.survey_error, host.stored_members = str(error), stored.members(local.data_dir())


def _api() -> Api:
    kube = Kube.local(timeout=10)
    config = records.cluster_configuration(kube)
    for section in (*config.values(), config.get("etcd", {}).get("local")):
        for variable in section.get("extraEnvs") or () if isinstance(section, dict) else ():
            variable["value"] = hashlib.sha256(str(variable.get("value")).encode()).hexdigest()[:16]
    api = Api(
        config, {node.name: node for node in nodes.summaries(kube)}, records.servers(kube), kube.advertised()
    )
    api.our_etcd_pin = records.our_etcd_pin(kube)
    if api.endpoint:
        api.endpoint_problem = Kube(endpoint_url(api.endpoint), kube.tls, _TIMEOUT).problem()
        api.endpoint_addresses = interfaces.resolve(host_of(api.endpoint))
    return api


def _drain_losses(host: Host, *, with_workers: bool) -> dict[str, dict[str, list[str]]]:
    kube, members = Kube.local(), _flags.items(host.pods[APISERVER].flags, "etcd-servers")
    return nodes.losses_everywhere(kube) if with_workers else nodes.losses_on_control_plane(kube, members)
