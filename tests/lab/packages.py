"""apt repositories shaped like Kubernetes' own: flat, and one for each minor version."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from email.utils import formatdate
from pathlib import Path

from plugins.module_utils._system.units import KUBEADM_DROP_IN, KUBELET_UNIT

from . import programs
from .shell import cached, run, write

_UNITS = "usr/lib/systemd/system"
_TEXTS = {
    "kubeadm": {f"{_UNITS}/kubelet.service.d/10-kubeadm.conf": KUBEADM_DROP_IN},
    "kubelet": {f"{_UNITS}/kubelet.service": KUBELET_UNIT},
    "kubectl": {},
}


def apt_repository(versions: Sequence[str]) -> Path:
    """A directory with v1.33/ and so on, each for a line like `deb [trusted=yes] file:/DIR/v1.33/ /`."""

    def build(target: Path) -> None:
        for version in set(versions):
            for name, texts in _TEXTS.items():
                files = {path: text.format(program="/usr/bin/kubelet") for path, text in texts.items()}
                minor = target / f"v{version.rpartition('.')[0]}"
                build_deb(minor, name, f"{version}-1.1", programs.kubernetes(version) / name, files)
        for minor in target.iterdir():
            index(minor)

    return cached("-".join(["apt", *sorted(set(versions))]), build)


def build_deb(
    directory: Path, name: str, version: str, program: Path, texts: Mapping[str, str], depends: str = ""
) -> None:
    """An uncompressed package with the program in /usr/bin, and text files by their relative paths."""
    architecture = run("dpkg", "--print-architecture").strip()
    control = {
        "Package": name,
        "Version": version,
        "Architecture": architecture,
        "Maintainer": "quorate lab",
        "Depends": depends,
        "Description": f"{name} for the lab",
    }
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        tree = Path(scratch)
        write(tree / "DEBIAN/control", "".join(f"{key}: {text}\n" for key, text in control.items() if text))
        for path, text in texts.items():
            write(tree / path, text, 0o755 if text.startswith("#!") else 0o644)
        (tree / "usr/bin").mkdir(parents=True, exist_ok=True)
        shutil.copy(program, tree / "usr/bin" / name)
        run("chmod", "-R", "u=rwX,go=rX", tree)
        package = directory / f"{name}_{version}_{architecture}.deb"
        run("dpkg-deb", "--root-owner-group", "-Znone", "--build", tree, package)


def index(directory: Path) -> None:
    """Make a directory of packages a flat repository."""
    stanzas = [
        run("dpkg-deb", "--field", package)
        + f"Filename: ./{package.name}\nSize: {package.stat().st_size}\nSHA256: {_sha256(package)}\n"
        for package in sorted(directory.glob("*.deb"))
    ]
    listing = directory / "Packages"
    write(listing, "\n".join(stanzas))
    write(
        directory / "Release",
        f"Date: {formatdate(0, usegmt=True)}\n"
        f"SHA256:\n {_sha256(listing)} {listing.stat().st_size} Packages\n",
    )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
