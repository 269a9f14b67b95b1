"""What an etcd member's /metrics page says about its quota and its raft links. Pure."""

from __future__ import annotations

import re

# A sample that is no finite number says nothing. A timestamp may follow it.
_SAMPLE = re.compile(
    r"^(etcd_(?:network|server|disk_wal_write)_\w+)(?:\{(.*)\})? "
    r"([-+]?[0-9]{1,30}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?)(?: -?[0-9]+)?\r?$",
    re.MULTILINE,
)


class Metrics:
    def __init__(self, text: str) -> None:
        self._samples = _SAMPLE.findall(text)
        # Peers that are listed as connected, but were found to send nothing.
        self.silent: set[str] = set()

    @property
    def quota(self) -> int | None:
        quota = self._value("etcd_server_quota_backend_bytes")
        return None if quota is None else int(quota)

    @property
    def logged(self) -> float:
        """The bytes that the member has written to its log."""
        return self._value("etcd_disk_wal_write_bytes_total") or 0

    @property
    def active_peers(self) -> set[str]:
        listed = {peer for peer, value in self._by_peer("active_peers", "Remote").items() if value > 0}
        return listed - self.silent

    def has_reached(self, peer: str) -> bool:
        """Whether this member's own probe of the peer's advertised URL was ever answered.

        Raft also gets by on connections that only one side opens, so traffic does not show this.
        etcd publishes the first answer up to 9 s after the peer starts.
        """
        return self._by_peer("peer_round_trip_time_seconds_sum", "To").get(peer, 0) > 0

    def bytes_from(self, peer: str) -> float:
        return self._by_peer("peer_received_bytes_total", "From").get(peer, 0)

    def bytes_to(self, peer: str) -> float:
        return self._by_peer("peer_sent_bytes_total", "To").get(peer, 0)

    def is_sending_database_to(self, peer: str) -> bool:
        return self._by_peer("snapshot_send_inflights_total", "To").get(peer, 0) > 0

    def _value(self, name: str) -> float | None:
        return next((float(value) for found, _labels, value in self._samples if found == name), None)

    def _by_peer(self, name: str, label: str) -> dict[str, float]:
        values: dict[str, float] = {}
        for found, labels, value in self._samples:
            peer = found == f"etcd_network_{name}" and re.search(rf'\b{label}="(\w+)"', labels)
            if peer:
                values[peer[1]] = values.get(peer[1], 0) + float(value)
        return values
