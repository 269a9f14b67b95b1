"""The goal of verify_backup.yml: this run has started etcd on each fetched backup that was named."""

from .._cluster.cluster import Cluster
from .._plan import flows
from .._plan.flows import Call
from .._plan.steps import Plan, Step


def plan(cluster: Cluster) -> Plan:
    given = cluster.settings
    if not given.verify_from:
        return Plan(refusals=["No backup was found. Set quorate_verify_from, or quorate_backup_fetch_dir."])
    if not given.backup_password:
        return Plan(refusals=[f"{given.verify_from[0]} is encrypted. Set quorate_backup_password."])
    rest = given.backup_password, given.verify_dir, given.install_directory, 4 * given.timeout
    steps = [
        Step(
            "verify_backup",
            file,
            f"Open {file}, and start etcd on it",
            "on the controller, in memory",
            [[Call("localhost", flows.VerifyBackup(file, *rest))]],
            is_quiet=True,
        )
        for file in given.verify_from
    ]
    return Plan([step for step in steps if step.key not in cluster.done])
