import os
import socket

import pytest

from plugins.module_utils._system import listening


@pytest.mark.parametrize("bound", ["127.0.0.9", "127.0.0.1"])
def test_a_process_is_asked_at_the_ports_that_it_has_open(bound):
    with socket.create_server((bound, 0)) as server:
        port = (bound, server.getsockname()[1])
        assert port in listening.of_process(os.getpid())
        assert port not in listening.of_process(os.getppid())
    assert port not in listening.of_process(os.getpid())


@pytest.mark.parametrize(
    ("advertised", "bound", "asked", "as_advertised"),
    [
        ("127.0.0.1", "::", "127.0.0.1", True),
        ("127.0.0.1", "127.0.0.9", "127.0.0.9", False),
        ("127.0.0.9", "0.0.0.0", "127.0.0.1", False),
        ("", "", "127.0.0.1", False),
    ],
)
def test_an_api_server_is_asked_where_it_listens(advertised, bound, asked, as_advertised):
    flags = {"advertise-address": [advertised], "bind-address": [bound], "secure-port": ["8443"]}
    assert listening.of_apiserver(flags) == (asked, 8443)
    assert listening.is_where_advertised(flags) == as_advertised
