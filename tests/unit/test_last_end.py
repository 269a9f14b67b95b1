import json
import os

import pytest

from plugins.module_utils._contract.names import telling_lines
from plugins.module_utils._kubelet import kubelet_settings, logs

# No process of this name runs.
COMPONENT = "not-a-program"


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Leaves the files that containerd and the kubelet keep of a container."""
    pod, links = tmp_path / "pods" / f"kube-system_{COMPONENT}-cp1_0a" / COMPONENT, tmp_path / "containers"
    pod.mkdir(parents=True)
    links.mkdir()
    (tmp_path / "kubelet.yaml").write_text(f"podLogsDir: {tmp_path}/pods\n")
    flags = {"config": [f"{tmp_path}/kubelet.yaml"], "root-dir": [f"{tmp_path}/root"]}
    monkeypatch.setattr(kubelet_settings, "flags", lambda: flags)
    monkeypatch.setattr(logs, "CONTAINER_LOGS", links)
    monkeypatch.setattr(logs, "_STATES", [(f"{tmp_path}/{{}}.status", "ExitCode")])

    def leave(number, line="", code=None, finished=1):
        log = pod / f"{number}.log"
        log.write_text(line and f"2026-01-01T00:00:00Z stderr F {line}\n")
        os.utime(log, (number, number))
        # The kubelet links the log only once the container has started.
        if code is not None:
            (links / f"{COMPONENT}-cp1_kube-system_{COMPONENT}-{number}.log").symlink_to(log)
            (tmp_path / f"{number}.status").write_text(json.dumps({"FinishedAt": finished, "ExitCode": code}))

    return leave


def test_there_is_no_exit_code_until_the_runtime_has_learnt_of_the_end(start):
    start(0, "connection refused", code=0, finished=0)
    assert logs.last_end(COMPONENT)["exit_code"] is None


@pytest.mark.parametrize("state", [{}, {"code": 0, "finished": 0}])
def test_a_container_that_has_no_process_yet_has_not_ended(start, state):
    start(0, "leaderelection lost", 1)
    start(1, **state)
    assert logs.last_end(COMPONENT) == {
        "restarts": 1,
        "exit_code": 1,
        "last_lines": ["leaderelection lost"],
    }


@pytest.mark.parametrize(("line", "code"), [("Error: unknown flag", 2), ("", 137)])
def test_the_newest_end_counts_even_if_it_was_silent(start, line, code):
    start(0, "leaderelection lost", 1)
    start(1, line, code)
    assert logs.last_end(COMPONENT) == {
        "restarts": 1,
        "exit_code": code,
        "last_lines": [line] if line else [],
    }


@pytest.mark.parametrize(
    "cause",
    [
        'E1229 15:06:05.888120       1 controllermanager.go:340] "leaderelection lost"',
        'E1229 15:06:05.888120       1 server.go:337] "Leaderelection lost"',
        'E1229 15:06:05.888120       1 controllermanager.go:267] "Error starting controllers" err="EOF"',
        'E1229 15:06:05.888120       1 run.go:72] "command failed" err="context deadline exceeded"',
        "F1229 15:06:05.888120       1 client_builder_dynamic.go:154] rpc error: code = Unavailable",
        "Error: unknown flag: --x",
    ],
)
def test_the_cause_of_an_exit_is_kept_whatever_follows_it(cause):
    noise = 'E1229 15:06:05.889001       1 reflector.go:200] "Failed to watch" err="context canceled"'
    farewells = ['I1229 15:06:05.889848       1 cleaner.go:91] "Shutting down CSR cleaner controller"'] * 40
    assert telling_lines([noise, cause, noise, *farewells]) == [cause, *farewells[-8:]]


def test_traces_are_looked_for_where_the_kubelet_keeps_them(start, tmp_path):
    start(0, "serving")
    (tmp_path / "root/pods/0a/containers" / COMPONENT).mkdir(parents=True)
    log = tmp_path / f"pods/kube-system_{COMPONENT}-cp1_0a/{COMPONENT}/0.log"
    assert logs.traces(COMPONENT) == [tmp_path / "root/pods/0a", log]
