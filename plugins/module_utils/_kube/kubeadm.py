"""Running kubeadm's phases on this node, from a configuration that is given to it."""

from __future__ import annotations

import re
import subprocess
import tempfile
from contextlib import contextmanager
from typing import Any, Iterator, Sequence

from .. import _lock
from .._command import find_program, run
from .._errors import QuorateError
from .._pods.manifest import Manifest
from .._yaml import dump_yaml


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
    return init_configuration(cluster, "node", address, port)


@contextmanager
def config_file(documents: Sequence[Any]) -> Iterator[str]:
    _lock.DIRECTORY.mkdir(mode=0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=_lock.DIRECTORY, suffix=".yaml") as file:
        file.write(dump_yaml(*documents))
        file.flush()
        yield file.name


def init_phases(documents: Sequence[Any], *phases: str) -> None:
    with config_file(documents) as path:
        for phase in phases:
            run("kubeadm", "init", "phase", *phase.split(), "--config", path)


def pull_images(
    documents: Sequence[Any], images: Sequence[str], timeout: float, program: str = "kubeadm"
) -> str:
    """Fetch the absent images, and fail if one of `images` is still absent. Returns kubeadm's warnings.

    kubeadm's preflight is the one CRI client that every node has, and unlike `config images pull` it
    needs no registry for an image that is present. Its other checks are for an empty host, so all
    findings are made warnings, and those on images and on the runtime are read back.
    """
    with config_file(documents) as path:
        argv = [find_program(program) or program, "init", "phase", "preflight", "--config", path]
        try:
            done = subprocess.run(
                [*argv, "--ignore-preflight-errors=all"],
                capture_output=True,
                text=True,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise QuorateError(
                f"Pulling {', '.join(images)} took more than {timeout:g} s. Check the registry."
            ) from None
    warnings = re.findall(r"\[WARNING (CRI|ImagePull)\]: (.*)", done.stderr)
    faults = [text for kind, text in warnings if kind == "CRI" or any(image in text for image in images)]
    if done.returncode or faults:
        raise QuorateError(
            f"The control plane's images are not all here: {(faults or [done.stderr[-600:]])[0]} "
            "Make the container runtime and the registry work on this host, or load the images by hand."
        )
    return done.stderr
