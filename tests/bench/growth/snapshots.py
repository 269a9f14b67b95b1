"""`python -m tests.bench.growth.snapshots` measures the memory of each call that reads a large snapshot.

It exits with 1 if one misses the target.
"""

from __future__ import annotations

import argparse
import getpass
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from tests.integration.etcd_cluster import EtcdCluster, make_pki
from tests.lab import programs
from tests.lab.shell import REPOSITORY, run

from .control_plane import ETCD
from .targets import MODULE_MB

# The node's code, with the paths of this machine's own control plane moved into the scratch directory.
_NODE = """
import importlib, json, pathlib, sys
from plugins.module_utils._kubelet import manifest
from plugins.module_utils._system import files as _files, lock as _lock
root, module, function = pathlib.Path(sys.argv[1]), *sys.argv[2:]
_files.STATE_DIR, _lock.DIRECTORY = root / "state", root / "run"
manifest.KUBERNETES_DIR, manifest.MANIFEST_DIR = root / "kubernetes", root / "kubernetes/manifests"
from plugins.module_utils._etcd import local
_lock.HOLDER = root / "holder.json"
definition.ENV_FILE = root / "etcd.env"
call = getattr(importlib.import_module(f"plugins.module_utils.{module}"), function)
print(json.dumps(call(**json.load(sys.stdin))))
"""


def _call(root: Path, function: str, /, **params: Any) -> tuple[dict[str, Any], float]:
    """The result, and the peak RSS in MB."""
    meter = (sys.executable, "-IS", Path(__file__).with_name("meter.py"), root / "costs", "node")
    argv = [*meter, sys.executable, "-c", _NODE, root, *function.rsplit(".", 1)]
    output = subprocess.check_output(list(map(str, argv)), input=json.dumps(params).encode(), cwd=REPOSITORY)
    return json.loads(output), int((root / "costs").read_text().split()[-1]) * 1024 / 1e6


def _back_up(root: Path, megabytes: int) -> tuple[dict[str, Any], float]:
    flags = {"quota-backend-bytes": 8 << 30, "snapshot-count": 20, "max-wals": 1}
    flags |= {"heartbeat-interval": 250, "election-timeout": 5000}
    with tempfile.TemporaryDirectory(dir=root) as directory:
        cluster: Any = EtcdCluster(programs.etcd(ETCD), Path(directory), make_pki(root / "pki"), flags)
        with closing(cluster):
            voter, tls = cluster.node(), cluster.tls
            cluster.bootstrap()
            filler = (sys.executable, "-m", f"{__package__}.filler", voter.url, tls.ca, tls.cert, tls.key)
            run(*filler, str(megabytes), cwd=REPOSITORY, timeout=1800)
            settings = {"DATA_DIR": voter.data_dir, "ADVERTISE_CLIENT_URLS": voter.url}
            settings |= {"TRUSTED_CA_FILE": tls.ca, "CERT_FILE": tls.cert, "KEY_FILE": tls.key}
            (root / "etcd.env").write_text("".join(f"ETCD_{k}={v}\n" for k, v in settings.items()))
            identity = {"cluster_id": f"{voter.status()['header']['cluster_id']:x}", "members": [voter.id]}
            where = {"directory": str(root / "backups"), "name": "one"}
            taken = _call(root, "_backup.backup.take", **where, **identity, reason="benchmark", timeout=60)
    (root / "etcd.env").unlink()
    return taken


def _measure(root: Path, megabytes: int) -> Iterator[tuple[str, float]]:
    (root / "pki").mkdir()
    taken, peak = _back_up(root, megabytes)
    yield "take a backup", peak
    lone, backups = taken["snapshot"], str(root / "backups")
    asked = {
        "backup_dir": backups,
        "lock": None,
        "questions": {"files": [lone]},
        "with_pem": False,
    }
    seen, peak = _call(root, "_observe.observer.observe", **asked)
    if (
        json.loads(seen["observation"])["answers"]["files"][lone]["sha256"]
        != taken["files"]["snapshot.db"]["sha256"]
    ):
        raise AssertionError("The observation has not read the whole snapshot.")
    yield "observe a lone snapshot", peak
    yield "examine it for a restore", _call(root, "_restore.restorable.examine", path=lone)[1]
    yield "check a backup", _call(root, "_backup.backup.check", path=taken["path"])[1]
    where = {"password": "benchmark", "directory": str(root / "other")}
    (root / "other").mkdir()
    sealed, peak = _call(root, "_backup.export.export", path=taken["path"], owner=getpass.getuser(), **where)
    yield "export", peak
    yield "import", _call(root, "_backup.export.unseal", file=sealed["path"], **where)[1]


def main() -> int:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}.snapshots", description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2000)
    parser.add_argument("--scratch", type=Path, default="/dev/shm", help="a directory with 8 GB free")
    asked, missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory(dir=asked.scratch.absolute()) as root:
        for job, peak in _measure(Path(root), asked.megabytes):
            print(json.dumps({"job": job, "size": asked.megabytes, "rss_mb": round(peak, 1)}), flush=True)
            missed |= peak >= MODULE_MB
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
