"""What several integration tests set up alike."""

import contextlib
import json
import os
import subprocess
import sys

from plugins.module_utils._etcd import definition, local
from plugins.module_utils._kube.client import Kube
from plugins.module_utils._kubelet import manifest
from plugins.module_utils._pods import roll
from plugins.module_utils._system import files as _files, lock as _lock, progress, units
from tests.integration.etcd_cluster import HOST, EtcdCluster, free_port, url_of
from tests.lab import programs
from tests.lab.host import install_packages
from tests.lab.shell import REPOSITORY, run, wait_until


@contextlib.contextmanager
def apiserver(version, member, tls, directory, own_flags, *, namespace, patience):
    """A real one on loopback. Gives its client once it has made that namespace."""
    port = free_port()
    run("openssl", "genrsa", "-out", directory / "sa.key", "2048")
    flags = {
        "bind-address": HOST,
        "advertise-address": HOST,
        "secure-port": port,
        "endpoint-reconciler-type": "none",
        "etcd-servers": member.url,
        **dict.fromkeys(("etcd-cafile", "client-ca-file"), tls.ca),
        **dict.fromkeys(("etcd-certfile", "tls-cert-file"), tls.cert),
        **dict.fromkeys(("etcd-keyfile", "tls-private-key-file"), tls.key),
        "service-account-issuer": "test",
        "service-account-key-file": directory / "sa.key",
        "service-account-signing-key-file": directory / "sa.key",
        **own_flags,
    }
    argv = [programs.kubernetes(version) / "kube-apiserver", *(f"--{k}={v}" for k, v in flags.items())]
    with (directory / "log").open("w") as log, subprocess.Popen(argv, stderr=log) as process:
        try:
            kube = Kube(url_of(port), tls, 60)
            wait_until("the API server", lambda: not kube.problem(), patience)
            wait_until("its namespaces", lambda: kube.get(f"/api/v1/namespaces/{namespace}"))
            yield kube
        finally:
            process.kill()


@contextlib.contextmanager
def bare_apiserver(version, tls, directory):
    """With an etcd of its own. No kubelet or controller runs, so a pod is what the test says of it."""
    etcd, flags = (
        EtcdCluster(programs.etcd("3.5.30"), directory, tls, {}),
        {"disable-admission-plugins": "ServiceAccount"},
    )
    member = etcd.node(False)
    try:
        etcd.bootstrap()
        with apiserver(version, member, tls, directory, flags, namespace="default", patience=300) as kube:
            yield kube
    finally:
        etcd.close()


def in_own_namespaces(module, scratch):
    """The JSON that a module prints which plays a host, with mounts, network and processes of its own."""
    install_packages()
    path = f"{programs.etcd('3.5.30')}:{programs.kubernetes('1.33.4')}:{os.environ['PATH']}"
    namespaces = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    done = subprocess.run(
        [*namespaces, sys.executable, "-m", module, scratch],
        env={**os.environ, "PATH": path},
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return json.loads(done.stdout)


def move_host_files(monkeypatch, root):
    monkeypatch.setattr(manifest, "KUBERNETES_DIR", root / "kubernetes")
    monkeypatch.setattr(manifest, "MANIFEST_DIR", root / "kubernetes/manifests")
    monkeypatch.setattr(manifest, "PARKED_DIR", root / "kubernetes/parked")
    monkeypatch.setattr(roll, "PARKED_DIR", root / "kubernetes/parked")
    monkeypatch.setattr(definition, "ENV_FILE", root / "etcd.env")
    monkeypatch.setattr(definition, "PARKED_ENV", root / "etcd.env.parked")
    monkeypatch.setattr(units, "_DIRECTORIES", (root / "systemd",))
    monkeypatch.setattr(_lock, "DIRECTORY", root / "run")
    monkeypatch.setattr(_files, "STATE_DIR", root / "state")
    monkeypatch.setattr(progress, "PATH", root / "marks.json")


def be_on(node, patch):
    """This host's member is that node."""
    tls = node.cluster.tls
    settings = {
        "name": node.name,
        "data-dir": str(node.data_dir),
        "initial-advertise-peer-urls": node.peer_url,
    }
    settings |= {"advertise-client-urls": node.advertised_url, "trusted-ca-file": tls.ca}
    own = local.LocalEtcd({**settings, "cert-file": tls.cert, "key-file": tls.key})
    patch.setattr(local, "find", lambda: own)
    return own
