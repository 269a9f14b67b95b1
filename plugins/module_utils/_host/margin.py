"""Whether etcd can spare this host's member for a while (invariants 2 and 12)."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .._contract.safety import EtcdFacts, MemberFacts, Stop
from .._errors import Refused, Unreachable
from .._etcd import local, stored, survey
from .._pods import process

_TIMEOUT = 5


def own_member() -> dict[str, Any] | None:
    """This host's member, as the survey describes it, if it is healthy."""
    etcd = local.find()
    try:
        members = survey.survey(etcd.client_urls, etcd.tls, _TIMEOUT)["members"] if etcd else []
    except Unreachable:
        return None
    return next((m for m in members if etcd and m["healthy"] and _is_own(etcd, m)), None)


def require_margin(allow_outage: bool) -> None:
    etcd = local.find()
    if not etcd or not process.find("etcd"):
        return
    members, facts = _look(etcd)
    own = next((member["id"] for member in members if _is_own(etcd, member)), "")
    if facts.may_stop(own, allow_outage=allow_outage) in (Stop.SAFE, Stop.OUTAGE):
        return
    if not members:
        raise Refused(
            f"etcd runs on this host, but neither it nor {etcd.data_dir} gives the member list, so a stop "
            "might end the quorum. Run health.yml. If the process hangs, end it by hand and run again."
        )
    others = [each for each in members if each["id"] != own and not each["is_learner"]]
    troubles = "".join(f" {m['name'] or m['id']}: {m['error']}." for m in others if not m["healthy"])
    raise Refused(
        f"Only {sum(each['healthy'] for each in others)} other of {len(facts.voters)} voters are healthy, "
        f"and this one may be voting, so restarting it would end the quorum.{troubles} Mend the others first."
    )


def _look(etcd: local.LocalEtcd) -> tuple[list[dict[str, Any]], EtcdFacts]:
    """A member that is silent on its client port may well vote, so then its peers are asked."""
    listed, problem = stored.members(etcd.data_dir), ""
    for endpoints in filter(None, (etcd.client_urls, [url for m in listed for url in m.client_urls])):
        try:
            seen = survey.survey(endpoints, etcd.tls, _TIMEOUT)
        except Unreachable:
            problem = "it could not be asked"
            continue
        own = [member["id"] for member in seen["members"] if _is_own(etcd, member)]
        return seen["members"], EtcdFacts.of_survey(seen, running=own)
    members = [{**asdict(member), "healthy": False, "error": problem} for member in listed]
    return members, EtcdFacts([MemberFacts(member.id, member.is_learner) for member in listed])


def _is_own(etcd: local.LocalEtcd, member: dict[str, Any]) -> bool:
    return bool(set(member["peer_urls"]) & set(etcd.peer_urls))
