"""The pure parts of rotation, of the kubelets' settings and of pruning, and the new kinds of value."""

import time
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given, strategies as st

from plugins.module_utils._backup.fetched import newest_in, prune
from plugins.module_utils._contract import configuration, encryption
from plugins.module_utils._rotation.staging import Material, arranged
from plugins.plugin_utils._input import settings

KEYS = st.sampled_from("abc")
DOCUMENTS = st.dictionaries(
    KEYS, st.recursive(st.integers(0, 2), lambda e: st.dictionaries(KEYS, e), max_leaves=4)
)
PATCHES = st.dictionaries(
    KEYS, st.recursive(st.none() | st.integers(0, 2), lambda e: st.dictionaries(KEYS, e), max_leaves=4)
)


@given(DOCUMENTS, PATCHES)
def test_a_patch_is_undone_and_has_nothing_to_undo_once_it_is_applied(document, patch):
    after = configuration.patched(document, patch)
    assert configuration.patched(after, configuration.undoing(document, patch)) == document
    assert configuration.undoing(after, patch) == {}


@pytest.mark.parametrize(
    ("bundle", "phase", "expected"),
    [
        ("old other", "accept", "old other new"),
        ("old other new", "use", "new old other"),
        ("new old other", "drop", "new other"),
        ("new old", "accept", "new old"),
        ("new", "use", "new"),
    ],
)
def test_a_phase_orders_a_bundle_and_takes_no_later_one_back(bundle, phase, expected):
    assert (
        arranged(bundle.encode().split(), Material(b"", b"new", b"old"), phase, bytes).split()
        == expected.encode().split()
    )


def test_a_backups_keys_are_added_behind_those_in_use():
    def document(resource, name):
        keys = [{"name": name, "secret": "YQ=="}]
        return yaml.safe_dump(
            {"resources": [{"resources": [resource], "providers": [{"aescbc": {"keys": keys}}]}]}
        )

    merged = encryption.with_readers(document("secrets", "new"), "", document("configmaps", "old"))
    rules = encryption.rules_of(yaml.safe_dump(merged), "")
    assert {resource: list(map(encryption.prefix_of, keys)) for resource, keys in rules.items()} == {
        "secrets": ["aescbc:v1:new", "identity"],
        "configmaps": ["identity", "aescbc:v1:old"],
    }


@pytest.mark.parametrize(("keep", "left"), [(0, "12359"), (1, "5"), (3, "235"), (4, "1235")])
def test_only_our_own_older_copies_are_pruned(tmp_path, keep, left):
    (tmp_path / "cp1").mkdir()
    copies = {day: tmp_path / f"cp1/2030010{day}T000000Z.quorate" for day in "12359"}
    for path in (*copies.values(), renamed := tmp_path / "cp1/20200101T000000Z-kept.quorate"):
        path.touch()
    prune(copies["5"], keep)
    assert set((tmp_path / "cp1").iterdir()) == {renamed, *(copies[day] for day in left)}
    assert newest_in(tmp_path) == [copies[left[-1]]]


@pytest.mark.parametrize(
    "value", ["2030-01-31T06:00+01:00", "2030-01-31 05:00:00Z", datetime(2030, 1, 31, 5, tzinfo=UTC)]
)
def test_a_deadline_as_a_date(value):
    assert settings.read({"quorate_deadline": value})[0].deadline == 1896066000


def test_a_deadline_from_now_and_a_boolean_for_a_reboot():
    read, _problems = settings.read({"quorate_deadline": "1h30m", "quorate_reboot": True})
    assert (round(read.deadline - time.time(), -2), read.reboot) == (5400, "always")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("deadline", yaml.safe_load("22:30")),
        ("deadline", "06:00"),
        ("deadline", "2030-01-31"),
        ("reboot", "maybe"),
        ("rotate", "kms"),
        ("kubelet_config", {"providerID": "a"}),
        ("kubelet_config", {"staticPodURLHeader": {"token": ["hunter2"]}}),
    ],
)
def test_a_value_that_will_not_do(name, value):
    (problem,) = settings.read({f"quorate_{name}": value})[1]
    assert "will not do" in problem and "hunter2" not in problem


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("quorate_kubelet_args", "Did you mean quorate_kubelet_config?"),
        ("quorate_kube_proxy_args", "Rename it"),
        ("quorate_shceduler_args", "Did you mean quorate_scheduler_args?"),
        ("quorate_api_server_args", "Did you mean quorate_apiserver_args?"),
        ("quorate_coredns_args", "Rename it"),
    ],
)
def test_no_suggestion_names_another_component(name, advice):
    assert advice in settings.misspellings([name])[0]
