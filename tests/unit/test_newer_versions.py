import pytest

from plugins.module_utils._contract.observation import Kubelet
from plugins.module_utils._kubelet import kubelet_settings
from plugins.plugin_utils._goals.catalogue import GOALS
from plugins.plugin_utils._goals.upgrade import etcd_flags
from plugins.plugin_utils._input.versions import Version
from tests.model import drive
from tests.model.calls import Failed
from tests.model.situation import cluster
from tests.model.stories import ALL, sets
from tests.model.upgrade_stories import old, running, to_1_37


def unasked(**wish):
    return to_1_37(**wish).machine("cp1", foreseen=frozenset())


def test_the_plan_of_check_mode_is_the_one_that_runs():
    checked, turns = drive.run(unasked(), check_mode=True)
    assert [title.split()[0] for title in turns] == ["Observe", "Ask"]
    done, _turns = drive.run(unasked(expect_plan=checked.report.digest))
    assert done.report.outcome == "converged"
    # The order within a stage follows etcd's leader.
    assert {step["title"] for step in done.report.steps} == {step["title"] for step in checked.report.plan}


def test_check_mode_tells_whether_etcd_is_kept():
    kinds = [
        {step["kind"] for step in drive.run(unasked(keep_etcd=keep), check_mode=True)[0].report.plan}
        for keep in (False, True)
    ]
    assert kinds[0] - kinds[1] == {"upgrade_etcd", "check_v2_store", "unpin_etcd"}


def test_a_version_that_cannot_be_fetched_is_refused_without_a_lock():
    def fail(part):
        raise Failed("apt offers no kubeadm")

    run, turns = drive.run(unasked(), before=fail)
    assert (run.report.outcome, run.report.errors, len(turns)) == ("refused", ["apt offers no kubeadm"], 2)


def test_an_inquiry_without_effect_is_not_repeated():
    run, turns = drive.run(unasked().odd(ALL, sets(foresight={})))
    assert (run.report.outcome, len(turns)) == ("failed", 2)


def test_no_member_leaves_3_5_while_one_has_v2_data():
    asked = unasked(ignore_preflight_errors="all").machine("cp1", v2_data=True)
    run, _turns = drive.run(asked)
    assert run.report.errors == [
        "Check the v2 store and the stored members on cp1, cp2 and cp3: the v2 store has content"
    ]
    assert {asked.world.machines[name].version("etcd") for name in ALL} == {"3.5.33"}


@pytest.mark.parametrize("playbook", GOALS)
def test_every_playbook_names_an_untested_version(playbook):
    asked = running(cluster("stacked", 1), "cp1", plane="1.38.1", etcd="3.8.0").play(playbook)
    warnings = drive.run(asked, check_mode=True)[0].report.warnings
    assert [each.partition(":")[0] for each in warnings[:2]] == [
        "Kubernetes 1.38.1 is untested",
        "etcd 3.8.0 is untested",
    ]


@pytest.mark.parametrize("consent", [False, True])
def test_a_restore_of_an_untested_version_takes_consent(consent):
    wish = {"restore_from": "survivor", "restore_confirm": "kubernetes-ca", "restore_despite_quorum": True}
    asked = running(cluster("stacked", 1), "cp1", etcd="3.8.0").play(
        "restore", allow_untested=consent, **wish
    )
    assert [each.partition(":")[0] for each in asked.plan().refusals] == ["etcd 3.8.0 is untested"] * (
        not consent
    )


@pytest.mark.parametrize(("target", "waived"), [("1.34.9", []), ("1.35.4", ["SystemVerification"])])
def test_kubeadm_accepts_cgroup_v1_where_the_kubelet_does(target, waived):
    accepting = sets(
        cgroup_v1=True, kubelet=Kubelet(True), other_kubelet_configurations=["failCgroupV1: false"]
    )
    steps = old(size=1, at="1.34.3", kube_version=target).odd(["cp1", "w1"], accepting).plan().steps
    params = [vars(call.operation) for step in steps for sequence in step.sequences for call in sequence]
    assert [each["ignored"] for each in params if "ignored" in each] == [waived] * 3


@pytest.mark.parametrize(
    ("flags", "changes"),
    [
        ({"experimental-memory-mlock": "true", "memory-mlock": "false"}, {"experimental-memory-mlock": []}),
        (
            {"experimental-initial-corrupt-check": "0", "feature-gates": "LeaseCheckpoint=true"},
            {
                "experimental-initial-corrupt-check": [],
                "feature-gates": ["LeaseCheckpoint=true,InitialCorruptCheck=false"],
            },
        ),
        (
            {"experimental-initial-corrupt-check": "true", "feature-gates": "InitialCorruptCheck=false"},
            {"experimental-initial-corrupt-check": []},
        ),
        ({"enable-v2": "false", "experimental-enable-v2v3": "/v2"}, {"enable-v2": []}),
    ],
)
def test_a_flag_in_the_new_spelling_wins(flags, changes):
    listed = {name: [value] for name, value in flags.items()}
    assert etcd_flags.changes(listed, Version(3, 6, 16)) == changes
    assert etcd_flags.changes(listed, Version(3, 5, 33)) == {}


def test_an_obsolete_flag_leaves_kubeadms_file(tmp_path, monkeypatch):
    path = tmp_path / "kubeadm-flags.env"
    path.write_text(
        '# Ours\nKUBELET_KUBEADM_ARGS="--node-ip=10.0.0.1 --pod-infra-container-image=pause --v=2"\n'
    )
    monkeypatch.setattr(kubelet_settings, "KUBEADM_FLAGS", path)
    kubelet_settings.remove_kubeadm_flags(["pod-infra-container-image"])
    assert path.read_text() == '# Ours\nKUBELET_KUBEADM_ARGS="--node-ip=10.0.0.1 --v=2"\n'
