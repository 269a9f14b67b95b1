"""Stopping a lost host that came back with the cluster from before a restore."""

from __future__ import annotations

from .._contract import markers, operations as ops
from .._contract.errors import Refused
from .._contract.names import APISERVER, COMPONENTS
from .._etcd import datadir, local
from .._pods import roll
from .._pods.gate import Gate
from .._system import progress
from .._system.command import run
from . import service


@ops.handles(ops.StopSecondCluster)
def stop(ours: str, timeout: float) -> ops.Result:
    """So that not even a boot starts it again. `ours` is the ID of the etcd cluster that stays."""
    data = datadir.identity(service.data_dir())
    if data and data["cluster_id"] == ours:
        raise Refused(f"This host's member is of etcd cluster {ours}, which stays. Run again.")
    progress.put(markers.LEAVING)
    gate = Gate(timeout)
    # The API server goes first, because each write that it takes is lost.
    for component in dict.fromkeys([APISERVER, *reversed(COMPONENTS)]):
        if roll.configured(component):
            roll.park(component, gate)
    if local.ENV_FILE.exists():
        run("systemctl", "disable", "--now", "etcd", timeout=timeout)
        local.ENV_FILE.rename(service.PARKED_ENV)
    return {"changed": True}
