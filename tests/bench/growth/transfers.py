"""A snapshot and a learner's catch-up with a large database, over a slow link, and halted midway."""

from __future__ import annotations

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.integration.etcd_cluster import EtcdCluster, make_pki, url_of
from tests.lab import programs
from tests.lab.shell import REPOSITORY, progress, run, wait_until, write

from .control_plane import ETCD
from .controller import Controller, Cost
from .hosts import Host

# The modules' `timeout`. The slow link makes each transfer last at least twice as long.
TIMEOUT = 20
# A module that outlasts a standstill by this much is taken to wait for ever.
_PATIENCE = 4 * TIMEOUT


def measure(scratch: Path, megabytes: int) -> Iterator[dict[str, Any]]:
    directory = scratch / f"etcd-{megabytes}"
    directory.mkdir()
    flags = {"quota-backend-bytes": 8 << 30, "snapshot-count": 20, "max-wals": 1}
    flags |= {"heartbeat-interval": 250, "election-timeout": 5000}
    cluster = EtcdCluster(programs.etcd(ETCD), directory, make_pki(directory), flags)
    with closing(cluster), closing(Host(directory, "etcd1")) as host:
        with progress(f"filling etcd with {megabytes} MB"):
            _fill(cluster, megabytes)
        size = cluster[0].status()["dbSize"]
        bench = _Bench(cluster, host, Controller(directory / "controller", [host]), size)
        bench.controller.list_hosts({"etcd": {host.name: host.address}})
        for job, work in (("snapshot", bench.snapshot), ("learner", bench.catch_up)):
            for stops in (True, False):
                cost, result = work(stops)
                yield {
                    "job": job + ", halted" * stops,
                    "size": megabytes,
                    "database_bytes": size,
                    "stops": stops,
                    **({"gave_up_after": round(bench.gave_up_after, 1)} if stops else {}),
                    "timeout": TIMEOUT,
                    "error": result["msg"] if cost.status else "",
                    **cost.figures,
                }
    shutil.rmtree(directory)


def _fill(cluster: Any, megabytes: int) -> None:
    voter, tls = cluster.node(), cluster.tls
    cluster.bootstrap()
    filler = (sys.executable, "-m", f"{__package__}.filler", voter.url, tls.ca, tls.cert, tls.key)
    run(*filler, str(megabytes), cwd=REPOSITORY, timeout=1800)
    # A restart drops the log, so that a learner needs the whole database.
    voter.kill()
    voter.start()
    wait_until("etcd to open its database", lambda: voter.status().get("leader"), 600)


@dataclass
class _Bench:
    cluster: Any
    host: Host
    controller: Controller
    size: int
    # How long the last halted transfer's module went on.
    gave_up_after: float = 0

    def snapshot(self, stops: bool) -> tuple[Cost, dict[str, Any]]:
        voter, tls, backups = self.cluster[0], self.cluster.tls, self.host.directory / "backups"
        relay = self.cluster.relay(voter.client_port)
        relay.bytes_per_second = self.size / (2 * TIMEOUT)
        settings = {
            "DATA_DIR": voter.data_dir,
            "ADVERTISE_CLIENT_URLS": url_of(relay.port),
            "TRUSTED_CA_FILE": tls.ca,
            "CERT_FILE": tls.cert,
            "KEY_FILE": tls.key,
        }
        write(self.host.path("/etc/etcd.env"), "".join(f"ETCD_{k}={v}\n" for k, v in settings.items()))
        params = {
            "directory": str(backups),
            "cluster_id": f"{voter.status()['header']['cluster_id']:x}",
            "members": [voter.id],
            "reason": "benchmark",
            "timeout": TIMEOUT,
        }
        halting = self._halting(backups, "*/snapshot.db", relay.block, relay.close)
        with halting if stops else nullcontext():
            cost, result = self.controller.module(
                self.host, "_call", operation={"name": "TakeBackup", "fields": params, "run_id": None}
            )
        if not cost.status:
            run(self.cluster.programs / "etcdutl", "snapshot", "status", result["snapshot"])
        shutil.rmtree(backups)
        return cost, result

    def catch_up(self, stops: bool) -> tuple[Cost, dict[str, Any]]:
        voter, learner = self.cluster[0], self.cluster.add_learner(relayed=True, start=False)
        learner.relay.bytes_per_second = self.size / (2 * TIMEOUT)
        learner.start(self.cluster.initial_cluster())
        # As roles/etcd_member/tasks/promote.yml calls it.
        options = {"peer_urls": [learner.peer_url], "timeout": TIMEOUT, "follow_progress": True}
        halting = self._halting(learner.data_dir, "member/snap/tmp*", learner.freeze, learner.relay.close)
        with halting if stops else nullcontext():
            cost, result = self.controller.module(
                self.host, "etcd_promote", **self.cluster.access(voter), **options
            )
        member_id, is_learner = voter.members()[learner.peer_url]
        if is_learner != bool(cost.status):
            raise AssertionError(f"etcd does not agree with the module: {result}")
        if is_learner:
            learner.kill()
            voter.ctl("member", "remove", member_id)
            self.cluster.nodes.remove(learner)
            shutil.rmtree(learner.data_dir)
        return cost, result

    @contextmanager
    def _halting(
        self, directory: Path, pattern: str, halt: Callable[[], None], hang_up: Callable[[], None]
    ) -> Iterator[None]:
        """Halt a transfer once its file has begun to grow. The connection stays open, but not for ever."""
        over = threading.Event()

        def has_begun() -> bool:
            return any(file.stat().st_size > 10**7 for file in directory.glob(pattern))

        def watch() -> None:
            wait_until("the transfer to begin", has_begun, _PATIENCE)
            halt()
            since = time.monotonic()
            if not over.wait(_PATIENCE):
                hang_up()
            self.gave_up_after = time.monotonic() - since

        with ThreadPoolExecutor() as pool:
            watching = pool.submit(watch)
            try:
                yield
            finally:
                over.set()
            watching.result()
