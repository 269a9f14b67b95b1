"""Changes that would break a component, its probes or its identity, or that would not last."""

import re
from collections.abc import Iterator

from ....module_utils._contract import configuration, flags as _flags
from ....module_utils._contract.addresses import host_of, port_of
from ....module_utils._contract.errors import Refused
from ....module_utils._contract.names import APISERVER, COMPONENTS, translate
from ....module_utils._contract.observation import Host, Pod, Probe
from ....module_utils._contract.yaml import load_yaml
from ..._cluster.cluster import Cluster
from ..._words import listing
from .. import rolling
from ..rolling import Change
from . import wishes

# These make a node what it is, so they cannot be the same on all of them.
_IDENTITY = {
    APISERVER: r"advertise-address",
    "etcd": r"name|(data|wal)-dir|initial-.*(cluster|urls|state|token)|(advertise|listen)-(client|peer)-urls"
    r"|force-new-cluster|config-file",
}


def refusals(cluster: Cluster) -> Iterator[str]:
    for component in COMPONENTS:
        yield from _of_the_wish(cluster, component)
        for host in map(cluster.host, rolling.hosts_of(cluster, component)):
            change = wishes.lacking(cluster, host.name, component)
            if change and component in host.pods:
                pod = wishes.after(cluster, host, component)
                yield from _broken_probes(cluster, host, component, pod, change)
                yield from _missing_paths(cluster, host, component, pod, change)
                if {rolling.SHUTDOWN_DELAY, wishes.WATCH_GRACE} & set(change.flags):
                    yield from _slow_shutdown(host, pod)
            yield from _of_the_host(cluster, host, component)
    for host in map(cluster.host, cluster.control_plane):
        for path, content in cluster.settings.files.items():
            if content is not None and host.pods and not wishes.readers(cluster, host, path):
                yield (
                    f"{host.name}: no component mounts {path}. Add a mount, such as in "
                    "quorate_apiserver_mounts."
                )
            if content is None and any(_uses(wishes.after(cluster, host, c), path) for c in host.pods):
                yield f"{host.name}: {path} is to go, but a flag or a mount still names it. Remove that too."
            if path in host.answers.files and not host.answers.files[path]["sha256"]:
                yield f"{host.name}: {path} is no regular file. Name one in quorate_files."


def _of_the_wish(cluster: Cluster, component: str) -> Iterator[str]:
    flags = wishes.flags(cluster.settings, component)
    for name, values in flags.items():
        if re.fullmatch(_IDENTITY.get(component, ""), name):
            yield (
                f"--{name} of {component} belongs to each node, so it is not changed here. Replace the node."
            )
        if len(values) > 1 and configuration.is_v1beta3(cluster.api.configuration):
            yield f"kubeadm-config is v1beta3, which cannot repeat --{name}. Give one value, with commas."
    if component == "etcd" and not cluster.stacked and cluster.settings.etcd_mounts:
        yield (
            "etcd is external, and only a stacked member's mounts can be changed. Leave out "
            "quorate_etcd_mounts."
        )


def _of_the_host(cluster: Cluster, host: Host, component: str) -> Iterator[str]:
    for name, values in wishes.flags(cluster.settings, component).items():
        if not values and name in host.answers.default_flags.get(component, ()):
            yield (
                f"kubeadm itself sets --{name} for {component}, so its next upgrade would bring that back. "
                "Give the flag a value in place of removing it."
            )
        if (
            (component, name) == (APISERVER, "etcd-servers")
            and component in host.pods
            and cluster.observed.etcd
        ):
            asked = _flags.items({name: values}, name)
            if set(asked) != set(cluster.fitting_servers(asked, host.name, cluster.etcd.voters)):
                yield (
                    "--etcd-servers follows the members, and the list given differs. Change them with "
                    "scale.yml."
                )
    for name in host.answers.unknown_flags.get(component, ()):
        yield f"{component} does not know the flag --{name}, says its own binary. Correct the name."
    recorded = configuration.section(cluster.api.configuration, component).get("extraVolumes") or ()
    for name, mount in wishes.mounts(cluster.settings, component).items():
        own = re.fullmatch(r"k8s-certs|kubeconfig|etcd-(data|certs.*)|ca-certs|.*-ca-certificates", name)
        if own and (not mount or component == "etcd") and name not in [each["name"] for each in recorded]:
            yield f"The mount {name} of {component} is kubeadm's own. Leave it as it is."


def _broken_probes(cluster: Cluster, host: Host, component: str, pod: Pod, change: Change) -> Iterator[str]:
    causes = {cause for probe in pod.probes for cause in _why_broken(cluster, component, pod, change, probe)}
    for cause in sorted(causes):
        yield (
            f"{host.name}: {cause} would break the kubelet's probes of {component}, and the kubelet would "
            "kill it again and again. Change the probes first, with a kubeadm patch, or leave that out."
        )


def _why_broken(cluster: Cluster, component: str, pod: Pod, change: Change, probe: Probe) -> Iterator[str]:
    def new(name: str) -> list[str]:
        return _flags.items(change.flags, name)

    if component == "etcd":
        urls = new("listen-metrics-urls")
        served = [(host_of(url), port_of(url, 0), url.startswith("https")) for url in urls]
        fits = {(at, probe["port"], probe["secure"]) for at in (probe["host"], "0.0.0.0", "::")} & set(served)
        yield from ["--listen-metrics-urls"] if "listen-metrics-urls" in change.flags and not fits else ()
        return
    if new("secure-port") and new("secure-port") != [str(probe["port"])]:
        yield "--secure-port"
    if new("bind-address") and new("bind-address")[-1] not in ("0.0.0.0", "::", probe["host"]):
        yield "--bind-address"
    if [value.lower() for value in new("anonymous-auth")][-1:] in (["false"], ["f"], ["0"]):
        yield "--anonymous-auth=false"
    if new("authorization-mode") and not {"RBAC", "AlwaysAllow"} & set(new("authorization-mode")):
        yield "--authorization-mode without RBAC"
    if change.flags.get("authorization-always-allow-paths") and probe["path"] not in new(
        "authorization-always-allow-paths"
    ):
        yield "--authorization-always-allow-paths"
    path = translate(pod.mounts, _flags.last(pod.flags, "authentication-config"), "mountPath", "hostPath")
    if not _admits_anonymous(cluster.settings.files.get(path or "") or "", str(probe["path"])):
        yield f"the section `anonymous` of {path}"


def _admits_anonymous(text: str, path: str) -> bool:
    try:
        anonymous = load_yaml(text, "the authentication configuration")["anonymous"]
        paths = [condition["path"] for condition in anonymous.get("conditions") or ()]
        return bool(anonymous.get("enabled")) and (not paths or path.partition("?")[0] in paths)
    except (Refused, KeyError, TypeError, AttributeError):
        # It has no such section, or the API server will reject it, which is rolled back.
        return True


def _missing_paths(cluster: Cluster, host: Host, component: str, pod: Pod, change: Change) -> Iterator[str]:
    """The kubelet starts no container for these, so there would be no crash to notice."""
    written = [path for path, content in cluster.settings.files.items() if content is not None]
    for mount in filter(None, change.mounts.values()):
        path = mount["hostPath"]
        comes = any(each == path or each.startswith(f"{path}/") for each in written)
        if path not in host.answers.files and not comes and not mount["pathType"].endswith("OrCreate"):
            yield (
                f"{host.name}: {path} does not exist, so {component} could not mount it. Create it, give its "
                "content in quorate_files, or set pathType to DirectoryOrCreate."
            )
    targets = [mount["mountPath"] for mount in pod.mounts]
    twice = sorted({target for target in targets if targets.count(target) > 1})
    if twice:
        yield (
            f"{host.name}: {component} would have two mounts at {listing(twice)}. Use the name of the "
            "present one."
        )


def _slow_shutdown(host: Host, pod: Pod) -> Iterator[str]:
    text = "".join(_flags.last(pod.flags, name) for name in (rolling.SHUTDOWN_DELAY, wishes.WATCH_GRACE))
    seconds = _flags.seconds(text)
    if seconds >= pod.grace:
        yield (
            f"{host.name}: the API server would take {seconds:g} s to shut down, but the kubelet kills it "
            f"after {pod.grace:g} s. Shorten --{rolling.SHUTDOWN_DELAY}."
        )


def _uses(pod: Pod, path: str) -> bool:
    return wishes.names(pod, path) or any(mount["hostPath"] == path for mount in pod.mounts)
