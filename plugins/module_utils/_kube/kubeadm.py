"""Running kubeadm's phases on this node, from a configuration that is given to it."""

from __future__ import annotations

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from .._contract.configuration import V1BETA4
from .._contract.errors import QuorateError, Refused, TimedOut
from .._contract.names import KUBERNETES_PATH
from .._contract.yaml import dump_yaml, load_documents
from .._kubelet import kubelet_settings
from .._kubelet.manifest import Manifest
from .._system import lock as _lock
from .._system.command import attempt, run
from .._system.files import read_text

JOB_CHECK = "CreateJob"
WAIVER = "or waive a check by its name, in quorate_ignore_preflight_errors"


def extra_args(api_version: str, args: dict[str, str]) -> Any:
    """extraArgs are a map in v1beta3 and a list from v1beta4 on."""
    return (
        dict(args) if api_version.endswith("v1beta3") else [{"name": n, "value": v} for n, v in args.items()]
    )


def init_configuration(
    cluster: dict[str, Any], name: str, address: str, port: int, **registration: Any
) -> dict[str, Any]:
    return {
        "apiVersion": cluster["apiVersion"],
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": address, "bindPort": port},
        "nodeRegistration": {"name": name, **registration},
    }


def node_configuration(cluster: dict[str, Any], apiserver: Manifest) -> dict[str, Any]:
    """For phases on a node that has joined, in which its name plays no part."""
    address, port = apiserver.flag("advertise-address"), int(apiserver.flag("secure-port", "6443"))
    return init_configuration(cluster, "node", address, port, criSocket=kubelet_settings.runtime_endpoint())


def blind_to_external_ca(cluster: dict[str, Any]) -> dict[str, Any]:
    """Where a CA has no key, every phase of `init` insists on all that a first node has from it."""
    keys = Path(cluster.get("certificatesDir") or f"{KUBERNETES_PATH}/pki")
    cas = [keys / f"{name}.crt" for name in ("ca", "front-proxy-ca")]
    is_external = any(each.exists() and not each.with_suffix(".key").exists() for each in cas)
    return {**cluster, "certificatesDir": str(_lock.DIRECTORY / "no-keys")} if is_external else cluster


def for_images(cluster: Mapping[str, Any], version: str) -> dict[str, Any]:
    """The little of a configuration that decides on images, in the form that every target reads."""
    chosen = {key: cluster[key] for key in ("imageRepository", "dns") if key in cluster}
    return {
        "apiVersion": V1BETA4,
        "kind": "ClusterConfiguration",
        "kubernetesVersion": f"v{version}",
        **chosen,
    }


def images(cluster: Mapping[str, Any], program: str) -> dict[str, str]:
    """By name, such as `etcd`."""
    with config_file([cluster], program) as path:
        listed = run(program, "config", "images", "list", "--config", path).split()
    if not listed:
        raise QuorateError(f"{program} lists no images.")
    return {image.rpartition("/")[2].partition(":")[0]: image for image in listed}


def migrated(cluster: Mapping[str, Any]) -> Any:
    """From v1beta3, by this host's kubeadm."""
    with config_file([cluster]) as path:
        documents = load_documents(run("kubeadm", "config", "migrate", "--old-config", path), path)
    return next(each for each in documents if each and each["kind"] == "ClusterConfiguration")


@contextmanager
def config_file(documents: Sequence[Any], program: str = "kubeadm") -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", dir=_lock.memory(), suffix=".yaml") as file:
        file.write(dump_yaml(*(_with_known_gates(each, program) for each in documents)))
        file.flush()
        yield file.name


def init_phases(documents: Sequence[Any], *phases: str) -> None:
    with config_file(documents) as path:
        for phase in phases:
            run("kubeadm", "init", "phase", *phase.split(), "--config", path)


def dry_run(documents: Sequence[Any], *phases: str, program: str = "kubeadm") -> dict[str, str]:
    """The text of the YAML files that these phases would write, by their names without the ending."""
    with config_file(documents, program) as path, tempfile.TemporaryDirectory(dir=_lock.memory()) as out:
        for phase in phases:
            argv = (program, "init", "phase", *phase.split(), "--dry-run", "--config", path)
            run(*argv, env={"KUBEADM_INIT_DRYRUN_DIR": out})
        return {file.stem: read_text(file) for file in Path(out).rglob("*.yaml")}


def preflight(*argv: str, ignored: Sequence[str], timeout: float) -> dict[str, str]:
    """Run a command that is only kubeadm's checks. Returns its warnings, by the names of their checks."""
    # kubeadm gives its Job 15 s, and a controller manager that has restarted waits as long for its lease.
    for _try in range(2):
        done = attempt(*argv, *ignoring(ignored), timeout=timeout)
        output = (done.stdout + done.stderr).decode(errors="replace")
        errors = _findings("ERROR", output)
        if list(errors) != [JOB_CHECK]:
            break
    if errors:
        raise Refused(f"kubeadm's preflight has failed: {in_words(errors)} Repair that, {WAIVER}.")
    if done.returncode:
        raise QuorateError(
            f"`{' '.join(argv[:4])}` has failed: {done.stderr.decode(errors='replace')[-600:]}"
        )
    return _findings("WARNING", output)


def ignoring(checks: Sequence[str]) -> list[str]:
    """kubeadm rejects a name beside `all`."""
    names = ["all"] if "all" in map(str.lower, checks) else sorted(set(checks))
    return [f"--ignore-preflight-errors={','.join(names)}"] if names else []


def in_words(findings: Mapping[str, str]) -> str:
    return " ".join(f"[{check}] {text.rstrip('. ')}." for check, text in findings.items())


def pull_images(
    documents: Sequence[Any],
    needed: Sequence[str],
    timeout: float,
    program: str = "kubeadm",
    ignored: Sequence[str] = ("all",),
) -> dict[str, str]:
    """Fetch the absent images, and fail if one of `needed` is still absent. Returns kubeadm's warnings.

    The preflight of `kubeadm init` is the one CRI client that every node has, and unlike `config images
    pull` it needs no registry for an image that is present. Its other checks are for an empty host.
    """
    blind = [blind_to_external_ca(e) if e.get("kind") == "ClusterConfiguration" else e for e in documents]
    with config_file(blind, program) as path:
        argv = (program, "init", "phase", "preflight", "--config", path)
        try:
            warnings = preflight(*argv, ignored=[*ignored, "ImagePull"], timeout=timeout)
        except TimedOut:
            raise QuorateError(
                f"Pulling {', '.join(needed)} took more than {timeout:g} s. Check the registry."
            ) from None
    absent = [line for line in warnings.get("ImagePull", "").splitlines() if any(i in line for i in needed)]
    for fault in filter(None, (warnings.get("CRI"), *absent)):
        raise QuorateError(
            f"The control plane's images are not all here: {fault} "
            "Make the container runtime and the registry work on this host, or load the images by hand."
        )
    return warnings


def pull_etcd(pod: Manifest, tag: str, runtime: str, timeout: float) -> None:
    """On a host that has only etcd's static pod, and knows nothing of kubeadm-config."""
    version, registry = run("kubeadm", "version", "-o", "short").strip(), pod.repository.rpartition("/")[0]
    cluster = {
        "apiVersion": V1BETA4 if int(version.split(".")[1]) > 30 else "kubeadm.k8s.io/v1beta3",
        "kind": "ClusterConfiguration",
        "kubernetesVersion": version,
        "imageRepository": registry,
        "etcd": {"local": {"imageTag": tag}},
    }
    start = init_configuration(cluster, "node", "", 6443, criSocket=runtime)
    pull_images([start, cluster], [f"{pod.repository}:{tag}"], timeout)


def _findings(severity: str, output: str) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for check, text in re.findall(rf"\[{severity} ([^]]+)\]: (.*)", output):
        found.setdefault(check, []).append(text)
    return {check: "\n".join(texts) for check, texts in found.items()}


def _with_known_gates(document: Any, program: str) -> Any:
    """kubeadm passes over a removed feature gate in kubeadm-config, but rejects it in a file."""
    if document.get("kind") != "ClusterConfiguration" or not document.get("featureGates"):
        return document
    known = re.findall(r"(\w+)=true\|false", run(program, "init", "--help"))
    return {**document, "featureGates": {k: v for k, v in document["featureGates"].items() if k in known}}
