"""etcd and Kubernetes binaries, from Debian and conda-forge, or else from their Go modules."""

from __future__ import annotations

import asyncio
import shutil
import tempfile
from functools import partial
from pathlib import Path

from . import golang
from .shell import LabError, cached, run, write

ETCD_SUITES = {"3.4.23": "bookworm", "3.5.16": "trixie", "3.5.30": "forky"}
SERVERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")


def debian_mirror() -> str:
    """The mirror that this machine's own apt uses."""
    targets = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").split()
    for uri in targets:
        if uri.rstrip("/").endswith("/debian"):
            return uri
    raise LabError("apt has no Debian mirror in its sources. The lab needs a Debian host.")


def _from_debian(suite: str, packages: list[str], target: Path) -> None:
    """Their programs. Nothing is installed."""
    with tempfile.TemporaryDirectory() as name:
        state = Path(name)
        (state / "lists/partial").mkdir(parents=True)
        keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
        write(
            state / "sources.list",
            f"deb [signed-by={keyring}] {debian_mirror()} {suite} main\n",
        )
        options = {
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": state / "lists",
            "Dir::State::Status": "/dev/null",
            "Dir::Cache": state,
            "Acquire::Languages": "none",
        }
        apt = ["apt-get", *(f"-o{key}={value}" for key, value in options.items())]
        run(*apt, "update")
        run(*apt, "download", *packages, cwd=state)
        for package in state.glob("*.deb"):
            run("dpkg-deb", "-x", package, state / "tree")
        for program in (state / "tree/usr/bin").iterdir():
            shutil.copy(program, target)


def promtool() -> Path:
    return cached("promtool", partial(_from_debian, "trixie", ["promtool"])) / "promtool"


def etcd(version: str) -> Path:
    """A directory with etcd, etcdctl and (from 3.5) etcdutl."""
    if version in golang.releases("etcd"):
        return cached(f"etcd-{version}", partial(golang.release, f"etcd-{version}"))
    if version not in ETCD_SUITES:
        offered = ", ".join([*ETCD_SUITES, *golang.releases("etcd")])
        raise LabError(f"The lab has no etcd {version}. Choose one of {offered}.")

    def build(target: Path) -> None:
        _from_debian(ETCD_SUITES[version], ["etcd-server", "etcd-client"], target)
        found = run(target / "etcd", "--version").split()[2]
        if found != version:
            raise LabError(
                f"Debian {ETCD_SUITES[version]} now has etcd {found}, not {version}. Update ETCD_SUITES."
            )

    return cached(f"etcd-{version}", build)


def kubernetes(version: str) -> Path:
    """A directory with kubeadm, kubelet, kubectl and the servers."""
    if version in golang.releases("kubernetes"):
        return cached(f"kubernetes-{version}", partial(golang.release, f"kubernetes-{version}"))

    async def fetch(prefix: Path) -> None:
        import rattler.exceptions

        specs = [f"kubernetes-{part}=={version}" for part in ("server", "node", "client")]
        try:
            records = await rattler.solve(
                ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
            )
        except rattler.exceptions.SolverError as error:
            raise LabError(f"conda-forge has no Kubernetes {version}: {error}") from None
        wanted = [record for record in records if record.name.normalized.startswith("kubernetes")]
        await rattler.install(wanted, prefix / "env", cache_dir=prefix / "packages", show_progress=False)

    def build(target: Path) -> None:
        with tempfile.TemporaryDirectory(dir=target) as name:
            asyncio.run(fetch(Path(name)))
            for program in ("kubeadm", "kubelet", "kubectl", *SERVERS):
                shutil.copy(Path(name, "env/bin", program), target)

    return cached(f"kubernetes-{version}", build, holding=SERVERS)
