"""What the cluster is really like, found without the collection."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from tests import checks
from tests.lab import cluster, witness
from tests.lab.node import Node
from tests.lab.shell import LabError, wait_until

_PORTS = {"kube-apiserver": "6443/readyz", "kube-controller-manager": "10257/healthz"}
_PORTS["kube-scheduler"] = "10259/healthz"
_QUICK = ("--dial-timeout=1s", "--command-timeout=2s")


def hosts() -> list[Node]:
    return [node for node in Node.existing() if node.name != "lb"]


def members() -> list[Node]:
    """The hosts that are set up to run etcd."""
    files = ("/etc/etcd.env", "/etc/kubernetes/manifests/etcd.yaml")
    return [node for node in hosts() if any(node.path(file).exists() for file in files)]


def leader() -> tuple[Node, int]:
    """And its term."""
    for node in members():
        with contextlib.suppress(LabError):
            status = _ask(node, "endpoint", "status")[0]["Status"]
            if status.get("leader") == status["header"]["member_id"]:
                return node, status["raftTerm"]
    raise LabError("No member leads.")


def has_quorum() -> bool:
    for node in members():
        with contextlib.suppress(LabError):
            return "OK" in witness.etcdctl(node.name, *_QUICK, "put", "quorum", "")
    return False


def await_recovery() -> None:
    """After a fault has healed, until what is set up to run is healthy. A half-done step may prevent that."""

    def recovered() -> bool:
        voters = _voters()
        for node in members():
            if node.address in voters:
                _ask(node, "endpoint", "health")
        for node in hosts():
            for component, place in _PORTS.items():
                if node.path(f"/etc/kubernetes/manifests/{component}.yaml").exists():
                    node.run("curl", "-fksS", "-m", "2", f"https://127.0.0.1:{place}")
        # The balancer takes its servers in turn, and one may still be in its list that is gone.
        return all(cluster.kubectl("get", "--raw=/readyz") for _ in range(3))

    try:
        wait_until("the cluster to recover", recovered, 90)
    except LabError as error:
        print(f"faults: going on all the same. {error}", flush=True)


def assert_sound(voters: list[str], planes: list[str]) -> None:
    """Exactly these voters and no learner, equal hashes, and no lock, token, cordon or parked manifest."""

    def is_sound() -> bool:
        checks.assert_voters(*voters)
        checks.assert_control_plane(*planes)
        checks.assert_nothing_left_behind(*(node.name for node in hosts()))
        revision = witness.status(voters[0])["header"]["revision"]
        replies = [_ask(Node(name), "endpoint", "hashkv", f"--rev={revision}") for name in voters]
        hashes = {reply[0]["HashKV"]["hash"] for reply in replies}
        if len(hashes) > 1:
            raise LabError(f"the hashes at revision {revision} differ: {replies}")
        return True

    # Asked again only if kubectl meets a dead connection, or a compaction has reached only some members.
    wait_until("the cluster to answer, with equal hashes", is_sound, 30)


def _voters() -> set[str]:
    listed = _ask(leader()[0], "member", "list")["members"]
    return {each["peerURLs"][0].split("/")[2].split(":")[0] for each in listed if not each.get("isLearner")}


def _ask(node: Node, *argv: str) -> Any:
    return json.loads(witness.etcdctl(node.name, *_QUICK, "-w", "json", *argv))
