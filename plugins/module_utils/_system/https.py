"""Requests over verified, mutual TLS, for etcd and the Kubernetes API alike."""

from __future__ import annotations

import contextlib
import json
import re
import select
import ssl
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import quote, urlsplit

from .._contract.errors import QuorateError, Unreachable
from .files import require_regular

MAX_REPLY_BYTES = 64 << 20
# ssl.VERIFY_X509_PARTIAL_CHAIN, which has that name only from Python 3.10.
_PARTIAL_CHAIN = ssl.VerifyFlags(0x80000)
# The last is for a URL that cannot be parsed, and a host name with an empty or overlong label.
_FAILURES = (OSError, HTTPException, ValueError)


def client_context() -> ssl.SSLContext:
    """As Go's clients do, it trusts a CA that is given to it without looking for that one's own issuer."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= _PARTIAL_CHAIN
    return context


@dataclass(frozen=True)
class Tls:
    """Paths of the CA to trust, and of the client's certificate and key."""

    ca: str
    cert: str
    key: str

    def context(self) -> ssl.SSLContext:
        context = client_context()
        files = self.ca
        try:
            require_regular(Path(self.ca))
            context.load_verify_locations(self.ca)
            files = f"{self.cert} and {self.key}"
            require_regular(Path(self.cert))
            require_regular(Path(self.key))
            # Without a password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(self.cert, self.key, password="")
        except OSError as error:
            raise OSError(f"cannot use {files}: {_cause(error)}") from None
        return context


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            raise QuorateError(f"Expected JSON, but got HTTP {self.status}: {self.text[:200]!r}") from None


class Https:
    """A kept-alive connection to one server. It ignores proxy variables, and never retries.

    `via` is an address of this host at which the server listens. There its CA is checked, but not its name.
    """

    def __init__(self, url: str, tls: Tls, via: str = "") -> None:
        self.url = url.rstrip("/")
        self.via = via
        self._tls = tls
        # A connection is here only between requests, so threads never share one.
        self._idle: list[HTTPConnection] = []

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        timeout: float,
        headers: dict[str, str] | None = None,
    ) -> Reply:
        status, chunks = self.stream(method, path, body, timeout=timeout, headers=headers)
        content = bytearray()
        for chunk in chunks:
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                raise QuorateError(
                    f"{self.url}{path} sent more than {MAX_REPLY_BYTES >> 20} MiB. "
                    "Check that this address belongs to etcd or an API server."
                )
        return Reply(status, bytes(content))

    def stream(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        timeout: float,
        headers: dict[str, str] | None = None,
    ) -> tuple[int, Iterator[bytes]]:
        """The status and the body in pieces. The time-out applies to each silence, not to the whole."""
        content = None if body is None else json.dumps(body).encode()
        usual = {"User-Agent": "quorate", **({"Content-Type": "application/json"} if content else {})}
        with self._as_unreachable(), contextlib.ExitStack() as on_failure:
            connection = self._reused() or self._connected(timeout)
            on_failure.callback(connection.close)
            connection.sock.settimeout(timeout)
            target = quote(urlsplit(self.url).path + path, safe="%/?&=+:,@")
            # A server that has hung up may have said why, as it does when it rejects our certificate.
            with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
                connection.request(method, target, content, {**usual, **(headers or {})})
            response = connection.getresponse()
            on_failure.pop_all()
        return response.status, self._chunks(connection, response)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _reused(self) -> HTTPConnection | None:
        """An idle connection that has something to read is one that the server has closed."""
        with contextlib.suppress(IndexError):
            connection, readable = self._idle.pop(), select.poll()
            readable.register(connection.sock, select.POLLIN)
            if not readable.poll(0):
                return connection
            connection.close()
        return None

    def _connected(self, timeout: float) -> HTTPConnection:
        parts = urlsplit(self.url)
        if parts.scheme != "https" or not parts.hostname:
            raise ValueError("it is no https:// URL")
        context = self._tls.context()
        context.check_hostname = not self.via
        connection = HTTPConnection(self.via or parts.hostname, parts.port or 443, timeout)
        # It must never open a connection of its own, which would lack TLS.
        connection.auto_open = 0
        connection.connect()
        # A last dot and an IPv6 zone help to find the host, but no certificate names them.
        name = parts.hostname.rstrip(".").partition("%")[0]
        connection.sock = context.wrap_socket(connection.sock, server_hostname=name)
        return connection

    def _chunks(self, connection: HTTPConnection, response: HTTPResponse) -> Iterator[bytes]:
        with self._as_unreachable(), response, contextlib.ExitStack() as on_failure:
            on_failure.callback(connection.close)
            while chunk := response.read(1 << 16):
                yield chunk
            if response.length:
                raise HTTPException("its reply was cut short")
            on_failure.pop_all()
        if connection.sock:
            self._idle.append(connection)

    @contextlib.contextmanager
    def _as_unreachable(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            raise Unreachable(f"{self.url}: {_cause(error)}") from None


def _cause(error: Exception) -> str:
    """Without error numbers and OpenSSL's source lines."""
    found = re.search(r"\[Errno -?\d+\] (.+)|\[(?:SSL|X509)[^]]*\] ([^(]+)|(timed out)", str(error))
    return next(filter(None, found.groups())).strip() if found else str(error)
