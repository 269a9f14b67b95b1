"""What installing by apt and by dnf have in common.

Both work from a private view: a copy of the host's sources, moved to the wanted minor version, with
its own lists and downloads. So fetching alters none of the host's settings, and installing needs
nothing that was not fetched.
"""

from __future__ import annotations

import re
import shutil
from abc import ABC, abstractmethod
from pathlib import Path

from .._contract.errors import QuorateError, Refused
from .._system import files as _files, units
from .._system.command import find_program, run
from . import repositories, staging
from .source import redact

BIN_DIR = Path("/usr/bin")
_FORMAT = 1
_TIMEOUT = 1800
_ENVIRONMENT = {
    "DEBIAN_FRONTEND": "noninteractive",
    # systemctl then ignores the starts, stops and restarts that package scripts ask for.
    "SYSTEMD_OFFLINE": "1",
    "NEEDRESTART_SUSPEND": "1",
}


class PackageManager(ABC):
    """A package manager's view of one minor version. Packages are named as their binaries are."""

    name: str
    tools: tuple[str, ...]
    own_source: Path

    def __init__(self, minor: str, repository: str) -> None:
        self.minor = minor
        self.view = staging.STAGING / f"{self.name}-{minor}"
        self._repository = repository.replace("{minor}", minor)
        self._refresh_problem: str | None = None

    @classmethod
    def available(cls) -> bool:
        return all(map(find_program, cls.tools))

    def is_staged(self, program: str, version: str) -> bool:
        return bool(self._staged_revision(program, version) and staging.staged(program, version))

    def revision(self, program: str, version: str) -> str:
        """The newest package of this version, such as 1.33.4-1.1, according to fresh lists."""
        if self._refresh_problem is None:
            self._write_view()
            self._refresh_problem = self._refresh()
        offered = self._offered(program)
        for revision in offered:
            if re.fullmatch(rf"([0-9]+:)?{re.escape(version.replace('-', '~'))}(-.*)?", revision):
                return revision
        if not offered and re.search(r"EXPKEYSIG|[Ee]xpired", self._refresh_problem):
            raise Refused(
                f"{self.name} cannot use a source, because its signing key has expired. Fetch the key anew, "
                f"as when the repository was added, and run again: {self._refresh_problem}"
            )
        others = f"only {', '.join(offered[:8])}" if offered else "nor any other version"
        problem = f" Reading its sources gave: {self._refresh_problem}" if self._refresh_problem else ""
        raise Refused(
            f"{self.name} offers no {program} {version}, {others}. Choose a version that it has, add the "
            f"Kubernetes repository, or name it in quorate_package_repository.{problem}"
        )

    def stage(self, program: str, version: str) -> None:
        revision = self.revision(program, version)
        with staging.arriving(program, version, f"the package {program} {revision}") as scratch:
            self._download(program, revision, scratch)
        _files.write_record(self._record(program, version), _FORMAT, {"revision": revision})

    def install(self, binaries: dict[str, str]) -> None:
        """Install staged packages, and move the host's own sources to this minor."""
        self._follow()
        try:
            self._install({name: self._staged_revision(name, version) for name, version in binaries.items()})
        except QuorateError:
            # The lists may have gone stale, so the next try starts from fresh ones.
            for name, version in binaries.items():
                self._record(name, version).unlink()
            raise
        finally:
            units.reload()

    def _record(self, program: str, version: str) -> Path:
        return self.view / f"{program}-{version}.json"

    def _staged_revision(self, program: str, version: str) -> str:
        record = _files.read_record(self._record(program, version), _FORMAT)
        return str(record["revision"]) if record else ""

    def _wanted_sources(self) -> dict[Path, str]:
        sources = {path: _files.read_text(path) for path in self._source_files() if path.is_file()}
        others = {path: text for path, text in sources.items() if path != self.own_source}
        if self._repository and not repositories.minors(others):
            sources[self.own_source] = self._source_text(self._repository)
        return repositories.for_minor(sources, self.minor)

    def _write_view(self) -> None:
        sources = self._wanted_sources()
        copies = staging.make_directory(self.view) / "sources"
        shutil.rmtree(copies, ignore_errors=True)
        copies.mkdir()
        for number, (path, text) in enumerate(sources.items()):
            _files.write_atomically(copies / f"{number:03}-{path.name}", text)

    def _follow(self) -> None:
        for path, text in self._wanted_sources().items():
            if not path.exists():
                _files.write_atomically(path, text, 0o644 if redact(text) == text else 0o600)
            elif _files.read_text(path) != text:
                kept = _files.STATE_DIR / "sources" / f"{path.name}.{_files.timestamp()}"
                _files.write_atomically(_files.unused_name(kept), path.read_bytes())
                _files.write_atomically(path, text)

    @staticmethod
    def _run(*argv: str) -> str:
        try:
            return run(*argv, timeout=_TIMEOUT, env=_ENVIRONMENT)
        except QuorateError as error:
            raise type(error)(redact(str(error)), **error.details) from None

    @staticmethod
    def _query(*argv: str) -> str:
        """The answer of a tool that fails when it knows nothing of what was asked."""
        try:
            return run(*argv)
        except QuorateError as error:
            if error.details.get("rc") != 1:
                raise
            return ""

    @abstractmethod
    def owns(self, program: str) -> bool:
        """Whether the program's package is on this host."""

    @abstractmethod
    def _source_files(self) -> list[Path]: ...

    @abstractmethod
    def _source_text(self, repository: str) -> str:
        """A source file for quorate_package_repository."""

    @abstractmethod
    def _refresh(self) -> str:
        """Read the view's sources anew. Returns what went wrong, which need not concern our packages."""

    @abstractmethod
    def _offered(self, program: str) -> list[str]:
        """The revisions on offer, newest first."""

    @abstractmethod
    def _download(self, program: str, revision: str, scratch: Path) -> None:
        """Get the package and its dependencies into the view, and its program into `scratch`."""

    @abstractmethod
    def _install(self, revisions: dict[str, str]) -> None: ...
