"""One node: a runc container that boots systemd on an overlay of the shared tree."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import network, rootfs
from .shell import RUNTIME, LabError, run, wait_until, write

_RUNC = ("runc", "--root", str(RUNTIME / "runc"))
_CAPABILITIES = [
    f"CAP_{name}"
    for name in """
        AUDIT_WRITE BPF CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL MKNOD
        NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_ADMIN
        SYS_CHROOT SYS_NICE SYS_PTRACE
    """.split()  # noqa: SIM905
]
# The kubelet insists on these. It gets plain files, so the host's own values never change.
_KERNEL_SETTINGS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}


class Node:
    def __init__(self, name: str) -> None:
        self.name = name
        self.address = network.address_of(name)
        self.directory = RUNTIME / "nodes" / name

    @staticmethod
    def existing() -> list[Node]:
        return [Node(path.name) for path in sorted((RUNTIME / "nodes").glob("*"))]

    def path(self, inside: str) -> Path:
        """Where the host sees a file of the node's root file system."""
        return self.directory / "root" / inside.lstrip("/")

    def create(
        self, *, images: Path | None = None, hostname: str = "", binds: Mapping[str, Path] | None = None
    ) -> None:
        """Make the node's disk. With `images`, it runs containerd on a copy of that image store."""
        for part in ("upper", "work", "root", "kubelet", "containerd"):
            (self.directory / part).mkdir(parents=True)
        layers = f"lowerdir={rootfs.tree()},upperdir={self.directory}/upper,workdir={self.directory}/work"
        run("mount", "-t", "overlay", "overlay", "-o", layers, self.directory / "root")
        hostname = hostname or self.name
        write(self.path("/etc/hostname"), f"{hostname}\n")
        write(self.path("/etc/hosts"), f"127.0.0.1 localhost\n::1 localhost\n{self.address} {hostname}\n")
        write(self.path("/home/ops/.ssh/authorized_keys"), (RUNTIME / "id_ed25519.pub").read_text())
        write(self.path("/etc/cni/net.d/10-lab.conflist"), json.dumps(network.for_pods(self.address)))
        if images:
            self._copy_images(images)
            self.enable("containerd")
        write(self.directory / "config.json", json.dumps(self._specification(hostname, binds or {})))

    def enable(self, unit: str) -> None:
        run("chroot", self.directory / "root", "systemctl", "enable", unit)

    def start(self) -> None:
        network.attach(self.name, self.address)
        log = self.directory / "console.log"
        with log.open("a") as console:
            command = [
                *_RUNC,
                "run",
                "--detach",
                "--no-new-keyring",
                "--bundle",
                str(self.directory),
                self.name,
            ]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=console, stderr=console)
        if done.returncode:
            raise LabError(f"runc could not start {self.name}: {log.read_text()}")
        wait_until(f"{self.name} to boot", self._has_booted, 60)

    def kill(self, hang_up: bool = True) -> None:
        """Cut the network, then end every process at once. The disk stays."""
        network.detach(self.name)
        run(*_RUNC, "kill", self.name, "KILL", check=False)
        wait_until(f"{self.name} to stop", lambda: not self.is_running())
        wait_until(
            f"runc to forget {self.name}", lambda: run(*_RUNC, "delete", "--force", self.name) == "", 60
        )
        if hang_up:
            self.hang_up()

    def hang_up(self) -> None:
        """End the controller's SSH connection to it, and every session in that."""
        control = RUNTIME / "ssh" / self.address
        if control.exists():
            run("ssh", "-S", control, "-O", "exit", self.address, check=False)

    def is_running(self) -> bool:
        return '"running"' in run(*_RUNC, "state", self.name, check=False)

    def destroy(self) -> None:
        self.kill()
        if (self.directory / "root").is_mount():
            run("umount", "--lazy", self.directory / "root")
        shutil.rmtree(self.directory)

    def run(self, *argv: str, stdin: str = "", check: bool = True, timeout: float = 600) -> str:
        """Run a command as root in the node, without SSH."""
        pid = json.loads(run(*_RUNC, "state", self.name))["pid"]
        enter = ("nsenter", "--target", str(pid), "--mount", "--uts", "--ipc", "--net", "--pid")
        clean = ("env", "-i", "HOME=/root", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin")
        return run(*enter, *clean, *argv, stdin=stdin, check=check, timeout=timeout)

    def install(self, source: Path, *programs: str) -> None:
        for program in programs:
            shutil.copy(source / program, self.path("/usr/local/bin"))

    def _has_booted(self) -> bool:
        """Apart from etcd, whose start lasts until it has a quorum, and what comes after that."""
        self.run("systemctl", "is-active", "ssh")
        jobs = [line.split()[1] for line in self.run("systemctl", "list-jobs", "--no-legend").splitlines()]
        return all(
            job.startswith(("etcd.", "multi-user.", "graphical.", "systemd-update-utmp")) for job in jobs
        )

    def _copy_images(self, images: Path) -> None:
        # Layers never change, so nodes share them, on disk and in memory. Only the indexes are copied.
        store = self.directory / "containerd"
        same_disk = images.stat().st_dev == store.stat().st_dev
        run("cp", "-al" if same_disk else "-a", f"{images}/.", store)
        for index in images.glob("*/*.db"):
            run("cp", "--remove-destination", index, store / index.relative_to(images))

    def _specification(self, hostname: str, binds: Mapping[str, Path]) -> dict[str, Any]:
        def mount(destination: str, kind: str, *options: str) -> dict[str, Any]:
            return {"destination": destination, "type": kind, "source": kind, "options": list(options)}

        def bind(destination: str, source: Path, *options: str) -> dict[str, Any]:
            return {
                "destination": destination,
                "type": "bind",
                "source": str(source),
                "options": ["bind", *options],
            }

        # runc refuses mounts under /proc, so the node makes them itself before it starts systemd.
        boot = ["mount --bind /proc/sys /proc/sys", "mount -o remount,bind,ro /proc/sys"]
        for number, (setting, value) in enumerate(_KERNEL_SETTINGS.items()):
            boot += [
                f"echo {value} > /run/kernel{number}",
                f"mount --bind /run/kernel{number} /proc/sys/{setting}",
            ]
        # Each start is a boot of its own.
        boot += [
            "cat /proc/sys/kernel/random/uuid > /run/boot_id",
            "mount --bind /run/boot_id /proc/sys/kernel/random/boot_id",
        ]
        boot += ["mount --make-rshared /", "exec /sbin/init"]
        return {
            "ociVersion": "1.0.2",
            "hostname": hostname,
            "root": {"path": "root"},
            "process": {
                "user": {"uid": 0, "gid": 0},
                "args": ["/bin/sh", "-ec", "; ".join(boot)],
                "env": ["PATH=/usr/sbin:/usr/bin", "container=quorate-lab"],
                "cwd": "/",
                "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), _CAPABILITIES),
            },
            "mounts": [
                mount("/proc", "proc"),
                mount("/dev", "tmpfs", "mode=755"),
                mount("/dev/pts", "devpts", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"),
                mount("/dev/shm", "tmpfs"),
                mount("/sys", "sysfs", "ro"),
                mount("/sys/fs/cgroup", "cgroup", "rw"),
                mount("/run", "tmpfs", "mode=755"),
                bind("/dev/kmsg", Path("/dev/null")),
                # An overlay cannot hold another overlay.
                bind("/var/lib/containerd", self.directory / "containerd"),
                bind("/var/lib/kubelet", self.directory / "kubelet"),
                *(bind(destination, source, "ro") for destination, source in binds.items()),
            ],
            "linux": {
                # Relative, so the node stays under the caller's control group.
                "cgroupsPath": f"quorate-lab-{self.name}",
                "resources": {"cpu": {"shares": 768}, "devices": [{"allow": False, "access": "rwm"}]},
                "namespaces": [
                    *({"type": kind} for kind in ("pid", "ipc", "uts", "mount", "cgroup")),
                    {"type": "network", "path": f"/run/netns/{network.namespace_of(self.name)}"},
                ],
            },
        }
