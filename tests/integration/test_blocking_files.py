"""No file that somebody has put in a directory makes an observation wait, or fills its memory."""

import fcntl
import hashlib
import os
import subprocess
import sys
import textwrap
import tracemalloc

import pytest

from plugins.module_utils._contract.observation import Host
from plugins.module_utils._observe import answers
from tests.lab.shell import REPOSITORY

_PRELUDE = """
from pathlib import Path
from plugins.module_utils._backup import backup, export
from plugins.module_utils._contract.errors import QuorateError
from plugins.module_utils._etcd import datadir, snapshot, stored
from plugins.module_utils._etcd.storage import wal
from plugins.module_utils._kube.kubeconfig import Kubeconfig
from plugins.module_utils._kubelet import logs
from plugins.module_utils._restore import restore
from plugins.module_utils._system import files as _files, https as _https, process, workspace as _workspace
"""
_KUBECONFIG = """
current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {certificate-authority: ca.crt}}]
users: [{name: a, user: {}}]
"""
_LOG = "member/wal/0000000000000000-0000000000000000.wal"
_IRREGULAR = "no regular file"


def outcome(directory, expression):
    """In a process of its own, which can be ended if it hangs."""
    program = _PRELUDE + textwrap.dedent(f"""
        import os
        os.chdir({str(directory)!r})
        try:
            print({expression})
        except (QuorateError, OSError) as error:
            print(error)
    """)
    return subprocess.check_output([sys.executable, "-c", program], cwd=REPOSITORY, text=True, timeout=30)


@pytest.mark.parametrize(
    ("pipe", "expression", "said"),
    [
        ("one/backup.json", "backup.listing('.')", "[]"),
        ("one/backup.json", "backup.check('one')", _IRREGULAR),
        ("snapshot.db", "backup.check('snapshot.db')", _IRREGULAR),
        ("snapshot.db", "_files.sha256_of(Path('snapshot.db'))", _IRREGULAR),
        ("one.quorate", "export.import_backup('one.quorate', 'password', Path('new'))", _IRREGULAR),
        ("marks.json", "_files.read_record(Path('marks.json'), 1)", _IRREGULAR),
        (_LOG, "datadir.identity(Path('.'))", "{'cluster_id': '', 'member_id': ''}"),
        (_LOG, "wal.Tail(Path('member/wal'), 0)", _IRREGULAR),
        ("member/snap/db", "restore.progress('.')", "None"),
        ("member/snap/db", "stored.members(Path('.'))", "[]"),
        ("0.log", "logs.last_lines(Path('0.log'))", "[]"),
        ("ca.crt", "Kubeconfig(Path('admin.conf')).pem('certificate-authority')", _IRREGULAR),
        ("pipe.pem", "_https.Tls('pipe.pem', '{tls.cert}', '{tls.key}').context()", _IRREGULAR),
        ("pipe.pem", "_https.Tls('{tls.ca}', 'pipe.pem', '{tls.key}').context()", _IRREGULAR),
        ("pipe.pem", "_https.Tls('{tls.ca}', '{tls.cert}', 'pipe.pem').context()", _IRREGULAR),
    ],
)
def test_a_pipe_is_not_waited_for(tmp_path, tls, pipe, expression, said):
    (tmp_path / "admin.conf").write_text(_KUBECONFIG)
    (tmp_path / pipe).parent.mkdir(parents=True, exist_ok=True)
    os.mkfifo(tmp_path / pipe)
    assert said in outcome(tmp_path, expression.format(tls=tls))


def test_a_read_that_never_ends_is_given_up_and_does_not_hold_the_process(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    said = outcome(tmp_path, "backup.unless_stalled(Path('pipe').read_bytes, '/backups', 0.1)")
    assert said.startswith("/backups could not be read within 0.1 s.")


def test_a_directory_that_another_program_has_locked_is_given_up(tmp_path):
    handle = os.open(tmp_path, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_SH)
        entered = "_workspace.workspace(Path('.')).__enter__()"
        assert "lslocks" in outcome(tmp_path, f"setattr(_workspace, '_PATIENCE', 0.1) or {entered}")
    finally:
        os.close(handle)
    assert not list(tmp_path.iterdir())


def test_a_lone_snapshot_is_hashed_as_a_stream(tmp_path):
    content, path = os.urandom(32 << 20), tmp_path / "snapshot.db"
    path.write_bytes(content)
    tracemalloc.start()
    try:
        host = Host("any")
        answers.reconfiguration(host, {"files": [str(path)]})
        assert tracemalloc.get_traced_memory()[1] < 3 << 20
    finally:
        tracemalloc.stop()
    assert host.answers.files[str(path)]["sha256"] == hashlib.sha256(content).hexdigest()
