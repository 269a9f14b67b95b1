"""Winning back space in etcd from this host."""

from __future__ import annotations

from typing import Any

from .._errors import Refused
from .._etcd import local, maintenance
from .._files import free_bytes
from .._pods.gate import Gate
from .._wait import Deadline
from . import margin, restart


def compact(timeout: float) -> dict[str, Any]:
    return maintenance.compact(*local.default_access(), Deadline(timeout))


def disarm(timeout: float) -> dict[str, Any]:
    return maintenance.disarm(*local.default_access(), Deadline(timeout))


def defragment(park: bool, allow_outage: bool, timeout: float, settle: float) -> dict[str, Any]:
    etcd, own = local.find(), margin.own_member()
    if not etcd or not own:
        raise Refused("This host has no healthy member to defragment. Run health.yml.")
    if free_bytes(etcd.data_dir) < own["db_size_in_use"] * 1.2:
        raise Refused(f"{etcd.data_dir} has no room for a second copy of the database. Make room.")
    with restart.member_out_of_service(Gate(timeout, settle), allow_outage, park=park):
        return maintenance.defragment(etcd.client_urls[0], etcd.tls, Deadline(4 * timeout))
