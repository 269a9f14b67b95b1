from plugins.module_utils._install import binaries


def test_a_script_that_starts_etcd_in_docker_is_not_asked_for_its_version(tmp_path):
    script = tmp_path / "etcd"
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\nexit\n/usr/bin/docker run \\\n  --name=etcd1 etcd\n")
    script.chmod(0o755)
    assert binaries.starts_a_container(script)
    assert binaries.version_at("etcd", script) is None and not (tmp_path / "ran").exists()


def test_another_wrapper_is_asked(tmp_path):
    script = tmp_path / "etcd"
    script.write_text('#!/bin/sh\nexec /opt/etcd/etcd "$@"\n')
    assert not binaries.starts_a_container(script)
