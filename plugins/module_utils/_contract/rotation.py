"""A rotation, as the hosts' progress markers tell it. Each phase passes over all hosts before the next."""

from __future__ import annotations

from typing import Iterable, NamedTuple

from .names import STATE_PATH

ENCRYPTION_KEY, SERVICE_ACCOUNT_KEY = "encryption_key", "service_account_key"
ETCD_CA, FRONT_PROXY_CA, CLUSTER_CA = AUTHORITIES = ("etcd_ca", "front_proxy_ca", "cluster_ca")
KINDS = (ENCRYPTION_KEY, SERVICE_ACCOUNT_KEY, *AUTHORITIES)
# The host has the new key; trusts it beside the old; uses it; trusts it alone; and knows that all do.
STAGE, ACCEPT, USE, DROP, END = PHASES = ("stage", "accept", "use", "drop", "end")
# What is staged. Only the second directory holds a secret.
PUBLIC, PRIVATE = "public", "private"
# The certificates by which a restore knows the backups from before a rotation for this cluster's.
RETIRED_ETCD_CAS = f"{STATE_PATH}/retired-etcd-cas.pem"
_PREFIX = "rotating"


class Progress(NamedTuple):
    kind: str
    # Of the new key.
    id: str
    phase: str

    @property
    def marker(self) -> str:
        return " ".join((_PREFIX, *self))

    def has_passed(self, phase: str) -> bool:
        return PHASES.index(self.phase) >= PHASES.index(phase)


def under_way(markers: Iterable[str]) -> dict[str, Progress]:
    """By kind."""
    found = (Progress(*each.split()[1:]) for each in markers if each.startswith(f"{_PREFIX} "))
    return {each.kind: each for each in found}


def staged(kind: str, part: str = "") -> str:
    return f"{STATE_PATH}/rotation/{kind}/{part}".rstrip("/")
