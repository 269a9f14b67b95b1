"""The modules as Ansible packs and runs them, witnessed over gRPC."""

import sys

import pytest

from tests.integration.etcd_cluster import HOST, unused_url
from tests.integration.local_play import run_locally


@pytest.mark.parametrize("version", ["3.5.30"])
def test_a_play_with_module_defaults(etcd, tmp_path, monkeypatch):
    monkeypatch.setenv("PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION", "python")
    import etcd3

    cluster = etcd(1)
    node, tls, newcomer = cluster[0], cluster.tls, unused_url()
    learner = {"peer_urls": [newcomer]}
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "vars": {"ansible_python_interpreter": sys.executable},
        "module_defaults": {"group/quorate.controlplane.etcd": cluster.access()},
        "tasks": [
            {"quorate.controlplane.etcd_learner_add": learner, "register": "added"},
            {"quorate.controlplane.etcd_promote": learner, "check_mode": True},
            {"quorate.controlplane.etcd_member_remove": learner, "check_mode": True},
            {"quorate.controlplane.etcd_info": {}, "register": "info"},
            {"ansible.builtin.assert": {"that": "info.members[1].id == added.member_id"}},
        ],
    }
    done = run_locally(play, tmp_path, ["localhost"], "--diff")
    assert done.returncode == 0 and "changed=3" in done.stdout, done.stdout + done.stderr
    assert "+learner " in done.stdout and "WARNING" not in done.stderr

    options = [("grpc.enable_http_proxy", 0)]
    with etcd3.client(
        HOST, node.client_port, tls.ca, tls.key, tls.cert, timeout=10, grpc_options=options
    ) as witness:
        assert {member.peer_urls[0] for member in witness.members} == {node.peer_url, newcomer}
