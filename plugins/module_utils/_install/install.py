"""Installing kubeadm, the kubelet, kubectl and etcd at an exact version.

`fetch` does all that can fail for outside reasons, and alters nothing that runs or is installed.
`install` puts the binaries in place. Neither starts, stops or restarts a service.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Mapping

from .._contract import operations as ops
from .._contract.errors import QuorateError, Refused
from .._contract.names import VERSION
from .._kubelet.manifest import KUBERNETES_DIR
from .._system import units
from .._system.files import write_atomically
from . import apt, download, packages, staging
from .binaries import BINARIES, home, installed_version, interrupted, version_at
from .dnf import Dnf
from .packages import PackageManager
from .repositories import minor_of
from .source import WITHOUT_PACKAGES, Source
from .staging import STAGING

__all__ = ["STAGING", "fetch", "install", "installed_version", "interrupted", "staged_program"]


def staged_program(program: str, version: str) -> Path | None:
    """A binary of this version that can be run now: the staged one, or else the installed one."""
    version = _checked({program: version})[program]
    return staging.staged(program, version) or (
        home(program) if installed_version(program) == version else None
    )


@ops.handles(ops.Fetch)
def fetch(binaries: Mapping[str, str], source: ops.Origin) -> ops.Result:
    fetcher = _Fetcher(Source(source))
    fetched = fetcher.fetch(fetcher.pending(_checked(binaries)))
    return {"changed": bool(fetched), "fetched": fetched}


@ops.handles(ops.Install)
def install(binaries: Mapping[str, str], source: ops.Origin, bin_dir: str = "/usr/local/bin") -> ops.Result:
    """A program stays at the path that it has; `bin_dir` is for new ones that no package brings."""
    wanted, fetcher = _checked(binaries), _Fetcher(Source(source))
    if not os.path.isabs(bin_dir):
        raise Refused(f"The directory for binaries, {bin_dir!r}, is not absolute. Give it from /.")
    changed = apt.restore_holds()
    pending = fetcher.pending(wanted)
    fetcher.fetch(pending)

    by_package: dict[PackageManager, dict[str, str]] = {}
    copies: list[tuple[str, Path, Path]] = []
    for program, version in pending.items():
        manager = fetcher.managers.get(program)
        if manager and _package_would_be_used(program):
            by_package.setdefault(manager, {})[program] = version
        else:
            beside = (home(program) or Path(bin_dir, program)).parent
            for file in staging.files(program, staging.directory(program, version)):
                copies.append((program, file, _replaceable(beside / file.name)))

    for program, file, target in copies:
        staging.keep(program, target)
        write_atomically(target, file.read_bytes(), 0o755)
    for manager in sorted(by_package, key=lambda each: each.minor):
        for program in by_package[manager]:
            staging.keep(program, packages.BIN_DIR / program)
        manager.install(by_package[manager])
        # Neither the rpm nor `kubeadm join` enables a new node's kubelet, so a reboot would lose the node.
        if "kubelet" in by_package[manager] and not (KUBERNETES_DIR / "kubelet.conf").exists():
            units.enable("kubelet")

    for program, version in wanted.items():
        path = home(program) or Path(bin_dir, program)
        found = version_at(program, path)
        if found != version:
            raise QuorateError(
                f"After installing {program} {version}, {path} is {found or 'unusable'}. Repair it."
            )
        if fetcher.source.method != "none":
            changed |= units.ensure(program, path)
    return {"changed": changed or bool(pending), "installed": pending}


class _Fetcher:
    """Stages binaries by the source's method, and remembers which package manager has which."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.managers: dict[str, PackageManager] = {}
        self._kinds = [
            kind for kind in (apt.Apt, Dnf) if source.method in ("auto", kind.name) and kind.available()
        ]
        self._by_minor: dict[str, list[PackageManager]] = {}

    def pending(self, wanted: dict[str, str]) -> dict[str, str]:
        return {
            program: version
            for program, version in wanted.items()
            if installed_version(program) != version or self._is_half_installed(program, version)
        }

    def fetch(self, pending: dict[str, str]) -> dict[str, str]:
        """Returns what was not ready before. What can be refused without a download is refused first."""
        for program, version in pending.items():
            self._check(program, version)
        return {program: version for program, version in pending.items() if self._stage(program, version)}

    def _check(self, program: str, version: str) -> None:
        method = self.source.method
        if method == "none":
            raise Refused(
                f"{program} {version} is needed, but this host has {installed_version(program) or 'none'} "
                "and quorate_install_method is none. Install it yourself, or choose another method."
            )
        if method == "url" and not staging.staged(program, version):
            download.checksum(program, version, self.source)
        if method in ("auto", "apt", "dnf"):
            if program == "etcd":
                raise Refused(f"etcd {version} is not installed from packages. Set {WITHOUT_PACKAGES}.")
            if not self._kinds:
                missing = "neither apt nor dnf" if method == "auto" else f"no {method}"
                raise Refused(f"This host has {missing} to install {program} with. Set {WITHOUT_PACKAGES}.")

    def _stage(self, program: str, version: str) -> bool:
        if self.source.method == "directory":
            self._verify_copy(program, version)
            return False
        if self.source.method == "url":
            if staging.staged(program, version):
                return False
            download.stage(program, version, self.source)
            return True
        manager = self.managers[program] = self._choose_manager(program, version)
        if manager.is_staged(program, version):
            return False
        manager.stage(program, version)
        return True

    def _verify_copy(self, program: str, version: str) -> None:
        within, expected = staging.directory(program, version), self.source.sha256(program, version)
        if expected and (within / program).is_file():
            staging.check_sha256(within / program, expected, f"{program} from quorate_install_directory")
        staging.prove(program, version, within, "quorate_install_directory")

    def _candidates(self, version: str) -> list[PackageManager]:
        minor = minor_of(version)
        return self._by_minor.setdefault(minor, [kind(minor, self.source.repository) for kind in self._kinds])

    def _choose_manager(self, program: str, version: str) -> PackageManager:
        candidates = self._candidates(version)
        candidates = [each for each in candidates if each.owns(program)] or candidates
        reasons = []
        for manager in sorted(candidates, key=lambda each: not each.is_staged(program, version)):
            try:
                if manager.is_staged(program, version) or manager.revision(program, version):
                    return manager
            except Refused as refusal:
                reasons.append(str(refusal))
        raise Refused("\n".join([*reasons, f"To do without packages, set {WITHOUT_PACKAGES}."]))

    def _is_half_installed(self, program: str, version: str) -> bool:
        return program != "etcd" and any(
            isinstance(manager, apt.Apt) and manager.is_half_installed(program)
            for manager in self._candidates(version)
        )


def _checked(binaries: Mapping[str, str]) -> dict[str, str]:
    checked = {}
    for program, version in binaries.items():
        if program not in BINARIES:
            raise Refused(f"{program!r} cannot be installed. Choose from {', '.join(BINARIES)}.")
        checked[program] = version[1:] if str(version).startswith("v") else str(version)
        if not VERSION.fullmatch(checked[program]):
            raise Refused(f"{version!r} is no exact version of {program}. Give all three numbers.")
    return checked


def _package_would_be_used(program: str) -> bool:
    """False where the host runs the program from elsewhere. The package's binary is then copied there."""
    path = home(program)
    return not path or path.resolve() == (packages.BIN_DIR / program).resolve()


def _replaceable(path: Path) -> Path:
    if path.resolve().name != path.name:
        raise Refused(
            f"{path} is a link to {path.resolve()}, which may serve other programs too. "
            "Replace the link with a copy, or install the new version yourself."
        )
    return path
