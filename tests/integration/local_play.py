"""One play of real Ansible, whose hosts are all this machine."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from tests.lab.shell import REPOSITORY


def run_locally(
    play: object, directory: Path, hosts: Sequence[str], *options: str
) -> subprocess.CompletedProcess[str]:
    (directory / "play.yml").write_text(json.dumps([play]))
    program = Path(sys.executable).with_name("ansible-playbook")
    return subprocess.run(
        [program, "-i", f"{','.join(hosts)},", "-c", "local", *options, "play.yml"],
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(REPOSITORY / "playbooks/collections")},
        cwd=directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
