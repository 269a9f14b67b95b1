"""etcd as seen over gRPC by the etcd3 client, which shares no code with the collection."""

from __future__ import annotations

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import external_etcd, network, programs
from .node import Node
from .shell import REPOSITORY, run


@dataclass(frozen=True)
class Testimony:
    # The ID of each member by its peer address, learners included.
    members: dict[str, str]
    names: list[str]
    leader: str
    version: str


def ask(host: str) -> Testimony:
    """From this host's own member. A learner gives no member list, so an answer proves a voter."""
    return Testimony(**json.loads(_in_lab("testify", host)))


def status(host: str) -> dict[str, Any]:
    """As etcdctl reports it."""
    reply = etcdctl(host, "endpoint", "status", "-w", "json")
    return dict(json.loads(reply)[0]["Status"])


def raise_alarm(host: str, kind: str = "NOSPACE") -> None:
    """NOSPACE or CORRUPT, which etcdctl cannot raise."""
    _in_lab("alarm", host, kind)


def write(host: str, count: int, size: int) -> None:
    """Overwrite one key again and again, which leaves history."""
    _in_lab("write", host, str(count), str(size))


def etcdctl(host: str, *argv: str, stdin: str = "") -> str:
    """For setting up a situation by hand, as an operator might have."""
    ca, cert, key = _credentials(host)
    options = (
        f"--endpoints=https://{Node(host).address}:2379",
        f"--cacert={ca}",
        f"--cert={cert}",
        f"--key={key}",
    )
    return run(
        *network.INSIDE, programs.etcd("3.5.30") / "etcdctl", *options, *argv, stdin=stdin, timeout=120
    )


def _in_lab(verb: str, host: str, *more: str) -> str:
    python = ("env", "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=python", sys.executable)
    question: tuple[str | Path, ...] = (
        "-m",
        "tests.lab.witness",
        verb,
        Node(host).address,
        *_credentials(host),
    )
    return run(*network.INSIDE, *python, *question, *more, cwd=REPOSITORY, timeout=120)


def _credentials(host: str) -> list[Path]:
    node = Node(host)
    if node.path(f"{external_etcd.SSL}/member-{host}.pem").exists():
        # A member that was copied from one without etcdctl's variables has no certificate for that.
        kind = "admin" if node.path("/etc/etcd.env").exists() else "member"
        names = ("ca.pem", f"{kind}-{host}.pem", f"{kind}-{host}-key.pem")
        return [node.path(f"{external_etcd.SSL}/{name}") for name in names]
    names = ("ca.crt", "healthcheck-client.crt", "healthcheck-client.key")
    return [node.path(f"/etc/kubernetes/pki/etcd/{name}") for name in names]


def _main(verb: str, address: str, ca: str, cert: str, key: str, *more: str) -> None:
    import etcd3

    options = [("grpc.enable_http_proxy", 0)]
    client = etcd3.client(
        f"[{address}]" if ":" in address else address, 2379, ca, key, cert, timeout=10, grpc_options=options
    )
    members, status = list(client.members), client.status()
    if verb == "write":
        count, size = map(int, more)
        with ThreadPoolExecutor(16 if size < 1000 else 1) as pool:
            list(pool.map(lambda _: client.put("filler", "x" * size), range(count)))
    if verb == "alarm":
        # The client's own list of alarms lacks CORRUPT.
        number = {"NOSPACE": 1, "CORRUPT": 2}[more[0]]
        request = etcd3.etcdrpc.AlarmRequest(action=1, memberID=members[0].id, alarm=number)
        client.maintenancestub.Alarm(request, 10)
    testimony = {
        "members": {
            member.peer_urls[0].split("/")[2].rpartition(":")[0].strip("[]"): f"{member.id:x}"
            for member in members
        },
        "names": sorted(member.name for member in members),
        "leader": status.leader.name if status.leader else "",
        "version": status.version,
    }
    print(json.dumps(testimony))


if __name__ == "__main__":
    _main(*sys.argv[1:])
