"""The collection as users get it: built, installed outside the checkout, and run by its full name."""

import json
import tarfile

import pytest

from tests import packaging
from tests.lab.shell import BIN, REPOSITORY
from tests.packaging import install, run

CODE = ("meta/*", "playbooks/*.yml", "plugins/**/*.py", "roles/**/*.yml")
OTHER = {"CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "changelogs", "docs"}


def play(home, playbook, *options, status):
    """The one host's SSH client is `false`, so nothing is ever connected to."""
    (home / "inventory.ini").write_text("[kube_control_plane]\ncp1 ansible_ssh_executable=false\n")
    output = run(home, BIN / "ansible-playbook", "-i", "inventory.ini", playbook, *options, status=status)
    assert "WARNING" not in output, output
    return output


def assert_only_the_product(names):
    assert {name.split("/")[0] for name in names} == OTHER | {pattern.split("/")[0] for pattern in CODE}
    assert {str(path.relative_to(REPOSITORY)) for each in CODE for path in REPOSITORY.glob(each)} <= names
    assert "playbooks/collections" not in names


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    return packaging.tarball(tmp_path_factory.mktemp("build"))


@pytest.fixture
def git_url(tmp_path_factory):
    return packaging.git_url(tmp_path_factory.mktemp("git"))


def test_the_tarball_holds_no_lab_tests_or_links(tarball):
    with tarfile.open(tarball) as archive:
        members = archive.getmembers()
    assert_only_the_product({member.name for member in members})
    assert [member.name for member in members if not (member.isfile() or member.isdir())] == []


@pytest.mark.parametrize("source", ["tarball", "git_url"])
def test_an_installed_playbook_refuses_a_misspelt_variable(source, request, tmp_path):
    installed = install(tmp_path, request.getfixturevalue(source))
    paths = list(installed.rglob("*"))
    assert_only_the_product({str(path.relative_to(installed)) for path in paths})
    assert [path for path in paths if path.is_symlink()] == []

    output = play(tmp_path, "quorate.controlplane.scale", "-e", "quorate_timout=30", status=2)
    assert "There is no variable quorate_timout. Did you mean quorate_timeout?" in output


def test_the_installed_loop_reports_an_unreachable_host(tarball, tmp_path):
    install(tmp_path, tarball)
    output = play(tmp_path, "quorate.controlplane.health", "-e", "quorate_report=report.json", status=2)
    assert "cp1: The host could not be inspected" in output
    assert json.loads((tmp_path / "report.json").read_text())["outcome"] == "unhealthy"


@pytest.mark.parametrize("pipelining", [True, False])
def test_an_installed_call_reaches_the_code_that_was_sent_with_it(tarball, tmp_path, pipelining):
    install(tmp_path, tarball)
    call = {"operation": {"name": "ReachPeers", "fields": {"peers": []}, "run_id": None}}
    bad = {"name": "ReleaseLock", "fields": {"guess": None}, "run_id": None}
    tasks = [
        {"quorate.controlplane._call": call, "check_mode": True, "register": "checked"},
        {"ansible.builtin.assert": {"that": "checked is skipped"}},
        {"quorate.controlplane._call": {"operation": bad}},
    ]
    (tmp_path / "play.yml").write_text(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
    )
    variables = {"ansible_remote_tmp": str(tmp_path / "remote"), "ansible_pipelining": pipelining}
    output = play(tmp_path, "play.yml", "-e", json.dumps(variables), status=2)
    assert "got an unexpected keyword argument 'guess'" in output
    assert not list(tmp_path.glob("remote/*"))
