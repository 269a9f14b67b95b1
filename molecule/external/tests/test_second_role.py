from tests import checks
from tests.lab import cluster, external_etcd, inventory
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.spec import Spec

PKI = "/etc/kubernetes/pki"


def test_a_member_keeps_its_files_when_its_host_gains_a_control_plane():
    """Its certificate lies in kubeadm's directory, where the source node has another of the same name."""
    cluster.down()
    cluster.up(Spec(["cp1"], ["cp2"]))
    host, usual = Node("cp2"), f"{external_etcd.SSL}/member-cp2.pem"
    script = f"""
        mkdir -p {PKI}
        mv {usual} {PKI}/member.pem
        sed -i s,{usual},{PKI}/member.pem, /etc/etcd.env
        echo left over > {PKI}/apiserver.crt
        systemctl restart etcd
    """
    host.run("sh", "-ec", script)
    Node("cp1").path(f"{PKI}/member.pem").write_text("another host's")

    def member():
        owner = host.path(external_etcd.SSL).stat().st_uid
        return host.path(f"{PKI}/member.pem").read_text(), owner, checks.pid("cp2", "etcd")

    before = member()
    checks.await_health()
    inventory.edit({"kube_control_plane": ["cp1", "cp2"]})
    checks.converged(play("scale.yml"))
    assert member() == before
    assert [each.read_text() for each in host.path(PKI).glob("apiserver.crt.*")] == ["left over\n"]
    host.run("sh", "-ec", "set -a; . /etc/etcd.env; etcdctl endpoint health")
    checks.assert_control_plane("cp1", "cp2")
