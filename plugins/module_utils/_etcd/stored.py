"""The member list in this host's database, for when its member cannot be asked."""

from __future__ import annotations

import json
from pathlib import Path

from .._contract.observation import Member
from .._system.files import open_regular
from .storage import pages


def members(data_dir: Path) -> list[Member]:
    """Empty if it cannot be read. --initial-cluster is no substitute: kubeadm never brings it up to date."""
    try:
        with open_regular(data_dir / "member/snap/db") as file:
            records = [json.loads(value) for _key, value in pages.Reader(file).pairs(b"members")]
        return [
            Member(
                id=f"{record['id']:x}",
                name=record.get("name", ""),
                peer_urls=record["peerURLs"],
                client_urls=record.get("clientURLs", []),
                is_learner=record.get("isLearner", False),
            )
            for record in records
        ]
    except (OSError, ValueError, KeyError, TypeError):
        return []
