#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _call
short_description: Private. Carry out one operation on a host
description:
  - It is private to the collection's roles, and can change in any release.
  - Its action plugin sends the code along with the call. The host keeps what it has compiled of that code in
    memory, under C(/run), which makes a call several times cheaper than that of an ordinary module.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  operation:
    description: Its C(name) and C(fields), and the C(run_id) of the lock that the host holds.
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
import contextlib
import importlib
import json
import marshal
import os
import zlib
from importlib.machinery import ModuleSpec
from importlib.util import MAGIC_NUMBER
from types import ModuleType
from typing import Any

# Ansible fills this in. The action plugin encodes all that a user has written, so no quote can end it early.
ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""


class Importer:
    """Imports from sources by module name, in which None stands for a package."""

    def __init__(self, sources: "dict[str, str | None]", digest: str, cache: str) -> None:
        self._sources, self._cache = sources, cache
        self._stamp = MAGIC_NUMBER + digest.encode()
        self._compiled = self._load()
        self._kept = len(self._compiled)

    def find_spec(self, name: str, *_where: Any) -> "ModuleSpec | None":
        if name not in self._sources:
            return None
        return ModuleSpec(name, self, is_package=self._sources[name] is None)  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def get_source(self, name: str) -> str:
        return self._sources[name] or ""

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name not in self._compiled:
            file = f"/dev/null/{name.replace('.', '/')}.py"
            self._compiled[name] = marshal.dumps(
                compile(self.get_source(name), file, "exec", dont_inherit=True)
            )
        exec(marshal.loads(self._compiled[name]), module.__dict__)

    def keep(self) -> None:
        """A host that cannot keep it only compiles again."""
        if len(self._compiled) == self._kept:
            return
        partial = f"{self._cache}.{os.getpid()}"
        with contextlib.suppress(OSError):
            handle = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            try:
                with open(handle, "wb") as file:
                    file.write(self._stamp + marshal.dumps(self._compiled))
                os.replace(partial, self._cache)
            except OSError:
                os.unlink(partial)

    def _load(self) -> "dict[str, bytes]":
        with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open(self._cache, "rb") as file:
            status = os.fstat(file.fileno())
            private = status.st_uid == os.geteuid() and not status.st_mode & 0o077
            if private and file.read(len(self._stamp)) == self._stamp:
                return dict(marshal.loads(file.read()))
        return {}


def unpack(text: str) -> Any:
    return json.loads(zlib.decompress(binascii.a2b_base64(text)))


def launch(arguments: "dict[str, str]") -> None:
    importer = Importer(unpack(arguments["sources"]), arguments["digest"], arguments["cache"])
    sys.meta_path.insert(0, importer)
    facility = None if arguments.get("_ansible_no_log") else arguments.get("_ansible_syslog_facility")
    perform = importlib.import_module("quorate._dispatch").perform
    result = perform(**unpack(arguments["call"]), facility=facility)
    importer.keep()
    sys.stdout.write(f"\n{json.dumps(result, default=str)}\n")


# ansible-test runs the file as it stands.
if __name__ == "__main__" and ARGUMENTS.startswith("{"):
    launch(json.loads(ARGUMENTS))
