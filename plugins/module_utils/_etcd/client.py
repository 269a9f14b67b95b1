"""One etcd endpoint, through its JSON gateway. The gateway's decimal IDs are hex outside this file."""

from __future__ import annotations

import base64
import json
import re
from dataclasses import dataclass
from typing import Any, Iterator, Sequence

from .._contract.errors import QuorateError, Refused
from .._contract.names import AUTHENTICATION, NO_GATEWAY
from .._system.https import Https, Reply, Tls
from .metrics import Metrics

# gRPC's status codes.
INVALID_ARGUMENT, NOT_FOUND, FAILED_PRECONDITION = 3, 5, 9


_AUTH_SIGNS = ("CommonName of client", "user name is empty", "permission denied", "invalid auth token")
_MAY_ANSWER_NOTHING = ("alarm", "defragment", "transfer-leadership")
_MAX_LINE_BYTES = 16 << 20


class EtcdError(QuorateError):
    """etcd answered with an error."""

    def __init__(self, url: str, reason: str, code: int | None) -> None:
        super().__init__(f"{url} answered: {reason}")
        self.reason = reason
        self.code = code


@dataclass(frozen=True)
class Member:
    """An entry of the member list. It has a name and client URLs only once the member has started."""

    id: str
    name: str
    peer_urls: list[str]
    client_urls: list[str]
    is_learner: bool

    def __str__(self) -> str:
        return f"{self.name or ', '.join(self.peer_urls)} ({self.id})"


@dataclass(frozen=True, order=True)
class Alarm:
    member: str
    type: str


@dataclass(frozen=True)
class Status:
    """What a member says of itself. It answers this without quorum too."""

    member_id: str
    cluster_id: str
    version: str
    is_learner: bool
    leader: str | None
    raft_term: int
    raft_index: int
    applied_index: int
    revision: int
    db_size: int
    db_size_in_use: int
    alarms: list[Alarm]


class Client:
    def __init__(self, url: str, tls: Tls) -> None:
        self._https = Https(url, tls)
        self.url = self._https.url

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._https.close()

    def status(self, timeout: float) -> Status:
        reply = self._call("maintenance/status", {}, timeout)
        header = reply["header"]
        alarms = re.findall(r"(?:memberID:\s*(\d+)\s+)?alarm:\s*(\w+)", "\n".join(reply.get("errors", ())))
        return Status(
            member_id=_hex(header.get("member_id")),
            cluster_id=_hex(header.get("cluster_id")),
            version=reply.get("version", ""),
            is_learner=reply.get("isLearner", False),
            leader=_hex(reply["leader"]) if int(reply.get("leader", 0)) else None,
            raft_term=int(reply.get("raftTerm", 0)),
            raft_index=int(reply.get("raftIndex", 0)),
            applied_index=int(reply.get("raftAppliedIndex", 0)),
            revision=int(header.get("revision", 0)),
            db_size=int(reply.get("dbSize", 0)),
            db_size_in_use=int(reply.get("dbSizeInUse", 0)),
            alarms=[Alarm(_hex(member), kind) for member, kind in alarms],
        )

    def metrics(self, timeout: float) -> Metrics:
        reply = self._request("GET", "/metrics", None, timeout)
        if reply.status != 200:
            raise EtcdError(self.url, f"HTTP {reply.status} for /metrics", None)
        return Metrics(reply.text)

    def read_revision(self, timeout: float) -> int:
        """The current revision, by a linearizable read: it needs quorum, and this member to be up to date."""
        body = {"key": base64.b64encode(b"health").decode(), "count_only": True}
        return int(self._call("kv/range", body, timeout)["header"]["revision"])

    def keys(self, prefix: str, timeout: float) -> list[str]:
        """The keys that begin with the prefix, by a linearizable read."""
        ends = prefix.encode(), prefix.encode() + b"\xff"
        key, end = (base64.b64encode(each).decode() for each in ends)
        reply = self._call("kv/range", {"key": key, "range_end": end, "keys_only": True}, timeout)
        return [base64.b64decode(each["key"]).decode(errors="replace") for each in reply.get("kvs", ())]

    def members(self, timeout: float) -> list[Member]:
        """This member's own view. A learner gives none."""
        return [_member(entry) for entry in self._call("cluster/member/list", {}, timeout).get("members", ())]

    def add_learner(self, peer_urls: Sequence[str], timeout: float) -> Member:
        body = {"peerURLs": list(peer_urls), "isLearner": True}
        return _member(self._call("cluster/member/add", body, timeout)["member"])

    def promote(self, member_id: str, timeout: float) -> None:
        self._call("cluster/member/promote", {"ID": _decimal(member_id)}, timeout)

    def remove(self, member_id: str, timeout: float) -> None:
        self._call("cluster/member/remove", {"ID": _decimal(member_id)}, timeout)

    def transfer_leadership(self, member_id: str, timeout: float) -> None:
        self._call("maintenance/transfer-leadership", {"targetID": _decimal(member_id)}, timeout)

    def alarms(self, timeout: float) -> list[Alarm]:
        """The cluster's alarms. The question goes through the raft log, so it adds an entry to it."""
        reply = self._call("maintenance/alarm", {"action": "GET"}, timeout)
        return [Alarm(_hex(alarm.get("memberID")), alarm["alarm"]) for alarm in reply.get("alarms", ())]

    def disarm(self, alarm: Alarm, timeout: float) -> None:
        body = {"action": "DEACTIVATE", "memberID": _decimal(alarm.member), "alarm": alarm.type}
        self._call("maintenance/alarm", body, timeout)

    def compact(self, revision: int, timeout: float) -> None:
        self._call("kv/compaction", {"revision": str(revision), "physical": True}, timeout)

    def defragment(self, timeout: float) -> None:
        self._call("maintenance/defragment", {}, timeout)

    def snapshot(self, stall_timeout: float) -> Iterator[bytes]:
        """The member's database in pieces, followed by its SHA-256."""
        self._require_tls()
        status, chunks = self._https.stream("POST", "/v3/maintenance/snapshot", {}, timeout=stall_timeout)
        pending = b""
        for chunk in chunks:
            *lines, pending = (pending + chunk).split(b"\n")
            for line in filter(None, lines):
                yield self._blob(Reply(status, line))
            if len(pending) > _MAX_LINE_BYTES:
                raise QuorateError(f"{self.url} sent something other than a snapshot.")
        if pending.strip():
            yield self._blob(Reply(status, pending))

    def _blob(self, message: Reply) -> bytes:
        result = self._answer(message, "result")["result"]
        try:
            return base64.b64decode(result.get("blob", ""))
        except (AttributeError, TypeError, ValueError):
            raise QuorateError(f"{self.url} sent something other than a snapshot.") from None

    def _call(self, path: str, body: dict[str, Any], timeout: float) -> dict[str, Any]:
        expected = None if path.endswith(_MAY_ANSWER_NOTHING) else "header"
        return self._answer(self._request("POST", f"/v3/{path}", body, timeout), expected)

    def _request(self, method: str, path: str, body: Any, timeout: float) -> Reply:
        self._require_tls()
        return self._https.request(method, path, body, timeout=timeout)

    def _require_tls(self) -> None:
        if not self.url.startswith("https://"):
            raise Refused(f"{self.url} is no https:// URL. Only etcd with mutual TLS is supported.")

    def _answer(self, reply: Reply, expected: str | None) -> dict[str, Any]:
        try:
            answer = json.loads(reply.body)
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            answer = {"error": f"HTTP {reply.status}: {reply.text.strip()[:200]}"}
            if reply.status == 404:
                raise Refused(
                    f"{self.url} {NO_GATEWAY} (HTTP 404). Check that this is etcd's client port, "
                    "and start etcd with --enable-grpc-gateway=true."
                )
        if reply.status == 200 and "error" not in answer and (not expected or expected in answer):
            return answer

        # A stream wraps its error in an object.
        error = answer["error"] if isinstance(answer.get("error"), dict) else answer
        reason = str(error.get("message") or error.get("error") or f"HTTP {reply.status}, but not as etcd")
        if any(sign in reason for sign in _AUTH_SIGNS):
            raise Refused(
                f"{self.url} {AUTHENTICATION}, and its JSON gateway then accepts no "
                "client certificate as a user. This is not supported; `etcdctl auth disable` turns it off."
            )
        raise EtcdError(self.url, reason, error.get("code", error.get("grpc_code")))


def _member(entry: dict[str, Any]) -> Member:
    return Member(
        id=_hex(entry["ID"]),
        name=entry.get("name", ""),
        peer_urls=entry.get("peerURLs", []),
        client_urls=entry.get("clientURLs", []),
        is_learner=entry.get("isLearner", False),
    )


def _hex(decimal: str | None) -> str:
    return f"{int(decimal or 0):x}"


def _decimal(member_id: str) -> str:
    return str(int(member_id, 16))
