"""The nodes' HTTPS client, against a server on loopback that misbehaves on request."""

import socket
import ssl
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from plugins.module_utils._contract.errors import Unreachable
from plugins.module_utils._system.https import Https
from tests.integration.etcd_cluster import make_pki

OK = b"HTTP/1.1 200 OK\r\n"
REPLIES = {
    "/whole": OK + b"Content-Length: 2\r\n\r\nok",
    "/then-close": OK + b"Content-Length: 2\r\n\r\nok",
    "/last": OK + b"Connection: close\r\nContent-Length: 2\r\n\r\nok",
    "/short": OK + b"Content-Length: 9\r\n\r\nok",
    "/short-chunks": OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n",
    "/nothing": b"",
    "/no-http": b"SSH-2.0-OpenSSH\r\n",
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.asked.append(self.client_address)
        self.wfile.write(REPLIES.get(self.path, b""))
        if self.path not in ("/whole", "/silence"):
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            self.server.hung_up.set()


@pytest.fixture
def server(tls):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tls.cert, tls.key)
    context.load_verify_locations(tls.ca)
    context.verify_mode = ssl.CERT_REQUIRED
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.asked, server.hung_up = [], threading.Event()
        server.url = f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def get(https, path, timeout=20):
    return https.request("GET", path, timeout=timeout).text


def test_one_connection_serves_many_requests(server, tls):
    https = Https(server.url, tls)
    assert [get(https, "/whole") for _ in range(3)] == ["ok"] * 3
    assert len(set(server.asked)) == 1


@pytest.mark.parametrize("path", ["/then-close", "/last"])
def test_a_connection_that_the_server_has_closed_is_not_used_again(server, tls, path):
    https = Https(server.url, tls)
    assert get(https, path) == "ok"
    assert server.hung_up.wait(20)
    assert get(https, "/whole") == "ok"


@pytest.mark.parametrize("path", ["/short", "/short-chunks", "/nothing", "/no-http"])
def test_a_broken_reply_is_an_error_and_is_not_asked_for_again(server, tls, path):
    https = Https(server.url, tls)
    with pytest.raises(Unreachable, match=server.url):
        get(https, path)
    assert len(server.asked) == 1
    assert get(https, "/whole") == "ok"


def test_each_request_has_its_own_time_out(server, tls):
    https = Https(server.url, tls)
    get(https, "/whole", timeout=600)
    with pytest.raises(Unreachable, match=r": timed out$"):
        get(https, "/silence", timeout=0.1)
    assert get(https, "/whole") == "ok"


def test_a_server_is_trusted_only_by_its_authority_and_name(server, tls, tmp_path):
    with pytest.raises(Unreachable, match="certificate verify failed"):
        get(Https(server.url, replace(tls, ca=make_pki(tmp_path).ca)), "/whole")
    with pytest.raises(Unreachable, match="Hostname mismatch"):
        get(Https(server.url.replace("127.0.0.1", "localhost"), tls), "/whole")
    assert not server.asked


def test_a_last_dot_is_no_part_of_the_name_that_is_verified(server, tls, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _host, *rest: resolve("127.0.0.1", *rest))
    assert get(Https(server.url.replace("127.0.0.1", "127.0.0.1."), tls), "/whole") == "ok"


@pytest.mark.parametrize("part", ["ca", "cert", "key"])
@pytest.mark.parametrize("content", [None, "no PEM"])
def test_a_file_that_is_of_no_use_is_named(server, tls, tmp_path, part, content):
    path = tmp_path / "file"
    if content:
        path.write_text(content)
    with pytest.raises(Unreachable, match=f"cannot use .*{path}"):
        get(Https(server.url, replace(tls, **{part: str(path)})), "/whole")


@pytest.mark.parametrize("url", ["http://127.0.0.1:1", "https://127.0.0.1:port", "https://", "https://[::1"])
def test_a_url_that_is_of_no_use_is_an_error(tls, url):
    with pytest.raises(Unreachable):
        get(Https(url, tls), "/whole")
