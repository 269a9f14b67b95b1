"""Winning back space in etcd from this host."""

from __future__ import annotations

from .._contract import operations as ops
from .._contract.errors import Refused
from .._etcd import local, maintenance, margin
from .._pods.gate import Gate
from .._system.files import free_bytes
from .._system.wait import Deadline
from . import restart


@ops.handles(ops.Compact)
def compact(timeout: float) -> ops.Result:
    return maintenance.compact(*local.default_access(), Deadline(timeout))


@ops.handles(ops.Disarm)
def disarm(timeout: float) -> ops.Result:
    return maintenance.disarm(*local.default_access(), Deadline(timeout))


@ops.handles(ops.Defragment)
def defragment(park: bool, allow_outage: bool, timeout: float, settle: float) -> ops.Result:
    etcd, (own, _leads) = local.find(), margin.own_member()
    if not etcd or not own:
        raise Refused("This host has no healthy member to defragment. Run health.yml.")
    if free_bytes(etcd.data_dir) < (own.db_size_in_use or 0) * 1.2:
        raise Refused(f"{etcd.data_dir} has no room for a second copy of the database. Make room.")
    with restart.member_out_of_service(Gate(timeout, settle), allow_outage, park=park):
        return maintenance.defragment(etcd.client_urls[0], etcd.tls, Deadline(4 * timeout))
