import json
import shutil
import subprocess
import sys

import pytest

from plugins.module_utils._system import lock as _lock
from tests.integration.etcd_cluster import VERSIONS, EtcdCluster, make_pki
from tests.lab import programs
from tests.lab.shell import REPOSITORY

# Ansible's wrapper runs a module the same way. The lock moves, so that no test touches this host's own.
_RUNNER = """
import pathlib, runpy, sys
from plugins.module_utils._system import lock as _lock
_lock.DIRECTORY = pathlib.Path(sys.argv.pop())
_lock.HOLDER = _lock.DIRECTORY / "holder.json"
runpy.run_module("plugins.modules." + sys.argv.pop(), run_name="__main__")
"""


def pytest_addoption(parser):
    parser.addoption(
        "--replay", type=int, default=0, metavar="N", help="also replay the model's first N seeded traces"
    )
    parser.addoption("--etcd", metavar="MINOR", help="only the tests on this etcd, such as 3.7")


def pytest_collection_modifyitems(config, items):
    """The newest etcd does not fit into CI, so it has a command of its own."""

    def is_wanted(item):
        version = str(item.callspec.params.get("version")) if hasattr(item, "callspec") else ""
        return version.startswith(f"{minor}.") if minor else version != VERSIONS[-1] or replays

    minor, replays = config.getoption("etcd"), config.getoption("replay")
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    return make_pki(tmp_path_factory.mktemp("pki"))


@pytest.fixture(params=VERSIONS)
def version(request):
    """A test of the collection's own logic, not of etcd's, overrides this with one version."""
    return request.param


@pytest.fixture
def etcd(version, tls, tmp_path_factory):
    """Makes clusters. One of size 0 is for the test to fill and bootstrap."""
    clusters = []

    def make(size, relayed=False, **flags):
        flags = {name.replace("_", "-"): value for name, value in flags.items()}
        cluster = EtcdCluster(programs.etcd(version), tmp_path_factory.mktemp("etcd"), tls, flags)
        clusters.append(cluster)
        for _ in range(size):
            cluster.node(relayed)
        return cluster.bootstrap()

    yield make
    for cluster in clusters:
        cluster.close()
        for node in cluster.nodes:
            shutil.rmtree(node.data_dir, ignore_errors=True)


@pytest.fixture
def module(tmp_path):
    """Runs a module in a process of its own, and gives its result."""

    def run(name, access, /, check=False, **options):
        arguments = {**access, **options, "_ansible_check_mode": check, "_ansible_diff": True}
        done = subprocess.run(
            [sys.executable, "-c", _RUNNER, name, tmp_path / "lock"],
            input=json.dumps({"ANSIBLE_MODULE_ARGS": arguments}),
            capture_output=True,
            text=True,
            cwd=REPOSITORY,
            timeout=120,
        )
        assert not done.stderr, done.stderr
        return {"failed": False, "changed": False, "msg": "", **json.loads(done.stdout)}

    return run


@pytest.fixture(autouse=True)
def _own_lock_holder(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(_lock, "HOLDER", tmp_path_factory.mktemp("state") / "holder.json")
