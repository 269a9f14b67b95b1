"""A verified snapshot on this host (invariant 8)."""

from __future__ import annotations

import socket
import time
from pathlib import Path
from typing import Any

from .._etcd import local, snapshot
from .._files import write_record

_FORMAT = 1


def take(directory: str, cluster_id: str, reason: str, timeout: float) -> dict[str, Any]:
    target = Path(directory)
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    target.mkdir(mode=0o700, exist_ok=True)
    endpoints, tls = local.default_access()
    saved = snapshot.save(endpoints[0], tls, target / "snapshot.db", timeout)
    description = {
        "cluster_id": cluster_id,
        "host": socket.gethostname(),
        "reason": reason,
        "time": int(time.time()),
    }
    write_record(target / "backup.json", _FORMAT, {**description, "snapshot": saved})
    return {"changed": True, **saved}
