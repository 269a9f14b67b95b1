"""What a target's real programs say, and what the table of releases says of them."""

import re
import shutil
import subprocess

import pytest

from plugins.module_utils._contract import releases
from plugins.module_utils._contract.configuration import V1BETA4
from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._contract.names import CONTROL_PLANE, FORESEEING
from plugins.module_utils._install import staging
from plugins.module_utils._kube import kubeadm
from plugins.module_utils._system import lock as _lock
from plugins.module_utils._upgrade import foresight
from tests.lab import programs
from tests.lab.shell import run

TARGET = "1.33.4"


@pytest.fixture
def state(tmp_path, monkeypatch):
    state = tmp_path / "state"
    monkeypatch.setattr(_lock, "DIRECTORY", tmp_path / "run")
    monkeypatch.setattr(foresight, "TRIAL", state / "trial")
    monkeypatch.setattr(staging, "STAGING", state / "staged")
    for module in (foresight, staging):
        monkeypatch.setattr(module, "STATE_DIR", state)
    return state


def lend(version):
    for name in FORESEEING:
        (foresight.TRIAL / f"{name}-{version}").mkdir(parents=True)
        shutil.copy(programs.kubernetes(TARGET) / name, foresight.TRIAL / f"{name}-{version}")


def test_the_programs_tell_their_images_and_rejections_and_are_gone_again(state):
    verdicts = {
        "--max-pods=": "",
        "--config=": "",
        "--network-plugin=": "unknown flag",
        "--feature-gates=AppArmor=true": "unrecognized feature gate",
        "--feature-gates=SidecarContainers=true": "",
        "--feature-gates=SidecarContainers=false": "feature is locked to true",
        "--feature-gates=WatchList=false": "",
    }
    basis = {"imageRepository": "mirror.example.org", "dns": {"imageTag": "v1.11.9"}}
    lend(TARGET)
    foresight.foresee(TARGET, basis, list(verdicts), {"method": "directory"})
    addons = {
        "kube-proxy": "mirror.example.org/kube-proxy:v1.33.4",
        "coredns": "mirror.example.org/coredns:v1.11.9",
    }
    assert foresight.read() == {
        TARGET: {"basis": basis, "etcd_tag": "3.5.21-0", "addons": addons, "rejections": verdicts}
    }
    assert not state.exists()


def test_programs_of_another_version_are_refused_and_gone_again(state):
    lend("1.33.99")
    with pytest.raises(Refused, match=r"is 1\.33\.4, not 1\.33\.99"):
        foresight.foresee("1.33.99", {}, [], {"method": "directory"})
    assert not state.exists() and not foresight.read()


@pytest.mark.parametrize("component", CONTROL_PLANE)
def test_the_kubelet_knows_the_feature_gates_of_the_control_plane(component):
    own, kubelets = (
        set(re.findall(r"(\w+)=true\|false \([A-Z]", run(programs.kubernetes(TARGET) / name, "--help")))
        for name in (component, "kubelet")
    )
    assert len(own) > 100 and own <= kubelets


def test_the_flags_that_the_table_calls_removed_are_unknown():
    for row in releases.kubernetes(TARGET):
        for component, flags in row.removed_flags.items():
            for flag in flags:
                argv = [programs.kubernetes(TARGET) / component, f"--{flag}=", "--version"]
                assert "unknown flag" in subprocess.run(argv, capture_output=True, text=True).stderr


def test_v1beta3_is_migrated_with_its_flags(state, monkeypatch):
    monkeypatch.setenv("PATH", str(programs.kubernetes(TARGET)), prepend=":")
    old = {
        "apiVersion": "kubeadm.k8s.io/v1beta3",
        "kind": "ClusterConfiguration",
        "kubernetesVersion": "v1.33.4",
    }
    new = kubeadm.migrated({**old, "apiServer": {"extraArgs": {"v": "2"}}})
    assert (new["apiVersion"], new["apiServer"]) == (
        V1BETA4,
        {"extraArgs": [{"name": "v", "value": "2"}]},
    )
