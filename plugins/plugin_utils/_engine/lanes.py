"""Sharing a turn's work among the play's hosts.

Ansible runs things side by side only for different hosts of a play. So each of them is a lane, which
works for itself where it can, and otherwise by delegation: that is how a run reaches past --limit.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def choose(in_play: Sequence[str], core: Sequence[str], workers: Sequence[str], forks: int) -> list[str]:
    present = set(in_play)
    lanes = [name for name in core if name in present]
    lanes += [name for name in workers if name in present and name not in core][: max(0, forks - len(lanes))]
    return lanes or list(in_play[:1])


def share(work: Sequence[T], host_of: Callable[[T], str], lanes: Sequence[str]) -> dict[str, list[T]]:
    shares: dict[str, list[T]] = {lane: [] for lane in lanes}
    for item in sorted(work, key=lambda each: host_of(each) not in shares):
        lane = host_of(item) if host_of(item) in shares else min(lanes, key=lambda each: len(shares[each]))
        shares[lane].append(item)
    return shares
