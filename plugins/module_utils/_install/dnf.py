"""Installing by dnf. Excludes and version locks are passed over for one command, and never edited."""

from __future__ import annotations

import re
from pathlib import Path

from .._contract.errors import QuorateError, Refused
from .._system.command import run_bytes
from .._system.pacing import sync_written
from .packages import PackageManager

_SOURCE_DIRECTORIES = ("/etc/yum.repos.d", "/etc/yum/repos.d", "/etc/distro.repos.d")
_CPIO_HEADER_BYTES = 110


class Dnf(PackageManager):
    name = "dnf"
    tools = ("dnf", "rpm")
    own_source = Path("/etc/yum.repos.d/quorate-kubernetes.repo")

    def owns(self, program: str) -> bool:
        return bool(self._installed(program))

    def _installed(self, program: str) -> str:
        return self._query("rpm", "--query", "--queryformat=%{VERSION}-%{RELEASE}", program)

    def _source_files(self) -> list[Path]:
        return [path for directory in _SOURCE_DIRECTORIES for path in sorted(Path(directory).glob("*.repo"))]

    def _source_text(self, repository: str) -> str:
        if not re.fullmatch(r"(https?|file)://\S+", repository):
            raise Refused(
                "For dnf, quorate_package_repository must be a base URL, such as URL/v{minor}/rpm/."
            )
        return (
            f"[quorate-kubernetes]\nname=Kubernetes\nbaseurl={repository}\nenabled=1\n"
            f"gpgcheck=1\ngpgkey={repository.rstrip('/')}/repodata/repomd.xml.key\n"
            "exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni\n"
        )

    def _dnf(self, *arguments: str) -> str:
        settings = {
            "reposdir": self.view / "sources",
            "cachedir": self.view / "cache",
            "keepcache": "1",
            "install_weak_deps": "0",
            # dnf 4 knows only the first, and dnf 5 only the second.
            "disable_excludes": "all,*",
        }
        options = (f"--setopt={key}={value}" for key, value in settings.items())
        return self._run("dnf", "--assumeyes", "--quiet", "--disableplugin=versionlock", *options, *arguments)

    def _refresh(self) -> str:
        try:
            self._dnf("makecache", "--refresh")
        except QuorateError as error:
            return str(error)
        return ""

    def _offered(self, program: str) -> list[str]:
        answer = self._dnf(
            "repoquery", "--available", "--queryformat=%{name} %{version}-%{release}\n", program
        )
        revisions = set(re.findall(rf"^{program} (\S+)$", answer, re.MULTILINE))
        return sorted(revisions, key=lambda text: [int(n) for n in re.findall("[0-9]+", text)], reverse=True)

    def _verb(self, program: str, revision: str) -> str:
        return "reinstall" if self._installed(program) == revision else "install"

    def _download(self, program: str, revision: str, scratch: Path) -> None:
        command = (self._verb(program, revision), "--downloadonly", f"{program}-{revision}")
        pattern = f"{program}-{revision}.*.rpm"
        self._dnf(*command)
        packages = list(self.view.rglob(pattern))
        if not packages:
            # dnf does not cache what a local repository holds.
            self._dnf(*command, f"--destdir={scratch}")
            packages = list(scratch.glob(pattern))
        for package in packages:
            sync_written(package)
        content = (
            _cpio_file(run_bytes("rpm2cpio", str(packages[0])), f"usr/bin/{program}") if packages else b""
        )
        if content:
            (scratch / program).write_bytes(content)

    def _install(self, revisions: dict[str, str]) -> None:
        commands: dict[str, list[str]] = {}
        for name, revision in revisions.items():
            commands.setdefault(self._verb(name, revision), []).append(f"{name}-{revision}")
        for verb, packages in commands.items():
            self._dnf(verb, *packages)


def _cpio_file(archive: bytes, wanted: str) -> bytes:
    """One file of a "new ASCII" archive, or nothing. Minimal hosts have no cpio program."""
    at = 0
    while archive.startswith(b"0707", at):
        size, name_size = int(archive[at + 54 : at + 62], 16), int(archive[at + 94 : at + 102], 16)
        at += _CPIO_HEADER_BYTES
        name = archive[at : at + name_size - 1]
        at = (at + name_size + 3) & ~3
        if name.lstrip(b"./") == wanted.encode():
            return archive[at : at + size]
        at = (at + size + 3) & ~3
    return b""
