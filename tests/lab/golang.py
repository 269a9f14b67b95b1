"""The lab's own Go programs, and CoreDNS, built from the modules that tests/lab/go pins."""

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


def _program(name: str, module_file: str) -> Path:
    def build(target: Path) -> None:
        if not shutil.which("go"):
            raise LabError("The lab needs Go 1.24 or later for its add-ons and its client.")
        options = ("-buildvcs=false", f"-modfile={module_file}", "-o", target / name)
        run("env", "CGO_ENABLED=0", "go", "build", *options, f"./{name}", cwd=_SOURCE, timeout=1800)

    recipe = hashlib.sha256((_SOURCE / module_file).read_bytes() + (_SOURCE / name / "main.go").read_bytes())
    return cached(f"{name}-{recipe.hexdigest()[:10]}", build) / name
