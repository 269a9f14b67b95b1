"""What all hosts have reported, as one observation."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...module_utils._contract.observation import Api, Etcd, Host, Member


@dataclass
class Observation:
    hosts: dict[str, Host]
    etcd: Etcd | None
    api: Api | None

    @classmethod
    def of(cls, hosts: Mapping[str, Host]) -> Observation:
        apis = [host.api for host in hosts.values() if host.api]
        surveys = [host.survey for host in hosts.values() if host.survey]
        api = min(apis, key=lambda each: bool(each.endpoint_problem), default=None)
        return cls(dict(hosts), _merge(surveys) if surveys else None, api)


def _merge(surveys: list[Etcd]) -> Etcd:
    """The best-informed member list. A member is healthy if it proved so to any host."""

    def rank(survey: Etcd) -> tuple[int, int]:
        return sum(m.healthy for m in survey.voters), max(m.raft_index or 0 for m in survey.members)

    best = max(surveys, key=rank)
    ours = [best, *(survey for survey in surveys if survey.cluster_id == best.cluster_id)]

    def best_look(member: Member) -> Member:
        looks = filter(None, (survey.member(member.id) for survey in ours))
        look = max(looks, key=lambda each: (each.healthy, bool(each.version)))
        return replace(look, is_learner=member.is_learner)

    return replace(best, members=[best_look(member) for member in best.members])
