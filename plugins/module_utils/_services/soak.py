"""Watching a changed node for a time, while it takes its share of the requests."""

from __future__ import annotations

from .._contract import operations as ops
from .._contract.errors import QuorateError
from .._contract.names import COMPONENTS, CONTROL_PLANE
from .._etcd import local
from .._kubelet.manifest import Manifest
from .._kubelet.running import processes
from .._pods import health
from .._system import process, progress
from .._system.wait import Deadline, wait_out

# One answer may be lost to a change of etcd's leader.
_FAILURES_IN_A_ROW = 3


@ops.handles(ops.Soak)
def soak(marker: str, timeout: float) -> ops.Result:
    """No process ends, and none stays unhealthy."""
    first, deadline = _processes(), Deadline(timeout)
    problems: list[str] = []

    def is_over() -> bool:
        ended = [name for name, identities in _processes().items() if not identities >= first[name]]
        problem = _problem()
        problems[:] = [*problems, problem] if problem else []
        if ended or len(problems) >= _FAILURES_IN_A_ROW:
            raise QuorateError(
                f"After {timeout - deadline.remaining:.0f} of {timeout:g} s, "
                f"{f'{ended[0]} has exited' if ended else problem}. The change is still on this node, and "
                "has reached no other. Undo or repair it."
            )
        return not deadline.remaining and not problem

    wait_out("the end of the soak", lambda: "" if is_over() else "not yet", Deadline(timeout + 60), 1)
    return progress.update(drop=[marker])


def _processes() -> dict[str, set[str]]:
    return {name: {each.identity for each in processes(name)} for name in (*COMPONENTS, "kubelet")}


def _problem() -> str:
    found = {each.component: health.problem(each) for each in map(Manifest.read, CONTROL_PLANE) if each}
    found["etcd"] = health.member_problem() if local.find() else ""
    found["the kubelet"] = health.kubelet_problem() if process.find("kubelet") else ""
    return "; ".join(f"{name} is unhealthy: {problem}" for name, problem in found.items() if problem)
