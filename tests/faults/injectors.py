"""The faults. Each knows how to strike, how to prove that it struck, and how to heal."""

from __future__ import annotations

import contextlib
import re
import subprocess
import time
from dataclasses import dataclass
from typing import ClassVar

import psutil

from tests.lab import network, witness
from tests.lab.ansible import Play
from tests.lab.node import Node
from tests.lab.shell import LabError, run, wait_until

from . import truth
from .steps import Step

# quorate_timeout, in seconds. It is short so that a run which cannot succeed ends soon.
TIMEOUT = 60
_FROM_NODES = f'iifname "eth0" ip saddr != {network.GATEWAY}'
_NO_SPACE = "No space left on device"


@dataclass
class Fault:
    play: Play
    step: Step
    node: Node

    # For how many seconds it lasts, unless the run ends first.
    lasts: ClassVar[float] = 0
    # Whether it must be in place when the step begins.
    at_once: ClassVar[bool] = False

    def strike(self) -> None:
        raise NotImplementedError

    def proof(self) -> str:
        """What shows that it took effect, asked before it heals. Empty if it did not."""
        raise NotImplementedError

    def heal(self) -> None:
        """Most faults are over at once."""

    def output(self) -> str:
        return self.play.log.read_text()[self.step.position :]


class PlaybookKilled(Fault):
    def strike(self) -> None:
        self.play.kill()

    def proof(self) -> str:
        return "ansible-playbook ended by SIGKILL" if self.play.process.returncode == -9 else ""


class SshCut(Fault):
    """To the host on which a module is running, which need not be the one that is being changed."""

    lasts = 15

    def strike(self) -> None:
        with contextlib.suppress(LabError):
            wait_until("a module to run", self._aim, 2, interval=0.02)
        network.block(self.node.name, f"ip saddr {network.GATEWAY} tcp dport 22", verdict="reject")
        self.node.hang_up()

    def _aim(self) -> bool:
        for process in psutil.Process(self.play.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                words = process.cmdline() if process.name() in ("ssh", "sftp", "scp") else []
                for node in Node.existing():
                    if node.name != "lb" and {node.address, f"[{node.address}]"} & set(words):
                        self.node = node
                        return True
        return False

    def proof(self) -> str:
        noticed = "UNREACHABLE" in self.output() or self.play.process.poll()
        return f"the run lost {self.node.name}" if noticed and not _connects(None, self.node) else ""

    def heal(self) -> None:
        network.unblock(self.node.name)


class NodeKilled(Fault):
    """Every process ends at once, but the kernel lives on, so writes that were not synced survive."""

    lasts = 10

    def strike(self) -> None:
        # The run must notice by itself.
        self.node.kill(hang_up=False)

    def proof(self) -> str:
        return "" if self.node.is_running() else f"{self.node.name} has no process left"

    def heal(self) -> None:
        self.node.start()


class LeaderKilled(Fault):
    """systemd or the kubelet starts it again."""

    def strike(self) -> None:
        self.node, self._term = truth.leader()
        self.node.run("pkill", "-KILL", "-x", "etcd")

    def proof(self) -> str:
        wait_until("a new term", lambda: truth.leader()[1] > self._term)
        return f"{self.node.name} led in term {self._term}, and a later term has begun"


class Partition(Fault):
    """From every other node. The controller still reaches it."""

    lasts = 12

    def strike(self) -> None:
        network.block(self.node.name, _FROM_NODES)

    def proof(self) -> str:
        cut = not _connects(Node("lb"), self.node) and not _connects(self.node, Node("lb"))
        return f"no connection to or from {self.node.name} opens" if cut else ""

    def heal(self) -> None:
        network.unblock(self.node.name)


class OneWayPartition(Partition):
    """It reaches the other nodes, and they cannot reach it."""

    def strike(self) -> None:
        network.block(self.node.name, f"{_FROM_NODES} tcp dport {{ 22, 2379, 2380, 6443, 10250 }}")

    def proof(self) -> str:
        cut = not _connects(Node("lb"), self.node) and _connects(self.node, Node("lb"))
        return f"connections open from {self.node.name}, but not to it" if cut else ""


class FullDisk(Fault):
    """The directory becomes a small file system of its own, which a process keeps full."""

    lasts = 4 * TIMEOUT
    at_once = True

    def strike(self) -> None:
        snapshot = self.step.kind == "snapshot"
        self._directory = "/var/backups/quorate" if snapshot else "/etc/kubernetes"
        # A snapshot first checks for room, so its disk fills only once it is being written.
        begun = "[ -e .[!.]*/snapshot.db ]" if snapshot else "true"
        script = f"""mkdir -p {self._directory} /run/under /run/small
            mount --bind --make-private {self._directory} /run/under
            mount -t tmpfs -o size={"1g" if snapshot else "4m"} tmpfs /run/small
            {"" if snapshot else "cp -a /run/under/. /run/small"}
            mount --bind /run/small {self._directory}; umount /run/small"""
        self.node.run("bash", "-ec", script)
        # Shrinking fills a large file system at once, if the module holds still. Freed space is refilled.
        fill = f"""cd {self._directory}; until {begun}; do sleep 0.002; done
            pkill -STOP -x python3; mount -o remount,size=$(( $(df --output=used . | tail -1) + 4 ))k .
            pkill -CONT -x python3
            while sleep 0.02; do cat /dev/zero >> .filler; done"""
        self.node.run("systemd-run", "--unit=lab-filler", "--collect", "bash", "-c", fill.replace("$", "$$"))

    def proof(self) -> str:
        found = re.search(rf"(?i)[^\"\n]{{0,120}}{_NO_SPACE}", self.output())
        return f"the run said: {found.group().strip()}" if found else ""

    def heal(self) -> None:
        """What was written meanwhile moves to the real disk, as if that had been the full one."""
        script = f"""systemctl stop lab-filler; cd {self._directory}; rm -f .filler
            if [ {self._directory} = /etc/kubernetes ]; then
                (cd /run/under; find . -mindepth 1 -depth) | while read -r path; do
                    [ -e "$path" -o -L "$path" ] || rm -d "/run/under/$path"
                done
            fi
            cp -a . /run/under; cd /; umount --lazy {self._directory} /run/under"""
        self.node.run("bash", "-ec", script)


class SlowLearner(Fault):
    """The database takes longer than quorate_timeout to arrive, and the run must wait for it."""

    lasts = 10 * TIMEOUT
    at_once = True
    _MEGABYTES = 200

    @classmethod
    def prepare(cls) -> None:
        witness.write(truth.leader()[0].name, cls._MEGABYTES, 1 << 20)

    @staticmethod
    def tidy(voters: list[str]) -> None:
        """Make the database small again."""
        witness.etcdctl(
            voters[0], "compact", "--physical", str(witness.status(voters[0])["header"]["revision"])
        )
        for name in voters:
            witness.etcdctl(name, "--command-timeout=60s", "defrag")

    def strike(self) -> None:
        self._began = time.monotonic()
        rate = witness.status(truth.leader()[0].name)["dbSize"] // 1024 // (TIMEOUT + 15)
        network.block(self.node.name, f"{_FROM_NODES} limit rate over {rate} kbytes/second")

    def proof(self) -> str:
        seconds = time.monotonic() - self._began
        size = self.node.path("/var/lib/etcd/member/snap/db").stat().st_size >> 20
        slow = seconds > TIMEOUT and size >= self._MEGABYTES and "FAILED" not in self.output()
        return f"{size} MiB arrived in {seconds:.0f} s" if slow else ""

    def heal(self) -> None:
        network.unblock(self.node.name)


# Those that make a step fail come first, since the next run then offers the same step again.
FAULTS: dict[str, type[Fault]] = {
    "full_disk": FullDisk,
    "node_killed": NodeKilled,
    "ssh_cut": SshCut,
    "playbook_killed": PlaybookKilled,
    "partition": Partition,
    "one_way_partition": OneWayPartition,
    "leader_killed": LeaderKilled,
    "slow_learner": SlowLearner,
}


def _connects(source: Node | None, target: Node) -> bool:
    """From a node, or else from the controller."""
    namespace = network.namespace_of(source.name) if source else network.NAMESPACE
    try:
        run("ip", "netns", "exec", namespace, "nc.openbsd", "-z", target.address, "22", timeout=0.5)
    except (LabError, subprocess.TimeoutExpired):
        return False
    return True
