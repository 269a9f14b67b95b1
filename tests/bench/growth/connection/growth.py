from __future__ import annotations

import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: growth
short_description: The benchmark's way to its hosts, which logs each command
description:
  - A host with namespaces runs the module there, under the meter.
  - Thousands of workers cannot run. Each gives the answer that one real worker gave, under its own name.
options:
  host:
    description: The host's name. Under delegation, inventory_hostname would be that of the delegating host.
    vars: [{name: inventory_hostname_short}]
  address:
    description: The host's address.
    vars: [{name: ansible_host}]
  directory:
    description: Where the log is kept, with each host's command prefix and the worker's answer.
    env: [{name: GROWTH_DIRECTORY}]
extends_documentation_fragment:
  - connection_pipelining
"""


class Connection(ConnectionBase):  # type: ignore[misc]
    transport = "growth"
    has_pipelining = True

    def _connect(self) -> Connection:
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> Any:
        host, directory = self.get_option("host"), Path(self.get_option("directory"))
        log, prefix = directory / "calls.log", directory / f"{host}.json"
        if prefix.exists():
            meter = [sys.executable, "-IS", str(Path(__file__).parents[1] / "meter.py"), str(log), host]
            argv = [*meter, *json.loads(prefix.read_text()), "sh", "-c", cmd]
            done = subprocess.run(argv, input=in_data, capture_output=True)
            return done.returncode, done.stdout, done.stderr
        with log.open("a") as file:
            print(host, 0, 0, file=file)
        pattern = json.loads((directory / "pattern").read_text())
        answer = pattern["answer"].replace(pattern["name"], host)
        return 0, answer.replace(pattern["address"], self.get_option("address")).encode(), b""

    def put_file(self, in_path: str, out_path: str) -> None:
        status, _output, error = self.exec_command(
            f"cat > {shlex.quote(out_path)}", Path(in_path).read_bytes()
        )
        if status:
            raise AnsibleConnectionFailure(error.decode())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        raise AnsibleConnectionFailure("Nothing is fetched from the benchmark's hosts.")

    def close(self) -> None:
        pass
