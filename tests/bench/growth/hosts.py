"""Hosts that are no more than namespaces, inside namespaces that keep the benchmark from the machine."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.lab.shell import REPOSITORY, run, wait_until

_SUBNET = "192.0.2"


def isolated(module: str, arguments: Sequence[str], under: Path) -> int:
    """Run a module with no network but its own. Whatever it starts ends with it, and its directory goes."""
    with tempfile.TemporaryDirectory(prefix="growth-", dir=under) as scratch:
        command = [
            *("unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"),
            *(sys.executable, "-m", module, *arguments, "--inside", scratch),
        ]
        return subprocess.run(command, cwd=REPOSITORY).returncode


def make_network() -> None:
    script = f"""
        ip link set lo up
        ip link add hosts type bridge
        ip address add {_SUBNET}.254/24 dev hosts
        ip link set hosts up
    """
    run("sh", "-ec", script)


class Host:
    """Its own name, /etc, /var and /run, and with a number its own address. Other files are the machine's."""

    def __init__(self, scratch: Path, name: str, number: int = 0, programs: Sequence[Path] = ()) -> None:
        self.name, self.directory = name, scratch / name
        self.address = f"{_SUBNET}.{number}" if number else "127.0.0.1"
        self.directory.mkdir()
        script = f"""
            hostname {name}
            for top in etc var; do
                mkdir $top $top.work
                mount -t overlay -o lowerdir=/$top,upperdir=$top,workdir=$top.work overlay /$top
            done
            mount -t tmpfs tmpfs /run
            mkdir /run/quorate
            touch ready
            exec sleep infinity
        """
        own = ["--mount", "--uts", *(["--net"] if number else [])]
        holder = subprocess.Popen(["unshare", *own, "sh", "-ec", script], cwd=self.directory)
        wait_until(f"the namespaces of {name}", (self.directory / "ready").exists, 60)
        self._pid, self._processes = holder.pid, [holder]
        search = os.pathsep.join(map(str, (*programs, "/usr/sbin:/usr/bin:/sbin:/bin")))
        # What goes before a command, for it to run on this host.
        self.prefix = [
            *("nsenter", f"--target={holder.pid}", *own),
            *("env", "-i", f"PATH={search}", f"HOME={self.directory}"),
        ]
        if number:
            self._connect()

    def path(self, inside: str) -> Path:
        return Path(f"/proc/{self._pid}/root{inside}")

    def run(self, *argv: str) -> str:
        return run(*self.prefix, *argv)

    def start(self, argv: Sequence[str]) -> None:
        with (self.directory / f"{argv[0]}.log").open("w") as log:
            self._processes.append(subprocess.Popen([*self.prefix, *argv], stdout=log, stderr=log))

    def close(self) -> None:
        for process in reversed(self._processes):
            process.kill()
            process.wait()

    def _connect(self) -> None:
        link = f"host{self._pid}"
        run("ip", "link", "add", link, "type", "veth", "peer", "name", "eth0", "netns", str(self._pid))
        run("ip", "link", "set", link, "master", "hosts", "up")
        script = f"""
            ip link set lo up
            ip address add {self.address}/24 dev eth0
            ip link set eth0 up
            ip route add default via {_SUBNET}.254
        """
        self.run("sh", "-ec", script)
