"""Whether this machine can carry the lab, and the packages that it needs for it."""

from __future__ import annotations

import os
import platform
import shutil
from pathlib import Path

from .shell import RUNTIME, LabError, progress, run

_PACKAGES = {
    "runc": "runc",
    "mmdebstrap": "mmdebstrap",
    "ip": "iproute2",
    "nft": "nftables",
    "ssh": "openssh-client",
    "nc.openbsd": "netcat-openbsd",
    "gcc": "gcc libc6-dev",
}
_DISK_GIB = 15
_MEMORY_GIB_PER_NODE = 0.7


def check(nodes: int) -> None:
    if platform.system() != "Linux" or platform.machine() != "x86_64":
        raise LabError(f"The lab needs Linux on x86_64; this is {platform.system()} on {platform.machine()}.")
    if os.geteuid():
        raise LabError("The lab needs root, to make namespaces and mounts. Run it with sudo.")
    if not shutil.which("apt-get"):
        raise LabError("The lab needs a Debian host: it builds its nodes with apt.")
    disk = shutil.disk_usage(RUNTIME.parent).free / 2**30
    if disk < _DISK_GIB:
        raise LabError(f"The lab needs {_DISK_GIB} GiB free under {RUNTIME.parent}; there are {disk:.1f}.")
    meminfo = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    memory, needed = int(meminfo["MemAvailable"].split()[0]) / 2**20, 1 + nodes * _MEMORY_GIB_PER_NODE
    if memory < needed:
        raise LabError(f"{nodes} nodes need {needed:.1f} GiB of memory; {memory:.1f} are available.")


def install_packages() -> None:
    missing = [
        name for program, names in _PACKAGES.items() if not shutil.which(program) for name in names.split()
    ]
    if missing:
        with progress(f"installing {', '.join(missing)}"):
            # One unreachable third-party source must not stop the installation.
            run("apt-get", "update", check=False)
            run(
                "env",
                "DEBIAN_FRONTEND=noninteractive",
                "apt-get",
                "install",
                "-y",
                "--no-install-recommends",
                *missing,
            )
