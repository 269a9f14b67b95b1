"""Work that leaves no trace, such as a restart. Progress markers say which hosts have had their turn."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...module_utils._contract import operations as ops
from ...module_utils._contract.markers import DONE, OVER
from .._cluster.cluster import Cluster
from .._plan.flows import Call
from .._words import listing


@dataclass(frozen=True)
class Round:
    cluster: Cluster
    playbook: str
    # What was asked for. The markers of another job count for nothing.
    job: object
    hosts: Sequence[str]

    def is_done(self, name: str, part: str = "") -> bool:
        return self._is_ending or self._is_fresh(name, self._done(part))

    def note(self, name: str, part: str = "", drop: Sequence[str] = ()) -> Call:
        """The draft shows it too."""
        self.cluster.host(name).markers[self._done(part)] = 0
        return Call(name, ops.SetMarkers(put=[self._done(part)], drop=drop))

    def has_markers(self) -> bool:
        return any(map(self._own, self.hosts))

    def end(self) -> list[Call]:
        """Until the last marker has gone, one host says that there is nothing more to do."""
        marked = {name: markers for name in self.hosts if (markers := self._own(name))}
        for name, markers in marked.items():
            host = self.cluster.host(name)
            host.markers = {marker: age for marker, age in host.markers.items() if marker not in markers}
        if not marked:
            return []
        last = max(marked, key=lambda name: self._over in marked[name])
        drops = [Call(name, ops.SetMarkers(drop=markers)) for name, markers in marked.items() if name != last]
        first = [Call(last, ops.SetMarkers(put=[self._over]))] if drops else []
        return [*first, *drops, Call(last, ops.SetMarkers(drop=[*marked[last], self._over]))]

    def warnings(self, parts: Sequence[str] = ("",)) -> list[str]:
        done = [name for name in self.hosts if any(self._is_fresh(name, self._done(part)) for part in parts)]
        if not done or any(kind == self.playbook for kind, _subject in self.cluster.done):
            return []
        return [
            f"An unfinished run has done {listing(done)}, so this one goes on from there. To start over, set "
            "quorate_resume_within=0."
        ]

    @cached_property
    def _is_ending(self) -> bool:
        return any(self._is_fresh(name, self._over) for name in self.hosts)

    @cached_property
    def _over(self) -> str:
        return f"{OVER} {self.playbook} {_digest((self.job, self.hosts))}"

    def _done(self, part: str) -> str:
        return f"{DONE} {self.playbook} {_digest((self.job, part))}"

    def _is_fresh(self, name: str, marker: str) -> bool:
        return self.cluster.host(name).markers.get(marker, math.inf) < self.cluster.settings.resume_within

    def _own(self, name: str) -> list[str]:
        ours = (f"{DONE} {self.playbook} ", f"{OVER} {self.playbook} ")
        return [marker for marker in self.cluster.host(name).markers if marker.startswith(ours)]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]
