"""The lab's command line, behind `make lab-up`, `make lab-down`, `make demo` and the scenarios."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path

from . import client, cluster, inventory, probe, revision
from .network import ENDPOINT
from .shell import REPOSITORY, LabError
from .spec import Spec


def demo() -> int:
    """Grow one node to three under load."""
    cluster.up(Spec.sized("stacked", 1, 2, Spec.version))
    try:
        inventory.edit({"kube_control_plane": ["cp1", "cp2", "cp3"]})
        scale = [
            str(Path(sys.executable).with_name("ansible-playbook")),
            "-i",
            str(inventory.PATH),
            "playbooks/scale.yml",
        ]
        os.environ["ANSIBLE_STDOUT_CALLBACK"] = "quorate.controlplane.progress"
        subprocess.run([*scale, "--check"], cwd=REPOSITORY, stdin=subprocess.DEVNULL, check=True)
        probe.start()
        status = subprocess.run(scale, cwd=REPOSITORY, stdin=subprocess.DEVNULL).returncode
        figures = probe.stop()
        print(cluster.kubectl("get", "nodes"), f"Client load during the run: {figures}", sep="\n")
        return int(bool(status or figures.failures or figures.lost_writes))
    finally:
        cluster.down()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.lab")
    commands = parser.add_subparsers(dest="command", required=True)
    up = commands.add_parser("up", help="start a lab")
    up.add_argument("--layout", choices=("stacked", "external"), default="stacked")
    up.add_argument("--nodes", type=int, choices=range(1, 8), default=3)
    up.add_argument("--spare", type=int, choices=range(8), default=1)
    up.add_argument("--version", default=Spec.version)
    up.add_argument("--spec", type=Path, help="a YAML file with the fields of Spec, in place of the above")
    commands.add_parser("down", help="remove the lab, also after a crash")
    commands.add_parser("vacant", help="fail if a lab is running")
    commands.add_parser("demo", help=demo.__doc__)
    commands.add_parser("revision", help="the commit that a suite tests").add_argument("paths", nargs="*")
    load = commands.add_parser("probe", help="start or stop the load probe")
    load.add_argument("verb", choices=("start", "stop"))
    load.add_argument("--server", default=ENDPOINT, help="where the clients go")
    load.add_argument("--on", default="", help="the node in whose network they are")
    commands.add_parser("client", help="start the client-go client, and wait for the worker's pod, if any")
    group = commands.add_parser("group", help="set the hosts of an inventory group")
    group.add_argument("name")
    group.add_argument("hosts", nargs="*")
    commands.add_parser("kubectl", help="run kubectl in the lab").add_argument(
        "argv", nargs=argparse.REMAINDER
    )
    args = parser.parse_args()
    match args.command:
        case "up":
            sized = Spec.sized(
                args.layout, args.nodes, args.spare, args.version.removeprefix("v"), addons=True
            )
            cluster.up(Spec.read(args.spec) if args.spec else sized)
            print(f"The lab is up. Its inventory is {inventory.PATH}")
        case "down":
            cluster.down()
        case "vacant":
            cluster.require_vacant()
        case "demo":
            return demo()
        case "revision":
            print(revision.tested(*args.paths))
        case "probe":
            probe.start(server=args.server, on=args.on) if args.verb == "start" else print(probe.stop())
        case "client":
            client.start()
        case "group":
            inventory.edit({args.name: args.hosts})
        case "kubectl":
            print(cluster.kubectl(*args.argv), end="")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"lab: {error}")
