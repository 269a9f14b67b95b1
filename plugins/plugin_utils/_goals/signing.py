"""Certificates from a CA whose key is on no node."""

from collections.abc import Mapping, Sequence

from ...module_utils._contract import operations as ops
from .._cluster.cluster import Cluster
from .._plan import flows
from .._plan.flows import Call

WAY_OUT = "Name a task file that has your CA sign in quorate_sign_tasks, or put the key there for this run."


def calls(cluster: Cluster, name: str, names: Mapping[str, Sequence[str]]) -> list[Call]:
    """For these certificates, with these names added, and for those that a joining node lacks."""
    place = ops.PlaceCertificates({}, cluster.settings.timeout, is_external=True)
    return [Call(name, flows.Sign(cluster.settings.sign_tasks, ops.RequestCertificates(names), place))]
