"""Container images, written from the real binaries and imported once into a store that nodes share."""

from __future__ import annotations

import hashlib
import io
import itertools
import json
import re
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from plugins.module_utils._contract.names import CONTROL_PLANE

from . import golang, programs, rootfs
from .node import Node
from .shell import cached, run

_LOADER = "/lib64/ld-linux-x86-64.so.2"
CLIENT = "registry.k8s.io/lab-client:1"


def store(kubernetes: Sequence[str], etcd: Sequence[str], addons: bool, coredns: str = "") -> Path:
    """A copy of /var/lib/containerd with the images of these versions. The add-ons' take a Go build."""

    extras = _of_addons(kubernetes, coredns) if addons else {}

    def build(target: Path) -> None:
        run("gcc", "-Os", "-static", "-o", target / "pause", rootfs.FILES / "pause.c")
        images = {f"pause:{tag}": [target / "pause"] for tag in ("3.10", "3.10.1", "3.10.2")}
        for version in etcd:
            images[f"etcd:{version}-0"] = sorted(programs.etcd(version).iterdir())
        for version in kubernetes:
            images.update(
                {f"{name}:v{version}": [programs.kubernetes(version) / name] for name in CONTROL_PLANE}
            )
        images.update(extras)
        builder = Node("worker99")
        builder.create(hostname="builder")
        try:
            builder.start()
            builder.run("systemctl", "start", "containerd")
            for tag, binaries in images.items():
                load(builder, f"registry.k8s.io/{tag}", _with_libraries(tag, binaries))
            builder.run("systemctl", "stop", "containerd")
            run("mv", builder.directory / "containerd", target / "store")
        finally:
            builder.destroy()

    sources = Path(__file__).read_bytes() + (rootfs.FILES / "pause.c").read_bytes() + repr(extras).encode()
    recipe = hashlib.sha256(sources).hexdigest()
    name = "-".join(["images", *sorted(kubernetes), "etcd", *sorted(etcd), recipe[:8]])
    return cached(name, build) / "store"


def _of_addons(kubernetes: Sequence[str], coredns: str) -> dict[str, list[Path]]:
    images = {CLIENT.partition("/")[2]: [golang.client()]}
    for version in kubernetes:
        directory = programs.kubernetes(version)
        listed = run(directory / "kubeadm", "config", "images", "list", f"--kubernetes-version={version}")
        (dns,) = [coredns] if coredns else re.findall(r"coredns:v(\S+)", listed)
        images[f"coredns/coredns:v{dns}"] = [golang.coredns(dns)]
        images[f"kube-proxy:v{version}"] = [directory / "kube-proxy"]
    return images


def _iptables(further_libraries: Sequence[str]) -> dict[str, Path]:
    """The nodes' own, since one version may not read the rules of another. With it come their libraries."""
    root, program = rootfs.tree(), "/usr/sbin/xtables-nft-multi"
    extensions = [f"/{path.relative_to(root)}" for path in root.glob("usr/lib/*/xtables/*.so")]
    libraries = re.findall(r"=> (/\S+)", run("chroot", root, "ldd", program, *extensions))
    names = {path: path for path in (_LOADER, *libraries, *further_libraries, *extensions)}
    for family, verb in itertools.product(("ip", "ip6"), ("", "-save", "-restore")):
        names[f"/usr/local/bin/{family}tables{verb}"] = program
    real = run("chroot", root, "realpath", *names.values()).split()
    return {inside: root / path[1:] for inside, path in zip(names, real, strict=True)}


def of_nodes_program(program: str) -> dict[str, Path]:
    """The files of an image with a program that the nodes have from Debian."""
    root = rootfs.tree()
    inside = [program, _LOADER, *re.findall(r"=> (/\S+)", run("chroot", root, "ldd", program))]
    real = run("chroot", root, "realpath", *inside).split()
    return {name: root / path[1:] for name, path in zip(inside, real, strict=True)}


def _with_libraries(tag: str, binaries: Sequence[Path]) -> dict[str, Path]:
    files = {f"/usr/local/bin/{binary.name}": binary for binary in binaries}
    libraries = re.findall(r"=> (/\S+)", run("ldd", *binaries, check=False))
    files.update({library: Path(library) for library in (_LOADER, *libraries)})
    if "kube-proxy" in tag:
        files.update(_iptables(libraries))
    return files


def load(node: Node, tag: str, files: Mapping[str, Path]) -> None:
    """Into the node's containerd. The first file is the entry point."""
    layer, path = io.BytesIO(), node.path("/root/image.tar")
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as tar:
        for inside, source in files.items():
            tar.add(source, inside.lstrip("/"))
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": ["PATH=/usr/local/bin"], "Entrypoint": list(files)[:1]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.getbuffer()).hexdigest()}"]},
    }
    index = [{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]
    members = {"layer.tar": layer.getvalue(), "config.json": json.dumps(config).encode()}
    with tarfile.open(path, "w") as tar:
        for name, content in {**members, "manifest.json": json.dumps(index).encode()}.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            tar.addfile(header, io.BytesIO(content))
    node.run("ctr", "-n", "k8s.io", "images", "import", "/root/image.tar")
