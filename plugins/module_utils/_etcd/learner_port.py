"""Keeping API servers away from a learner at an address that they already list.

A learner fails their requests, while a closed port only sends them to the other members.
"""

from __future__ import annotations

import contextlib
import os

from .._contract import operations as ops
from .._contract.addresses import host_of, port_of
from .._contract.errors import QuorateError
from .._system import firewall
from .._system.keeper import detach
from .._system.wait import comes_true
from . import local
from .client import Client

_LONGEST_SECONDS = 3600


@ops.handles(ops.BlockLearnerPort)
def until_promoted(client_url: str) -> ops.Result:
    """Close the client port in a process of its own, which outlives the run."""
    answer, report = os.pipe()

    def block() -> None:
        with firewall.refusing(host_of(client_url), port_of(client_url, 2379), _LONGEST_SECONDS) as closed:
            os.write(report, b"1" if closed else b"0")
            _await_end_of_learning(client_url)

    detach(block, keep=report)
    os.close(report)
    with os.fdopen(answer, "rb") as pipe:
        if pipe.read(1) == b"1":
            return {"changed": True}
    caution = (
        f"{os.uname().nodename} has no working iptables, so its learner's port stayed open. API servers that "
        "already list it may have failed some requests. Install iptables there."
    )
    return {"changed": False, "cautions": [caution]}


def _await_end_of_learning(client_url: str) -> None:

    def votes_or_is_gone() -> bool:
        if etcd := local.find():
            with contextlib.suppress(QuorateError), Client(client_url, etcd.tls) as client:
                return not client.status(2).is_learner
        return not etcd

    if comes_true(local.find, 120):
        comes_true(votes_or_is_gone, _LONGEST_SECONDS)
