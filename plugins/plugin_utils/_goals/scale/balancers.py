"""Rules that make kube-vip, keepalived and haproxy on the control-plane nodes follow the membership."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....module_utils._contract import operations as ops
from ....module_utils._contract.addresses import port_of
from ....module_utils._contract.markers import RELOADING_BALANCER
from ..._cluster.cluster import Cluster
from ..._plan.flows import Call
from ..._plan.steps import Step, on_hosts
from ..._words import listing
from .. import endpoint, floating
from . import changes


def follow(cluster: Cluster) -> Step | None:
    """A node enters the lists once it serves, and leaves them once it has stopped."""
    running = [name for name in cluster.serving() if not cluster.is_new(name)]
    serving = [name for name in running if name in cluster.control_plane]
    stopped = [
        each
        for each in changes.departures(cluster)
        if not changes.api_is_in_service(cluster, each.host or "")
    ]
    gone = set().union(*(changes.names_of(cluster, each) for each in stopped)) & set(
        changes.departed_names(cluster)
    )
    port, work, diff = port_of(cluster.api.endpoint, 6443), {}, []
    # Every keepalived must know a joining one, which would otherwise hear no master. That includes one that
    # departs, and one whose API server is down. The latter's haproxy is left alone.
    for name in dict.fromkeys([*running, *cluster.inventory.core]):
        host, own = cluster.host(name), floating.manager(cluster, name)
        if not own or not (name in running or own.state == "running"):
            continue
        listed, peers = host.tools.backends.get(str(port), []) if name in running else [], own.peers or []
        backends = {each: cluster.address(each) for each in _missing(cluster, listed, serving) if listed}
        others = [each for each in serving if each != name and floating.manager(cluster, each)]
        added = [cluster.address(each) for each in _missing(cluster, peers, others) if own.peers is not None]
        drop = sorted(gone & {*listed, *peers}) if name in running else []
        if backends or added or drop or RELOADING_BALANCER in host.markers:
            work[name] = ops.FollowBalancer(port, backends, added, drop, cluster.settings.timeout)
            diff += [f"+ {each}" for each in (*backends.values(), *added)] + [f"- {each}" for each in drop]
            listed[:] = [each for each in (*listed, *backends.values()) if each not in drop]
            own.peers = (
                own.peers if own.peers is None else [each for each in (*peers, *added) if each not in drop]
            )
            host.markers.pop(RELOADING_BALANCER, None)
    lines = list(dict.fromkeys(diff))
    title = f"Reload haproxy and keepalived on {{}} with new lists ({', '.join(lines) or 'as before'})"
    return on_hosts("follow_balancer", title, "they must be those of the control plane", work, diff=lines)


def offer(cluster: Cluster) -> Step | None:
    """After the lists, since a keepalived that its peers do not know would take the address too."""
    going = {each.host for each in changes.departures(cluster)}
    for name in (name for name in cluster.serving() if name not in going and not cluster.is_new(name)):
        waiting = [
            each for each in cluster.host(name).tools.address_managers if each.state in ("new", "released")
        ]
        if waiting:
            for each in waiting:
                each.state = "running"
            title = f"Start {listing(each.program for each in waiting)} on {name}"
            calls = [[Call(name, ops.OfferAddress(cluster.settings.timeout))]]
            return Step("offer_address", name, title, "it serves, so it may hold the floating address", calls)
    return None


def show_copied(cluster: Cluster, name: str, source: str) -> None:
    """In the draft: a joining node has the source node's static pods."""
    own, tools = floating.manager(cluster, source), cluster.host(name).tools
    if own and own.pod and not any(each.pod and each.state != "new" for each in tools.address_managers):
        known = (*(own.peers or ()), cluster.address(source))
        peers = None if own.peers is None else [each for each in known if each != cluster.address(name)]
        tools.address_managers = [replace(own, state="new", peers=peers)]
        tools.backends = copy.deepcopy(cluster.host(source).tools.backends)


def will_move(cluster: Cluster, name: str) -> bool:
    """Whether a host that stays can take the address from this one, now or once it has joined."""
    own = floating.manager(cluster, name)
    staying = [floating.manager(cluster, each) for each in cluster.control_plane if each != name]
    is_copied = own and own.pod and set(changes.new_control_planes(cluster)) - {name}
    return bool(own and (is_copied or any(each and each.state != "stopped" for each in staying)))


def refusals(cluster: Cluster) -> Iterator[str]:
    """A keepalived that hears no master takes the address, and then two hosts have it."""
    for name in cluster.serving() if changes.new_control_planes(cluster) else ():
        own = floating.manager(cluster, name)
        if own and own.pod and (strangers := _strangers(cluster, own.peers or ())):
            yield (
                f"keepalived on {name} has the unicast peer {listing(strangers)}, which is no host of the "
                "inventory, so a joining node cannot be added to its peers. Take that out, or list that host."
            )


def warnings(cluster: Cluster) -> Iterator[str]:
    services = [
        name for name in cluster.serving() if (own := floating.manager(cluster, name)) and not own.pod
    ]
    bare = [name for name in changes.new_control_planes(cluster) if not floating.manager(cluster, name)]
    for name in services[:1] if bare else ():
        programs = "keepalived and haproxy" if cluster.host(name).tools.backends else "keepalived"
        yield (
            f"{listing(bare)} lacks {programs}, so the address of {cluster.api.endpoint} cannot move there. "
            f"Set that up as on {name}, and run this again before you start keepalived."
        )
    port = str(port_of(cluster.api.endpoint, 6443))
    for name in cluster.serving() if changes.new_control_planes(cluster) else ():
        own = floating.manager(cluster, name)
        listed = [*cluster.host(name).tools.backends.get(port, ()), *(own.peers or ())] if own else []
        if strangers := _strangers(cluster, listed):
            yield (
                f"haproxy or keepalived on {name} lists {listing(strangers)}, which is no host of the "
                "inventory, so nothing is added to that list. Add the joining nodes yourself."
            )


def _missing(cluster: Cluster, listed: Sequence[str], names: Sequence[str]) -> list[str]:
    """None if the list has an entry that may be one of them in another spelling, or on another network."""
    if _strangers(cluster, listed):
        return []
    return [name for name in names if not any(endpoint.names(cluster, each, name) for each in listed)]


def _strangers(cluster: Cluster, listed: Sequence[str]) -> list[str]:
    gone = changes.departed_names(cluster)
    return [
        each
        for each in listed
        if each not in gone and not any(endpoint.names(cluster, each, n) for n in cluster.inventory.core)
    ]
