"""A throw-away Debian system with apt and dnf, for tests that install things. It boots nothing."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from .host import install_packages
from .programs import debian_mirror
from .shell import cached, run, write

_PACKAGES = "python3,systemd,rpm,createrepo-c,gpg,gpg-agent"
_DNF = {"bookworm": "dnf,dnf-plugins-core", "forky": "dnf5"}


def _build(suite: str, target: Path) -> None:
    install_packages()
    # As the host's apt does, or not, where its mirror is a snapshot.
    as_here = [
        f"--aptopt={each}" for each in run("apt-config", "dump", "Acquire::Check-Valid-Until").splitlines()
    ]
    options = ("--variant=apt", f"--include={_PACKAGES},{_DNF[suite]}", *as_here)
    run("mmdebstrap", *options, suite, target / "tree", debian_mirror())
    write(target / "tree/etc/apt/sources.list", "")


class Sandbox:
    """An overlay that is mounted only within each command's own namespaces, so nothing outlives it."""

    def __init__(self, directory: Path, shared: Mapping[str, Path], suite: str = "bookworm") -> None:
        """`shared` maps paths inside to the host's directories, which appear there read-only."""
        tree = cached(f"sandbox-{suite}", partial(_build, suite)) / "tree"
        self.changes, work, self._root = directory / "changes", directory / "work", directory / "root"
        for each in (self.changes, work, self._root):
            each.mkdir(parents=True)
        layers = f"lowerdir={tree},upperdir={self.changes},workdir={work}"
        mounts = [
            ["mount", "-t", "overlay", "-o", layers, "overlay", str(self._root)],
            ["mount", "-t", "proc", "proc", f"{self._root}/proc"],
            *(["mount", "--bind", path, f"{self._root}{path}"] for path in ("/dev/null", "/dev/urandom")),
        ]
        for inside, source in shared.items():
            mounts.append(["mount", "--bind", "-o", "ro,X-mount.mkdir", str(source), f"{self._root}{inside}"])
        self._mounts = " && ".join(map(shlex.join, mounts))

    def sh(self, script: str, stdin: str = "") -> str:
        """The output of a script that must succeed. The network is the host's."""
        return run(
            *("unshare", "--mount", "--pid", "--fork", "--kill-child"),
            *("sh", "-c", f'{self._mounts} && exec chroot "$@"', "sh", self._root),
            *("env", "-i", "HOME=/root", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "sh", "-ec", script),
            stdin=stdin,
        )

    def write(self, path: str, text: str, mode: int = 0o644) -> None:
        self.sh(f"cat > /tmp/new; install -D -m {mode:o} /tmp/new {shlex.quote(path)}", text)
