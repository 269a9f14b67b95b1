"""Notes that a node keeps about unfinished work whose traces nothing else shows."""

from __future__ import annotations

import time
from typing import Any, Sequence

from .._files import STATE_DIR, read_record, write_record

PATH = STATE_DIR / "marks.json"
_FORMAT = 1

JOINING = "joining"
LEAVING = "leaving"
# Followed by the name of a kubeconfig whose reader has not restarted yet.
REPOINTING = "repointing"
# The node's proxy may not have read its new list yet.
RELOADING_PROXY = "reloading proxy"
# kubeadm has begun to upgrade the control plane, and the gate has not passed.
UPGRADING = "upgrading"
# Followed by the version for which kubeadm's preflight has passed.
PREFLIGHT = "preflight"
# The cluster had closed cluster-info to anonymous requests before kubeadm began, which opens it.
NO_ANONYMOUS = "no anonymous access"
# The kubelet has not restarted since its certificate was renewed.
RENEWING_KUBELET = "renewing kubelet"
# A restore has stopped something here. Its founder has begun to make, and has started, the new cluster.
RESTORING, FOUNDER, FOUNDED = "restoring", "restore founder", "restore founded"
# The founder has the new data directory ready.
BUILT = "restore built"
# Followed by what identifies the source of that restore, and then by its name for people.
SOURCE = "restore source"
# The user's hook has taken it out of the load balancer.
WITHDRAWN = "withdrawn"
# Begins the marks that hold only until this host's member starts or is cleaned away.
MEMBER_PREFIX = "member"
# Begins the marks that count a first node's attempts, and so outlast its cleaning.
FIRST_PREFIX = "first"


def ages() -> dict[str, float]:
    return {name: time.time() - since for name, since in _read().items()}


def put(*names: str) -> None:
    update(put=names)


def drop(*names: str) -> None:
    update(drop=names)


def update(put: Sequence[str] = (), drop: Sequence[str] = ()) -> dict[str, Any]:
    before = _read()
    after = {name: since for name, since in before.items() if name not in drop}
    after.update(dict.fromkeys(put, time.time()))
    if after != before:
        write_record(PATH, _FORMAT, {"marks": after})
    return {"changed": after != before}


def _read() -> dict[str, float]:
    return dict((read_record(PATH, _FORMAT) or {}).get("marks", {}))
