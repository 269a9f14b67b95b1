"""The proof that peers reach each other."""

from __future__ import annotations

import contextlib
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Sequence

from .._contract import operations as ops
from .._contract.addresses import host_of, is_loopback, port_of
from .._contract.errors import Refused
from .._system import lock as _lock
from .._system.https import Tls
from .._system.keeper import detach
from .._system.wait import Deadline, NotYet, wait_for

_LISTENING = _lock.DIRECTORY / "listening"
_LISTEN_SECONDS = 120
_CONNECT_SECONDS = 4


@ops.handles(ops.Listen)
def listen(peer_url: str, greeting: str) -> ops.Result:
    """Stand in for the future member on its peer port, for a bounded time, in a process of its own."""
    stop_listening()
    host, port = host_of(peer_url), port_of(peer_url, 2380)
    try:
        server = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Refused(
            f"Cannot listen on {peer_url}: {os.strerror(error.errno or 0)}. "
            "Free the port, or set quorate_address to an address of this host."
        ) from None
    _LISTENING.write_text(peer_url)
    detach(lambda: _serve(server, greeting), keep=server.fileno())
    server.close()
    return {"changed": False}


@ops.handles(ops.StopListening)
def stop_listening() -> ops.Result:
    if _LISTENING.exists():
        peer_url = _LISTENING.read_text()
        _LISTENING.unlink()

        def closed() -> None:
            with contextlib.suppress(OSError):
                _connect(peer_url).close()
                raise NotYet("it is still open")

        wait_for(f"{peer_url} to close", closed, Deadline(10), interval=0.1)
    return {"changed": False}


def reach(peers: Sequence[ops.Peer], own_address: str = "", tls: Tls | None = None) -> dict[str, Any]:
    """Connect to each peer: to a stand-in for its greeting, or to a real member with our peer certificate."""

    def problem(peer: ops.Peer) -> str:
        try:
            with _connect(peer["url"]) as connection:
                source = connection.getsockname()[0]
                if own_address and source != own_address and not is_loopback(source):
                    return f"{peer['name']} would see it as {source}, not as its advertised {own_address}"
                if peer["greeting"]:
                    if connection.recv(256).decode(errors="replace") != peer["greeting"]:
                        return f"another machine answers for {peer['name']} at {peer['url']}"
                elif tls:
                    _handshake(connection, host_of(peer["url"]), tls)
        except OSError as error:
            return f"it cannot reach {peer['name']} at {peer['url']} ({error})"
        return ""

    with ThreadPoolExecutor(8) as pool:
        problems = list(filter(None, pool.map(problem, peers)))
    if problems:
        raise Refused(
            f"{'; '.join(problems)}. Open the peer port in both directions, "
            "or set quorate_address on the new host to the address that the members reach."
        )
    return {"changed": False}


def _connect(peer_url: str) -> socket.socket:
    return socket.create_connection((host_of(peer_url), port_of(peer_url, 2380)), timeout=_CONNECT_SECONDS)


def _handshake(connection: socket.socket, host: str, tls: Tls) -> None:
    with tls.context().wrap_socket(connection, server_hostname=host) as secured:
        # A server rejects a client certificate only after the handshake, so ask it something.
        secured.sendall(b"GET /version HTTP/1.0\r\n\r\n")
        if not secured.recv(16):
            raise ConnectionError("it hung up on this host's peer certificate")


def _serve(server: socket.socket, greeting: str) -> None:

    server.settimeout(0.1)
    deadline = Deadline(_LISTEN_SECONDS)
    while deadline.remaining and _LISTENING.exists():
        with contextlib.suppress(OSError), server.accept()[0] as connection:
            connection.sendall(greeting.encode())
