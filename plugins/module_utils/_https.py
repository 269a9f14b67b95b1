"""Requests over verified, mutual TLS, for etcd and the Kubernetes API alike."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, Iterator

from ._errors import QuorateError, Refused, Unreachable

try:
    import requests
except ImportError:
    HAS_REQUESTS = False
else:
    HAS_REQUESTS = True

MAX_REPLY_BYTES = 64 << 20


@dataclass(frozen=True)
class Tls:
    """Paths of the CA to trust, and of the client's certificate and key."""

    ca: str
    cert: str
    key: str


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
    """A kept-alive connection to one server. It ignores proxy variables, and never retries."""

    def __init__(self, url: str, tls: Tls) -> None:
        if not HAS_REQUESTS:
            raise Refused(
                "The Python package requests is missing on this host. Install python3-requests, "
                "or set quorate_install_python_packages=true."
            )
        self.url = url.rstrip("/")
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = tls.ca
        self._session.cert = (tls.cert, tls.key)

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
        try:
            response = self._session.request(
                method,
                self.url + path,
                json=body,
                headers=headers,
                timeout=timeout,
                stream=True,
                allow_redirects=False,
            )
        # urllib3 raises the latter for a host name with an empty or overlong label.
        except (OSError, ValueError) as error:
            raise self._unreachable(error) from None
        return response.status_code, self._chunks(response)

    def close(self) -> None:
        self._session.close()

    def _chunks(self, response: requests.Response) -> Iterator[bytes]:
        try:
            with response:
                yield from response.iter_content(1 << 16)
        except OSError as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: Exception) -> Unreachable:
        # requests wraps the cause in several layers that name only its own classes.
        cause = re.search(r"\[Errno -?\d+\] ([^'\")]+)|\[SSL[^]]*\] ([^(]+)|(timed out)", str(error))
        text = next(filter(None, cause.groups())).strip() if cause else str(error)
        return Unreachable(f"{self.url}: {text}")
