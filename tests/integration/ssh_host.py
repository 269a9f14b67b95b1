"""A host for real playbooks: OpenSSH's server on a pipe, with its own /run, state, home and /etc/passwd."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil

from tests.lab.shell import REPOSITORY, cached, run, write


def _openssh(target: Path) -> None:
    run("apt-get", "download", "openssh-server", "libwrap0", cwd=target)
    for package in target.glob("*.deb"):
        run("dpkg-deb", "-x", package, target)


class SshHost:
    """It is cp1, and only the ProxyCommand in `ssh_args` leads to it."""

    def __init__(self, directory: Path) -> None:
        self.directory, self.plays = directory, []
        self.lock = directory / "run/quorate/lock.json"
        self.ssh_args = f"-F /dev/null -o ProxyCommand={directory}/connect"
        tree = cached("openssh-server", _openssh)
        for name in ("run/sshd", "home"):
            (directory / name).mkdir(parents=True)
        for name in ("host", "user"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / name)
        write(
            directory / "passwd", f"root:*:0:0::{directory}/home:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n"
        )
        write(
            directory / "sshd_config",
            f"HostKey {directory}/host\nAuthorizedKeysFile {directory}/user.pub\nStrictModes no\n"
            "Subsystem sftp internal-sftp\n",
        )
        libraries = ":".join(map(str, tree.glob("usr/lib/*-linux-*")))
        write(
            directory / "connect",
            f"""#!/bin/sh
test -e {directory}/dead && exit 1
echo $$ >> {directory}/servers
exec unshare --mount --net sh -c 'mount --bind {directory}/run /run &&
    mkdir -p {directory}/state /var/lib/quorate && mount --bind {directory}/state /var/lib/quorate &&
    mount --bind {directory}/passwd /etc/passwd &&
    LD_LIBRARY_PATH={libraries} exec {tree}/usr/sbin/sshd -i -f {directory}/sshd_config'
""",
            0o755,
        )
        variables = {
            "ansible_python_interpreter": sys.executable,
            "ansible_private_key_file": str(directory / "user"),
            "ansible_ssh_extra_args": "-o UserKnownHostsFile=/dev/null",
            "ansible_host_key_checking": False,
            "ansible_control_path_dir": str(directory / "cp"),
        }
        write(directory / "hosts.json", json.dumps({"kube_control_plane": {"hosts": {"cp1": variables}}}))

    def play(self, plays: list[object] | str, *options: str, **environment: str) -> subprocess.Popen[bytes]:
        """`ssh_args` are given as a variable, unless there are options or an environment to do that."""
        write(self.directory / "play.yml", plays if isinstance(plays, str) else json.dumps(plays))
        if not options and not environment:
            options = ("-e", json.dumps({"ansible_ssh_common_args": self.ssh_args}))
        collections = {"ANSIBLE_COLLECTIONS_PATH": str(REPOSITORY / "playbooks/collections")}
        with (self.directory / "log").open("w") as log:
            process = subprocess.Popen(
                [
                    Path(sys.executable).with_name("ansible-playbook"),
                    "-i",
                    "hosts.json",
                    *options,
                    "play.yml",
                ],
                env={**os.environ, **collections, **environment},
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.plays.append(process)
        return process

    @property
    def output(self) -> str:
        return (self.directory / "log").read_text()

    def die(self) -> None:
        """Without a word: its connections stay open, and nothing comes through them."""
        (self.directory / "dead").touch()
        for process in self._servers():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()

    def close(self) -> None:
        running = [psutil.Process(play.pid) for play in self.plays if play.poll() is None]
        workers = [child for play in running for child in play.children(recursive=True)]
        for process in (*running, *workers, *self._servers()):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()

    def _servers(self) -> list[psutil.Process]:
        found, listed = [], self.directory / "servers"
        for pid in listed.read_text().split() if listed.exists() else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                server = psutil.Process(int(pid))
                if server.name() == "sshd":
                    found += [server, *server.children(recursive=True)]
        return found


@contextlib.contextmanager
def temporary_host() -> Iterator[SshHost]:
    # A socket's path must be short.
    host = SshHost(Path(tempfile.mkdtemp()))
    try:
        yield host
    finally:
        host.close()
        shutil.rmtree(host.directory, ignore_errors=True)
