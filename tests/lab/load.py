"""The probe's clients. They run inside the lab's network, as a process of their own (see probe.py)."""

from __future__ import annotations

import base64
import contextlib
import http.client
import itertools
import json
import select
import signal
import ssl
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import yaml

PERIOD = 0.25
TIMEOUT = 10
LONGEST_RUN = 7200
# Secrets too, since API servers may differ in how they encrypt them.
_KINDS = ("/api/v1/namespaces/default/configmaps", "/api/v1/namespaces/default/secrets")


class Client:
    """Sends each request once. A kept-alive connection that the server has closed is not used again."""

    def __init__(self, server: str, context: ssl.SSLContext, keep_alive: bool, name: str = "") -> None:
        self.name = name
        self.connection = http.client.HTTPSConnection(server, context=context, timeout=TIMEOUT)
        self.keep_alive = keep_alive

    def send(self, method: str, path: str, body: Any = None) -> bytes:
        if self.connection.sock and select.select([self.connection.sock], [], [], 0)[0]:
            self.connection.close()
        try:
            self.connection.request(
                method, path, body and json.dumps(body), {"Content-Type": "application/json"}
            )
            response = self.connection.getresponse()
            content = response.read()
        except (OSError, http.client.HTTPException):
            self.connection.close()
            raise
        if not self.keep_alive:
            self.connection.close()
        if response.status >= 300:
            raise http.client.HTTPException(f"HTTP {response.status}: {content[:300].decode()}")
        return content


class Load:
    def __init__(self, kubeconfig: Path, clients: int, server: str) -> None:
        self.server = server
        self.clients = clients
        self.context = _tls(kubeconfig)
        self.label = f"p{time.time_ns()}"
        self.stop = threading.Event()
        self.stop_watch = threading.Event()
        self.samples: list[tuple[float, float, str, str]] = []
        self.failed: list[tuple[float, str, str, str]] = []
        self.acknowledged: set[str] = set()
        self.watched: set[str] = set()
        self.watch_reconnects = 0

    def client(self, number: int) -> None:
        client = Client(self.server, self.context, keep_alive=number % 2 == 0, name=f"client {number}")
        self.stop.wait(PERIOD * number / self.clients)
        for count in range(int(LONGEST_RUN / PERIOD)):
            start, name = time.monotonic(), f"{self.label}-{number}-{count}"
            kind = _KINDS[count % len(_KINDS)]
            if self._timed(
                client, "POST", kind, {"metadata": {"name": name, "labels": {"probe": self.label}}}
            ):
                self.acknowledged.add(name)
                self._timed(client, "GET", f"{kind}/{name}")
            if self.stop.wait(max(0, start + PERIOD - time.monotonic())):
                return

    def _timed(self, client: Client, method: str, path: str, body: Any = None) -> bool:
        start, error = time.time(), ""
        try:
            client.send(method, path, body)
        except (OSError, http.client.HTTPException) as failure:
            error = f"{'kept-alive' if client.keep_alive else 'new'} connection: {failure!r}"
            self.failed.append((start, client.name, method, error))
        self.samples.append((start, time.time() - start, method, error))
        return not error

    def watch(self, kind: str) -> None:
        """Like an informer: a watch that ends is opened again where it was."""
        version, end = "", time.monotonic() + LONGEST_RUN
        while time.monotonic() < end:
            connection = http.client.HTTPSConnection(self.server, context=self.context, timeout=TIMEOUT)
            with (
                contextlib.suppress(OSError, ValueError, http.client.HTTPException),
                contextlib.closing(connection),
            ):
                query = f"watch=1&labelSelector=probe%3D{self.label}&resourceVersion={version}"
                connection.request("GET", f"{kind}?{query}")
                for event in map(json.loads, connection.getresponse()):
                    if event.get("type") != "ADDED":
                        version = "" if event.get("object", {}).get("code") == 410 else version
                        break
                    self.watched.add(event["object"]["metadata"]["name"])
                    version = event["object"]["metadata"]["resourceVersion"]
            if self.stop_watch.wait(PERIOD):
                return
            self.watch_reconnects += 1

    def stored(self) -> set[str]:
        """The names that the cluster holds now, and a last chance for the watch to deliver them."""
        client, end = Client(self.server, self.context, keep_alive=False), time.monotonic() + 60
        while True:
            try:
                lists = [client.send("GET", f"{kind}?labelSelector=probe%3D{self.label}") for kind in _KINDS]
                names = {item["metadata"]["name"] for each in lists for item in json.loads(each)["items"]}
                if names <= self.watched or time.monotonic() > end:
                    return names
            except (OSError, http.client.HTTPException):
                if time.monotonic() > end:
                    raise
            time.sleep(PERIOD)

    def figures(self, start: float, end: float) -> dict[str, Any]:
        stored = self.stored()
        served = sorted(
            at + took for at, took, method, error in self.samples if method == "POST" and not error
        )
        marks = [start, *served, end]
        return {
            "requests": len(self.samples),
            "failures": sum(bool(error) for *_, error in self.samples),
            "over_1s": sum(took > 1 for _, took, *_ in self.samples),
            "slowest": round(max(took for _, took, *_ in self.samples), 2),
            "longest_gap": round(max(later - earlier for earlier, later in itertools.pairwise(marks)), 2),
            "lost_writes": len(self.acknowledged - stored),
            "missed_events": len((self.acknowledged & stored) - self.watched),
            "watch_reconnects": self.watch_reconnects,
            "began": start,
            "failed": self.failed,
            "samples": sorted(self.samples),
        }


def _tls(kubeconfig: Path) -> ssl.SSLContext:
    config = yaml.safe_load(kubeconfig.read_text())
    authority = base64.b64decode(config["clusters"][0]["cluster"]["certificate-authority-data"])
    context = ssl.create_default_context(cadata=authority.decode())
    with tempfile.NamedTemporaryFile(dir=kubeconfig.parent) as pair:
        for part in ("certificate", "key"):
            pair.write(base64.b64decode(config["users"][0]["user"][f"client-{part}-data"]))
        pair.flush()
        context.load_cert_chain(pair.name)
    return context


def main(kubeconfig: Path, result: Path, count: int, server: str) -> None:
    load, start = Load(kubeconfig, count, server), time.time()
    signal.signal(signal.SIGTERM, lambda *_: load.stop.set())
    for kind in _KINDS:
        threading.Thread(target=load.watch, args=(kind,), daemon=True).start()
    clients = [threading.Thread(target=load.client, args=(number,)) for number in range(count)]
    for client in clients:
        client.start()
    result.with_suffix(".started").touch()
    for client in clients:
        client.join()
    figures = load.figures(start, time.time())
    load.stop_watch.set()
    result.write_text(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
