"""The commit under which a slow suite saves its results, so that it goes on only on the same code."""

from __future__ import annotations

import hashlib

from .shell import REPOSITORY, run

_ALWAYS = ("meta", "playbooks", "plugins", "roles", "tests/lab", "tests/checks.py", "tests/excuses.py")


def tested(*own: str) -> str:
    """The last that changed the collection, the lab or the suite's own paths, and any edits since."""

    def git(*argv: str) -> str:
        return run("git", *argv, "--", *_ALWAYS, *own, cwd=REPOSITORY)

    edits = git("diff", "HEAD")
    for name in git("ls-files", "--others", "--exclude-standard").splitlines():
        edits += name + hashlib.sha256((REPOSITORY / name).read_bytes()).hexdigest()
    commit = git("log", "-1", "--format=%H")[:12]
    return f"{commit}+{hashlib.sha256(edits.encode()).hexdigest()[:8]}" if edits else commit
