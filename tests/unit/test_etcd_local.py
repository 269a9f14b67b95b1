import json
from pathlib import Path

import pytest

from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._etcd import definition, local, options
from plugins.module_utils._kubelet import manifest
from plugins.module_utils._system.https import Tls

ENV = """\
ETCD_NAME=etcd1
ETCD_DATA_DIR=/var/lib/etcd
ETCD_ADVERTISE_CLIENT_URLS=https://a:2379,https://b:2379
ETCD_INITIAL_ADVERTISE_PEER_URLS=https://a:2380
ETCD_TRUSTED_CA_FILE=/ssl/ca.pem
ETCD_CERT_FILE=/ssl/member.pem
ETCD_KEY_FILE=/ssl/member-key.pem
"""


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "MANIFEST_DIR", tmp_path)
    monkeypatch.setattr(definition, "ENV_FILE", tmp_path / "etcd.env")
    return definition.ENV_FILE


def write_pod(directory, name, flags, mounts):
    container = {
        "name": name,
        "command": [name, *flags.split()],
        "volumeMounts": [{"name": inside, "mountPath": inside} for inside in mounts],
    }
    volumes = [{"name": inside, "hostPath": {"path": str(outside)}} for inside, outside in mounts.items()]
    (directory / f"{name}.yaml").write_text(
        json.dumps({"spec": {"containers": [container], "volumes": volumes}})
    )


def test_a_static_pod_wins_and_its_paths_are_the_hosts(env_file, tmp_path):
    env_file.write_text(ENV)
    flags = (
        "--name=cp1 --data-dir=/data --advertise-client-urls=https://c:2379 --trusted-ca-file=/pki/ca.crt "
        "--cert-file=/pki/server.crt --key-file=/pki/server.key --initial-advertise-peer-urls https://c:2380"
    )
    write_pod(tmp_path, "etcd", flags, {"/data": "/mnt/etcd", "/pki": tmp_path})
    assert local.find().kind == "external_pod"
    write_pod(tmp_path, "kube-apiserver", "", {})
    found = local.find()
    assert (found.kind, found.name, found.peer_urls) == ("static_pod", "cp1", ["https://c:2380"])
    assert (found.data_dir, found.settings["data-dir"]) == (Path("/mnt/etcd"), "/data")
    assert found.tls.cert == f"{tmp_path}/server.crt"

    (tmp_path / "healthcheck-client.crt").touch()
    files = ("ca.crt", "healthcheck-client.crt", "healthcheck-client.key")
    assert local.default_access() == (["https://c:2379"], Tls(*(f"{tmp_path}/{name}" for name in files)))

    write_pod(tmp_path, "etcd", flags, {"/pki": tmp_path})
    with pytest.raises(Refused, match="where on this host etcd keeps its data"):
        local.find()


def test_an_env_file(env_file):
    env_file.write_text(ENV)
    found = local.find()
    assert (found.kind, found.name, found.data_dir) == ("systemd", "etcd1", Path("/var/lib/etcd"))
    assert found.client_urls == ["https://a:2379", "https://b:2379"]
    assert found.tls == Tls("/ssl/ca.pem", "/ssl/member.pem", "/ssl/member-key.pem")

    env_file.write_text(ENV + "ETCDCTL_CERT=/ssl/admin.pem\nETCDCTL_KEY=/ssl/admin-key.pem\n")
    assert local.find().tls == Tls("/ssl/ca.pem", "/ssl/admin.pem", "/ssl/admin-key.pem")
    assert local.find().settings == found.settings and found.settings["cert-file"] == "/ssl/member.pem"


def test_without_a_member_the_api_server_shows_the_way(env_file, tmp_path):
    assert local.find() is None
    with pytest.raises(Refused, match="give endpoints"):
        local.default_access()
    flags = (
        "--etcd-servers=https://a:1,https://b:1 --etcd-cafile=/p/a --etcd-certfile=/p/c --etcd-keyfile=/p/k"
    )
    write_pod(tmp_path, "kube-apiserver", flags, {"/p": "/ssl"})
    assert local.default_access() == (["https://a:1", "https://b:1"], Tls("/ssl/a", "/ssl/c", "/ssl/k"))


def test_defaults_fill_only_the_options_that_are_missing(tmp_path, monkeypatch):
    ca, cert, key, other = (str(tmp_path / name) for name in ("ca", "cert", "key", "other"))
    for path in (ca, cert, key, other):
        Path(path).touch()
    monkeypatch.setattr(options, "default_access", lambda: (["https://own:2379"], Tls(ca, cert, key)))
    unset = dict.fromkeys(options.ACCESS_OPTIONS)
    assert options.access({**unset, "ca_cert": other}) == (["https://own:2379"], Tls(other, cert, key))
    assert options.access({**unset, "endpoints": ["https://a:1/"]}) == (["https://a:1"], Tls(ca, cert, key))
