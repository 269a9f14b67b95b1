"""Whether etcd can spare this host's member for a while (invariants 2 and 12)."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from .._contract.errors import Refused, Unreachable
from .._contract.observation import Etcd, Member
from .._contract.safety import Stop
from .._kubelet.running import processes
from . import local, stored, survey

_TIMEOUT = 5


def own_member() -> tuple[Member | None, bool]:
    """This host's member if it is healthy, and whether it leads."""
    etcd = local.find()
    try:
        seen = survey.look(etcd.client_urls, etcd.tls, _TIMEOUT).observed if etcd else Etcd("", [])
    except Unreachable:
        return None, False
    own = next((m for m in seen.members if etcd and m.healthy and etcd.is_member(m)), None)
    return own, bool(own and own.id == seen.leader)


def require_margin(allow_outage: bool) -> None:
    etcd = local.find()
    if not etcd or not processes("etcd"):
        return
    seen = _look(etcd)
    own = next((member.id for member in seen.members if etcd.is_member(member)), "")
    if seen.facts(running=own).may_stop(own, allow_outage=allow_outage) in (Stop.SAFE, Stop.OUTAGE):
        return
    if not seen.members:
        raise Refused(
            f"etcd runs on this host, but neither it nor {etcd.data_dir} gives the member list, so a stop "
            "might end the quorum. Run health.yml. If the process hangs, end it by hand and run again."
        )
    others = [each for each in seen.voters if each.id != own]
    troubles = "".join(f" {m.name or m.id}: {m.error}." for m in others if not m.healthy)
    raise Refused(
        f"Only {sum(each.healthy for each in others)} other of {len(seen.voters)} voters are healthy, "
        f"and this one may be voting, so restarting it would end the quorum.{troubles} Repair the others "
        "first."
    )


def _look(etcd: local.LocalEtcd) -> Etcd:
    """A member that is silent on its client port may well vote, so then its peers are asked."""
    listed = stored.members(etcd.data_dir)
    for endpoints in filter(None, (etcd.client_urls, [url for m in listed for url in m.client_urls])):
        with contextlib.suppress(Unreachable):
            return survey.look(endpoints, etcd.tls, _TIMEOUT).observed
    return Etcd("", [replace(member, error="it could not be asked") for member in listed])
