"""The jobs, the labs that they run on, and the proof that each side really did the job."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from tests import checks
from tests.lab import cluster, inventory, probe, witness
from tests.lab.network import address_of
from tests.lab.shell import run
from tests.lab.spec import Spec

from .baseline import etcd, kubeadm
from .baseline.remote import SETTLE, sh
from .trial import Marks, Trial, measure, playbook, script

OURS, BASELINE = "ours", "baseline"
PLANES = ["cp1", "cp2", "cp3"]
_KUBERNETES, _ETCD = ("1.32.3", "1.33.4"), ("3.5.16", "3.5.30")
_FLAG = ("event-ttl", "2h")
_GRACEFUL = {"shutdown-delay-duration": "10s", "shutdown-watch-termination-grace-period": "5s"}
_VARIABLES: dict[str, object] = {"quorate_lb_settle": SETTLE}
# Neither side tells the balancer of a restart. Only new servers must be added to it.
_NO_HOOKS = {"quorate_lb_hook_before": "", "quorate_lb_hook_after": ""}

# A job's key, a side, and what was measured.
Result = tuple[str, str, Trial]


def stacked(side: str, wanted: Collection[str]) -> Iterator[Result]:
    """One side takes a new lab through the jobs. `scale` always comes first: the others need its nodes."""
    spec = Spec(
        control_plane=PLANES[:1],
        spares=PLANES[1:],
        version=_KUBERNETES[0],
        later_versions=[_KUBERNETES[1]],
        etcd_version=_ETCD[0],
        later_etcd_versions=[_ETCD[1]],
        apt=True,
        apiserver_args=_GRACEFUL,
        variables=_VARIABLES,
    )
    with _lab(spec):
        for job in (scale, *(each for each in (noop, reconfigure, upgrade) if each.__name__ in wanted)):
            yield job.__name__, side, job(side)
            probe.sweep(PLANES[0])


def external(side: str) -> Result:
    """On a new lab: a kubelet waits longer before each restart of a pod, so a second turn would be slower."""
    hosts = [f"etcd{number}" for number in range(1, 5)]
    with _lab(Spec(PLANES, hosts[:3], spares=hosts[3:], apiserver_args=_GRACEFUL, variables=_VARIABLES)):
        return "replace", side, replace(side, hosts[0], hosts[1:])


def scale(side: str) -> Trial:
    inventory.edit({"kube_control_plane": PLANES})
    if side == OURS:
        trial = measure(lambda: playbook("scale.yml"))
    else:
        trial = measure(lambda: script(kubeadm.scale, PLANES[0], PLANES[1:], _KUBERNETES[0]))
    checks.assert_voters(*PLANES)
    checks.assert_control_plane(*PLANES)
    return trial


def noop(side: str) -> Trial:
    def ping() -> Marks:
        program = Path(sys.executable).with_name("ansible")
        run(program, "-i", inventory.PATH, "kube_control_plane", "--become", "-m", "ping")
        return []

    trial = measure(ping if side == BASELINE else lambda: playbook("scale.yml"))
    assert not trial.marks, trial.marks
    return trial


def reconfigure(side: str) -> Trial:
    if side == OURS:
        trial = measure(
            lambda: playbook("reconfigure.yml", quorate_apiserver_args=dict([_FLAG]), **_NO_HOOKS)
        )
    else:
        trial = measure(lambda: script(kubeadm.reconfigure, PLANES, *_FLAG))
    assert [checks.flags(name)[_FLAG[0]] for name in PLANES] == [_FLAG[1]] * 3
    return trial


def upgrade(side: str) -> Trial:
    if side == OURS:
        versions = {"quorate_kube_version": _KUBERNETES[1], "quorate_etcd_version": _ETCD[1]}
        trial = measure(lambda: playbook("upgrade-cluster.yml", **versions, **_NO_HOOKS))
    else:
        trial = measure(lambda: script(kubeadm.upgrade, PLANES, _KUBERNETES[1], *_ETCD))
    for name in PLANES:
        found = [checks.running_version(name, program) for program in ("kube-apiserver", "kubelet", "etcd")]
        assert found == [_KUBERNETES[1], _KUBERNETES[1], _ETCD[1]], (name, found)
    return trial


def replace(side: str, old: str, members: list[str]) -> Trial:
    inventory.edit({"etcd": members, "quorate_remove": [old]})
    if side == OURS:
        trial = measure(lambda: playbook("scale.yml", **_NO_HOOKS))
    else:
        version = witness.ask(old).version
        trial = measure(lambda: script(etcd.replace, old, members[-1], members[:-1], PLANES, version))
    checks.assert_voters(*members)
    wanted = {f"https://{address_of(name)}:2379" for name in members}
    assert all(set(checks.flags(name)["etcd-servers"].split(",")) == wanted for name in PLANES)
    return trial


@contextmanager
def _lab(spec: Spec) -> Iterator[None]:
    cluster.require_vacant()
    try:
        cluster.up(spec)
        # Neither side pays for the first SSH handshake.
        for name in (*spec.hosts, "lb"):
            sh(name, "true")
        yield
    finally:
        cluster.down()
