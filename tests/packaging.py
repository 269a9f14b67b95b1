"""Building and installing the collection as a user would."""

import os
import subprocess

from tests.lab.shell import BIN, REPOSITORY


def run(home, *argv, status=0):
    """Runs a program in `home`, with none of this user's Ansible or git settings and collections."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE", "GIT"))}
    (home / "ansible.cfg").write_text("[defaults]\ncollections_path = .\ncollections_scan_sys_path = false\n")
    done = subprocess.run(
        argv,
        env={**inherited, "HOME": str(home)},
        cwd=home,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def install(home, source):
    run(home, BIN / "ansible-galaxy", "collection", "install", source)
    return home / "ansible_collections/quorate/controlplane"


def tarball(home):
    run(home, BIN / "ansible-galaxy", "collection", "build", REPOSITORY)
    (built,) = home.glob("*.tar.gz")
    return built


def git_url(home):
    """A repository of the working tree, so that changes count before they are committed."""
    git = ("git", f"--git-dir={home}/scratch.git", f"--work-tree={REPOSITORY}")
    run(home, "git", "init", "--bare", "scratch.git")
    run(home, *git, "add", "--all")
    run(home, *git, "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Test")
    return f"git+file://{home}/scratch.git"
