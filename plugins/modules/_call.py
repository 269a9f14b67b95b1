#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _call
short_description: Private. Carry out one operation on a host
description:
  - It is private to the collection's roles, and can change in any release.
  - Its action plugin sends the code along with the call, which is cheaper than an ordinary module.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  operation:
    description: Its C(name) and C(fields), the C(run_id) of the host's lock, and those that follow C(then).
    type: dict
    required: true
  fill:
    description: Fields that an earlier task has brought.
    type: dict
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

import sys

# A script on standard input imports from the login user's directory, as root. Even __future__ would come
# from there, hence the annotations in quotes.
while "" in sys.path:
    sys.path.remove("")

import binascii
import importlib
import json
import zlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Ansible fills this in. The action plugin encodes all that a user has written, so no quote can end it early.
ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""


class Importer:
    """Imports from sources by module name, in which None stands for a package."""

    def __init__(self, sources: "dict[str, str | None]") -> None:
        self._sources = sources

    def find_spec(self, name: str, *_where: Any) -> "ModuleSpec | None":
        if name not in self._sources:
            return None
        return ModuleSpec(name, self, is_package=self._sources[name] is None)  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def get_source(self, name: str) -> str:
        return self._sources[name] or ""

    def exec_module(self, module: ModuleType) -> None:
        file = f"/dev/null/{module.__name__.replace('.', '/')}.py"
        exec(compile(self.get_source(module.__name__), file, "exec", dont_inherit=True), module.__dict__)


def unpack(text: str) -> Any:
    return json.loads(zlib.decompress(binascii.a2b_base64(text)))


def launch(arguments: "dict[str, str]") -> None:
    sys.meta_path.insert(0, Importer(unpack(arguments["sources"])))
    facility = None if arguments.get("_ansible_no_log") else arguments.get("_ansible_syslog_facility")
    perform = importlib.import_module("quorate._dispatch").perform
    result = perform(**unpack(arguments["call"]), facility=facility)
    sys.stdout.write(f"\n{json.dumps(result, default=str)}\n")


# ansible-test runs the file as it stands.
if __name__ == "__main__" and ARGUMENTS.startswith("{"):
    launch(json.loads(ARGUMENTS))
