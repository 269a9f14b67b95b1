"""Installing by apt. It drops the hold of a package that it changes, so holds are journalled."""

from __future__ import annotations

from pathlib import Path

from .._contract.errors import QuorateError, Refused
from .._system.command import run_bytes
from .._system.files import read_record, write_record
from .._system.pacing import sync_written
from .binaries import APT_JOURNAL
from .packages import PackageManager

_FORMAT = 1
_INSTALL = (
    *("install", "--yes", "--no-remove", "--no-install-recommends"),
    *("--allow-downgrades", "--allow-change-held-packages", "-oDPkg::Lock::Timeout=300"),
    *("-oDPkg::Options::=--force-confdef", "-oDPkg::Options::=--force-confold"),
)


def restore_holds() -> bool:
    """Put back the holds of an installation that has ended, in whatever way."""
    record = read_record(APT_JOURNAL, _FORMAT)
    if not record:
        return False
    # Even with no holds, this makes dpkg tidy up its own journal, without which apt will not go on.
    run_bytes("dpkg", "--set-selections", stdin="".join(f"{name} hold\n" for name in record["held"]).encode())
    APT_JOURNAL.unlink()
    return True


class Apt(PackageManager):
    name = "apt"
    tools = ("apt-get", "dpkg")
    own_source = Path("/etc/apt/sources.list.d/quorate-kubernetes.list")

    def owns(self, program: str) -> bool:
        return self._state(program)[0] not in ("not-installed", "config-files")

    def is_half_installed(self, program: str) -> bool:
        return self.owns(program) and self._state(program)[0] != "installed"

    def _state(self, program: str) -> tuple[str, str]:
        answer = self._query("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Version}", program)
        status, _space, revision = answer.partition(" ")
        return status or "not-installed", revision

    def _source_files(self) -> list[Path]:
        parts = self.own_source.parent
        return [Path("/etc/apt/sources.list"), *sorted([*parts.glob("*.list"), *parts.glob("*.sources")])]

    def _source_text(self, repository: str) -> str:
        if not repository.startswith("deb ") or "\n" in repository:
            raise Refused(
                "For apt, quorate_package_repository must be one source line, "
                "such as `deb [signed-by=KEYRING] URL/v{minor}/deb/ /`."
            )
        return repository + "\n"

    def _options(self) -> list[str]:
        settings = {
            "Dir::Etc::SourceList": "/dev/null",
            "Dir::Etc::SourceParts": self.view / "sources",
            "Dir::State::Lists": self.view / "lists",
            "Dir::Cache": self.view,
            "Dir::Cache::Archives": self.view / "archives",
            "Acquire::Languages": "none",
        }
        return [f"-o{key}={value}" for key, value in settings.items()]

    def _apt_get(self, *arguments: str, directory: Path = Path("/")) -> None:
        try:
            self._run("env", f"--chdir={directory}", "apt-get", "--quiet", *self._options(), *arguments)
        except QuorateError as error:
            # The command line is long, and only apt's own words help.
            words = str(error).partition("` ")[2]
            raise type(error)(f"apt-get {arguments[0]} {words}", **error.details) from None

    def _refresh(self) -> str:
        for name in ("lists", "archives"):
            (self.view / name / "partial").mkdir(parents=True, exist_ok=True)
        try:
            self._apt_get("update", "-oAPT::Update::Error-Mode=any", "-oAcquire::Retries=0")
        except QuorateError as error:
            return str(error)
        return ""

    def _offered(self, program: str) -> list[str]:
        rows = [
            line.split("|")
            for line in self._run("apt-cache", *self._options(), "madison", program).splitlines()
        ]
        return [row[1].strip() for row in rows if row[0].strip() == program and row[-1].endswith("Packages")]

    def _download(self, program: str, revision: str, scratch: Path) -> None:
        self._apt_get("download", f"{program}={revision}", directory=scratch)
        (package,) = scratch.glob("*.deb")
        sync_written(package)
        self._run("dpkg-deb", "--extract", str(package), str(scratch / "tree"))
        binary = scratch / "tree/usr/bin" / program
        if binary.is_file() and not binary.is_symlink():
            binary.rename(scratch / program)
        package.replace(self.view / "archives" / package.name)
        self._apt_get(*_INSTALL, "--download-only", f"{program}={revision}")

    def _install(self, revisions: dict[str, str]) -> None:
        # A package whose program was replaced by hand is up to date in apt's eyes.
        again = {name for name, revision in revisions.items() if self._state(name) == ("installed", revision)}
        write_record(APT_JOURNAL, _FORMAT, {"held": self._run("apt-mark", "showhold").split()})
        try:
            for names, options in ((set(revisions) - again, ()), (again, ("--reinstall",))):
                if names:
                    self._apt_get(
                        *_INSTALL, *options, *(f"{name}={revisions[name]}" for name in sorted(names))
                    )
        finally:
            restore_holds()
