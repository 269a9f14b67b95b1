"""Which settings of a kubelet count as its node's own, and that none of them leaves the node if secret."""

import json

import pytest

from plugins.module_utils._contract import operations as ops
from plugins.module_utils._kubelet.kubelet_settings import shareable
from tests.model.stories import ALL, sets
from tests.model.upgrade_stories import fetched, old

SHARED = """\
kind: KubeletConfiguration
evictionHard: {memory.available: 100Mi, nodefs.available: 10%}
healthzPort: 10248
logging: {flushFrequency: 0, options: {json: {infoBufferSize: "0"}}, verbosity: 0}
syncFrequency: 1m
"""
EVICTION = "evictionHard: {memory.available: 1Gi, nodefs.available: 10%}"


def kept(own, **patches):
    asked = fetched(old(hand_edits="keep")).odd(ALL, sets(cluster_kubelet=SHARED))
    plan = asked.odd(["w1"], sets(kubelet_configuration=own, kubelet_patches=patches)).plan()
    assert not plan.refusals, plan.refusals
    (call,) = (c for c in plan.steps[-1].sequences[0] if isinstance(c.operation, ops.ConfigureKubelet))
    return call.operation.kubelet_settings


@pytest.mark.parametrize(
    "own",
    [
        SHARED,
        SHARED.replace("\n", "\r\n"),
        f"# Why.\n---\n{SHARED}",
        '{"healthzPort": 10248}',
        "syncFrequency: 1m0s\ncrashLoopBackOff: {}\nimageMaximumGCAge: 0s\nlogging: {options: {text: {}}}",
        "resolvConf: /run/systemd/resolve/resolv.conf\ncontainerRuntimeEndpoint: unix:///run/crio/crio.sock",
    ],
)
def test_what_any_kubeadm_writes_is_no_edit(own):
    assert kept(own) == {}


@pytest.mark.parametrize(
    ("own", "edits"),
    [
        (f"{SHARED}maxPods: 200", {"maxPods": 200}),
        ("healthzPort: 0", {"healthzPort": 0}),
        ("failSwapOn: false", {"failSwapOn": False}),
        ("resolvConf: /etc/ours.conf", {"resolvConf": "/etc/ours.conf"}),
        ("syncFrequency: 30s", {"syncFrequency": "30s"}),
        (EVICTION, {"evictionHard": {"memory.available": "1Gi", "nodefs.available": "10%"}}),
    ],
)
def test_an_edit_is_kept(own, edits):
    assert kept(own) == edits


@pytest.mark.parametrize(
    "patch",
    [
        "evictionHard: {memory.available: 2Gi}",
        "podPidsLimit: 9\n---\nevictionHard: {memory.available: 1Gi}\n",
        '[{"op": "add", "path": "/evictionHard/memory.available", "value": "1Gi"}]',
    ],
)
def test_what_a_patch_sets_is_asked_for(patch):
    assert kept(f"{EVICTION}\nmaxPods: 200", kubeletconfiguration=patch) == {"maxPods": 200}


@pytest.mark.parametrize(
    "text",
    [
        "---\nmaxPods: 1\nstaticPodURLHeader:\n  Authorization:\n  - Bearer secret\n",
        '{"maxPods": 1, "staticPodURLHeader": {"Authorization": ["Bearer secret"]}}',
        '  "staticPodURLHeader": {Authorization: [Bearer secret]}\n  maxPods: 1',
    ],
)
def test_a_header_stays_on_its_node(text):
    shared = shareable(text, "a file")
    assert "secret" not in shared and json.loads(shared)["maxPods"] == 1
    assert shared != shareable(text.replace("secret", "another"), "a file")


def test_a_header_in_a_json_patch_stays_on_its_node():
    patch = '[{"op": "add", "path": "/staticPodURLHeader/Authorization", "value": ["Bearer secret"]}]'
    assert shareable(patch, "a file") == '[{"path": "/staticPodURLHeader/Authorization"}]'
