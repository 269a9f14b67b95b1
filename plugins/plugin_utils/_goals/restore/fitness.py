"""Whether the hosts can run the restored data: room, versions and keys.

These are part of every plan, so they hold before the first stop, and again before each later step.
"""

from collections.abc import Iterator

from ....module_utils._contract import encryption
from ....module_utils._contract.markers import BUILT
from ....module_utils._contract.names import APISERVER, HEADROOM, UNKNOWN_GROUP
from ....module_utils._contract.observation import Host, Outline
from ..._cluster.cluster import Cluster
from ..._words import listing
from .source import Source, etcd_minor, is_bootstrapped, is_pinned, minor

Minor = tuple[int, int]


def refusals(cluster: Cluster, source: Source) -> Iterator[str]:
    yield from _room(cluster, source)
    yield from _etcd_versions(cluster, source)
    if source.backup:
        yield from _kubernetes_versions(cluster, minor(source.backup["kubernetes_version"]))
        yield from _keys(cluster, source)


def adopting(cluster: Cluster, source: Source) -> list[str]:
    """The hosts whose API server lacks a key that the backup needs, and holds."""
    backup = source.backup or {}
    return [
        host.name
        for host in map(cluster.host, cluster.control_plane)
        if any(_is_held(host, source, *each) for each in _lacking(host, backup))
    ]


def _lacking(host: Host, backup: Outline) -> Iterator[tuple[str, str]]:
    """Each resource with a prefix."""
    for resource, prefixes in backup.get("prefixes", {}).items() if "keys" in host.restore else ():
        for prefix in prefixes:
            now = _keys_with(prefix, host.restore["keys"], resource)
            if not now or not _keys_with(prefix, backup.get("keys", {}), resource) <= now:
                yield resource, prefix


def _is_held(host: Host, source: Source, resource: str, prefix: str) -> bool:
    """A server without an EncryptionConfiguration has no file to take it, and a KMS provider needs more."""
    then = (source.backup or {}).get("keys")
    is_fit = then is not None and bool(host.restore["keys"]) and not prefix.startswith("kms:")
    return is_fit and bool(_keys_with(prefix, then or {}, resource))


def warnings(cluster: Cluster, source: Source) -> Iterator[str]:
    backup = source.backup
    if not backup:
        return
    if "prefixes" not in backup:
        yield "Its CA and its encryption keys are checked once the backup is unpacked, before anything stops."
        return
    unproven = {
        encryption.describe(prefix)
        for resource, prefixes in backup["prefixes"].items()
        for prefix in prefixes
        if prefix != encryption.IDENTITY and not _keys_with(prefix, backup.get("keys", {}), resource)
    }
    if unproven:
        yield f"The backup does not hold {listing(sorted(unproven))}, so only its name is compared."
    then, now = minor(backup["kubernetes_version"]), _apiservers(cluster)
    if not then or len(now) < len(cluster.control_plane):
        yield "The Kubernetes version of the backup or of an API server is unknown, so it is not compared."
    elif then < max(now.values()):
        yield (
            f"The backup is of Kubernetes {_text(then)}, and brings back that version's kubeadm-config and "
            f"add-ons. The binaries stay at {_text(max(now.values()))}."
        )


def _room(cluster: Cluster, source: Source) -> Iterator[str]:
    """The old data is kept, so each member needs room for a whole copy."""
    first, bootstrapped = cluster.host(source.host), is_bootstrapped(cluster, source)
    size = ((first.progress if bootstrapped else source.backup or first.progress) or {}).get("size", 0)
    for host in map(cluster.host, cluster.etcd_hosts):
        built = host is first and BUILT in host.markers and is_pinned(host, source)
        joined = bootstrapped and host.data and first.data and host.data.cluster_id == first.data.cluster_id
        if not (built or joined) and host.restore["free"] < size + HEADROOM:
            yield (
                f"{host.name}: {host.restore['data_dir']} has {host.restore['free'] >> 20} MiB free, but "
                f"needs {size + HEADROOM >> 20} MiB to hold the restored data beside the old. "
                "Make room there."
            )


def _etcd_versions(cluster: Cluster, source: Source) -> Iterator[str]:
    members = {name: found for name in cluster.etcd_hosts if (found := etcd_minor(cluster.host(name)))}
    then = minor(source.backup["etcd_version"]) if source.backup else None
    unfit = [name for name, now in members.items() if then and not then <= now <= _next(then)]
    older = [name for name, now in members.items() if now < members.get(source.host, now)]
    if then and unfit:
        yield (
            f"The backup is of etcd {_text(then)}, which only that minor version and the next can run, but "
            f"{unfit[0]} has {_text(members[unfit[0]])}. Choose another backup, or install that version."
        )
    elif older:
        yield (
            f"{listing(older)} could not join the later etcd {_text(members[source.host])} of "
            f"{source.host}. Restore from a backup that lies on {older[0]}, or put {listing(older)} in "
            "the group quorate_remove."
        )


def _kubernetes_versions(cluster: Cluster, then: Minor | None) -> Iterator[str]:
    """A backup from the middle of an upgrade suits the older API servers too, while a newer one is there."""
    now = _apiservers(cluster)
    for name in sorted(now, key=now.__getitem__)[-1:]:
        if then and not then <= now[name] <= _next(then):
            yield (
                f"The backup is of Kubernetes {_text(then)}, which only that minor version and the next can "
                f"read, but the API server on {name} is {_text(now[name])}. Choose another backup, or "
                "install that version."
            )


def _keys(cluster: Cluster, source: Source) -> Iterator[str]:
    # By prefix: the hosts, and the resources.
    lacking: dict[str, dict[str, set[str]]] = {}
    for host in map(cluster.host, cluster.control_plane):
        if "keys" not in host.restore:
            problem = host.restore["keys_problem"]
            yield f"{host.name}: the API server's encryption configuration cannot be read: {problem}"
            continue
        for resource, prefix in _lacking(host, source.backup or {}):
            if not _is_held(host, source, resource, prefix):
                shown = resource.removesuffix(f".{UNKNOWN_GROUP}")
                lacking.setdefault(prefix, {}).setdefault(host.name, set()).add(shown)
    for prefix, hosts in lacking.items():
        resources, names = listing(sorted(set().union(*hosts.values())), 4), listing(hosts)
        key = encryption.describe(prefix)
        if prefix != encryption.IDENTITY:
            yield (
                f"The backup's {resources} need {key}, which the API server on {names} does not have for "
                "them. Add it to the EncryptionConfiguration there, under that provider and name."
            )
        else:
            yield (
                f"The backup holds {resources} that are not encrypted, which the API server on {names} would "
                "reject. Add `identity: {}` as their last provider in the EncryptionConfiguration there."
            )


def _keys_with(prefix: str, rules: encryption.Rules, resource: str) -> set[str]:
    """A built-in resource that is newer than our table is in the group that the configuration gives it."""
    name, _dot, group = resource.partition(".")
    named = [each for each in rules if group == UNKNOWN_GROUP and each.partition(".")[0] == name]
    keys = encryption.keys_for(rules, named[0] if named else resource)
    return {key for key in keys if encryption.prefix_of(key) == prefix}


def _apiservers(cluster: Cluster) -> dict[str, Minor]:
    versions = {name: minor(cluster.host(name).pods[APISERVER].version) for name in cluster.control_plane}
    return {name: version for name, version in versions.items() if version}


def _next(version: Minor) -> Minor:
    return version[0], version[1] + 1


def _text(version: Minor) -> str:
    return f"{version[0]}.{version[1]}"
