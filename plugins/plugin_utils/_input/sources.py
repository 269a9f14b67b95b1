"""What Ansible knows of where its variables were set."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.inventory.host import Host

from .spelling import Spellings


class Sources:
    def __init__(self, loader: Any, manager: Any) -> None:
        self._loader, self._manager = loader, manager
        self.spellings = Spellings(self._texts, self._read)

    def inherited(self, host: str) -> set[str]:
        """The variables that a host has from its groups."""
        blank = Host(f"like {host}")
        for group in self._manager._inventory.get_host(host).get_groups():
            blank.add_group(group)
        return set(self._manager.get_vars(host=blank, include_hostvars=False))

    def _texts(self) -> Iterator[str]:
        extra = context.CLIARGS.get("extra_vars") or ()
        yield from (each for each in extra if not each.startswith("@"))
        paths = {*self._loader._FILE_CACHE, *(each[1:] for each in extra if each.startswith("@"))}
        for source in map(Path, context.CLIARGS.get("inventory") or ()):
            paths.update(map(str, source.rglob("*") if source.is_dir() else [source]))
        yield from map(self._read, paths)

    def _read(self, path: str) -> str:
        """Decrypted, if it is a vault. A pipe cannot be read again."""
        try:
            content: bytes = self._loader._get_file_contents(str(path))[0] if Path(path).is_file() else b""
        except (AnsibleError, OSError):
            return ""
        return content.decode(errors="replace")
