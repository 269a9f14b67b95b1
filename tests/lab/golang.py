"""Programs that are built from the Go modules that tests/lab/go pins."""

from __future__ import annotations

import hashlib
import shutil
from pathlib import Path

from .shell import LabError, cached, run

_SOURCE = Path(__file__).parent / "go"
# The module file that pins each. All have one client-go, so that it is compiled once: 0.32, the last
# with which these build.
_COREDNS = {"1.11.3": "coredns-1.11.3.mod", "1.12.0": "go.mod", "1.12.1": "coredns-1.12.1.mod"}


def client() -> Path:
    return _program("client", "go.mod")


def coredns(version: str) -> Path:
    if version not in _COREDNS:
        raise LabError(f"The lab has no CoreDNS {version}, so add-ons need Kubernetes 1.31 to 1.34.")
    return _program("coredns", _COREDNS[version])


def release(name: str, target: Path) -> None:
    """Build the tools of a module such as `etcd-3.6.16` or `kubernetes-1.37.2` into `target`."""
    product, _dash, version = name.partition("-")
    # Kubernetes' programs learn their version from the linker. etcd's have it in their source.
    stamps = {"gitVersion": f"v{version}", "gitMajor": "1", "gitMinor": version.split(".")[1]}
    stamped = [f"-X k8s.io/component-base/version.{key}={value}" for key, value in stamps.items()]
    flags = " ".join(["-ldflags=-s -w", *(stamped if product == "kubernetes" else ())])
    _build(flags, "-o", f"{target}/", "tool", cwd=_SOURCE / name)
    if product == "etcd":
        (target / "server").rename(target / "etcd")


def releases(product: str) -> list[str]:
    return sorted(path.parent.name.partition("-")[2] for path in _SOURCE.glob(f"{product}-*/go.mod"))


def _build(*arguments: str | Path, cwd: Path) -> None:
    if not shutil.which("go"):
        raise LabError("The lab needs Go 1.26 or later for its add-ons, its client and the newer versions.")
    # The compiler spends much of its time on collecting garbage, and on debugging information.
    options = ("-buildvcs=false", "-gcflags=all=-dwarf=false")
    run("env", "CGO_ENABLED=0", "GOGC=400", "go", "build", *options, *arguments, cwd=cwd, timeout=7200)


def _program(name: str, module_file: str) -> Path:
    def build(target: Path) -> None:
        _build(f"-modfile={module_file}", "-o", target / name, f"./{name}", cwd=_SOURCE)

    recipe = hashlib.sha256((_SOURCE / module_file).read_bytes() + (_SOURCE / name / "main.go").read_bytes())
    return cached(f"{name}-{recipe.hexdigest()[:10]}", build) / name
