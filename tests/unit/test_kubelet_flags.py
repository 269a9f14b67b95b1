"""Which of a running kubelet's flags will be gone once it restarts with kubeadm's file."""

from __future__ import annotations

import os
import time
from types import SimpleNamespace

import pytest

from plugins.module_utils._kubelet import kubelet_settings
from plugins.module_utils._system import process, units

FLAG = "pod-infra-container-image"
SET = f"--{FLAG}=pause"


@pytest.mark.parametrize(
    ("by_kubeadm", "rewritten", "extra", "expected"),
    [
        (SET, False, "", True),
        ("", True, "", True),
        ("", True, f"# KUBELET_EXTRA_ARGS={SET}", True),
        ("", True, f"KUBELET_EXTRA_ARGS={SET}", False),
        ("", False, "", False),
    ],
    ids=["in its file", "taken out by an upgrade", "in a comment", "set by the user", "set by a wrapper"],
)
def test_whether_a_flag_is_only_from_kubeadm(tmp_path, monkeypatch, by_kubeadm, rewritten, extra, expected):
    own, users = tmp_path / "kubeadm-flags.env", tmp_path / "kubelet"
    own.write_text(f'KUBELET_KUBEADM_ARGS="{by_kubeadm}"\n')
    users.write_text(extra)
    os.utime(own, (time.time() - (10 if rewritten else 1000),) * 2)
    monkeypatch.setattr(kubelet_settings, "KUBEADM_FLAGS", own)
    monkeypatch.setattr(process, "find", lambda name: [SimpleNamespace(argv=("kubelet", SET), age=100)])
    monkeypatch.setattr(units, "text_of", lambda name: f"EnvironmentFile=-{own}\nEnvironmentFile=-{users}\n")
    assert (FLAG in kubelet_settings.only_from_kubeadm()) is expected
