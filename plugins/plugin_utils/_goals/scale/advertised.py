"""Rules for API servers that advertise the address of a host that leaves."""

from dataclasses import replace

from ....module_utils._contract import configuration, flags as _flags, operations as ops
from ....module_utils._contract.names import APISERVER
from ..._cluster.cluster import Cluster
from ..._plan.flows import Call
from ..._plan.steps import Refusal, Step, through_api
from .. import endpoint, service
from . import changes

_FLAG = "advertise-address"


def repaired(cluster: Cluster) -> Cluster:
    """The cluster once each has its own address. Until then, hosts cannot be told apart by theirs."""
    names = _borrowers(cluster)
    draft = cluster.draft() if names else cluster
    for name in names:
        _show_own_address(draft, name)
    return draft


def readdress(cluster: Cluster) -> Step | None:
    for name in _borrowers(cluster):
        old, was_serving = endpoint.advertised(cluster, name), cluster.host(name).serves
        address = _show_own_address(cluster, name)
        _require_certificate(cluster, name, address)
        call = Call(name, ops.Readdress(address, *service.gate(cluster)))
        title = f"Restart the API server on {name} with its own address, {address}"
        notice = service.outage_notice(cluster, name) if was_serving else ""
        step = Step("readdress", name, title, "it advertises a host that leaves", [[call]], notice=notice)
        return service.around(
            cluster, name, replace(step, diff=[f"- --{_FLAG}={old}", f"+ --{_FLAG}={address}"])
        )
    return None


def unrecord(cluster: Cluster) -> Step | None:
    recorded = _flags.last(configuration.extra_args(cluster.api.configuration, APISERVER), _FLAG)
    if not recorded or recorded not in changes.departed_names(cluster):
        return None
    configuration.set_extra_args(cluster.api.configuration, APISERVER, {_FLAG: []})
    calls = through_api(cluster, ops.EditKubeadmConfig({APISERVER: {"flags": {_FLAG: []}}}))
    title = f"Take --{_FLAG} out of kubeadm-config"
    return Step("record", _FLAG, title, "or kubeadm would bring the departing node's address back", calls)


def _borrowers(cluster: Cluster) -> list[str]:
    leaving = cluster.inventory.remove
    names = [name for name in cluster.control_plane if leaving and endpoint.lender(cluster, name) in leaving]
    draft = cluster.draft() if names else cluster
    for name in names:
        _show_own_address(draft, name)
    return [name for name in names if changes.is_departing_address(draft, endpoint.advertised(cluster, name))]


def _show_own_address(cluster: Cluster, name: str) -> str:
    host, node = cluster.host(name), cluster.node_of(name)
    known = (*(node.addresses if node else ()), cluster.listed(name).address, host.system.default_address)
    address = next((each for each in known if each in host.system.addresses), host.system.addresses[0])
    host.pods[APISERVER].flags[_FLAG], host.pods[APISERVER].healthy = [address], True
    return address


def _require_certificate(cluster: Cluster, name: str, address: str) -> None:
    host = cluster.host(name)
    path = _flags.last(host.pods[APISERVER].flags, "tls-cert-file")
    if any(each.path == path and address not in each.names for each in host.pki.certificates):
        raise Refusal(
            f"The API server on {name} advertises a host that leaves, and its certificate lacks its own "
            f"address, {address}. Issue {path} anew with it, as `kubeadm init phase certs apiserver` does."
        )
