import pytest

from plugins.module_utils._floating import keepalived

CONF = """\
! virtual_ipaddress { 192.0.2.9 }
vrrp_instance API {
    state MASTER
    interface eth0
    priority 101
    unicast_peer {
        10.0.0.2 # cp2
        10.0.0.22
    }
    virtual_ipaddress {
        10.0.0.100/24 dev eth1
        FD00::100
    }
}
vrrp_instance OTHER {
    state BACKUP
    priority 50
}
"""


@pytest.mark.parametrize("text", [CONF, CONF.replace("\n", "\r\n"), CONF.replace("    ", "\t")])
def test_it_is_read_without_its_comments(text):
    assert keepalived.addresses(text) == ["10.0.0.100", "fd00::100"]
    assert keepalived.interfaces(text) == ["eth0", "eth1"]
    assert keepalived.peers(text) == ["10.0.0.2", "10.0.0.22"]


def test_only_the_named_peers_change():
    edited = keepalived.with_peers(CONF, ["10.0.0.4", "10.0.0.22"], ["10.0.0.2"])
    assert edited == CONF.replace("10.0.0.2 # cp2", "10.0.0.4")
    assert keepalived.with_peers(edited, ["10.0.0.4"], ["10.0.0.2"]) == edited


def test_peers_on_one_line_and_none_at_all():
    assert keepalived.peers(keepalived.with_peers("unicast_peer { ::1 ::2 }", ["::3"], ["::1"])) == [
        "::3",
        "::2",
    ]
    assert keepalived.peers("unicast_peer {\n}") == []
    assert keepalived.peers("# unicast_peer { ::1 }") is None


def test_the_copy_of_a_master_is_a_backup_of_lower_priority():
    assert keepalived.as_backup(CONF) == CONF.replace("MASTER", "BACKUP").replace("101", "100")
