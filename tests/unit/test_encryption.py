"""Reading an EncryptionConfiguration, and changing it so that each API server can read what is stored."""

from __future__ import annotations

import itertools
import json

import pytest

from plugins.module_utils._contract import encryption
from plugins.module_utils._contract.errors import Refused
from plugins.plugin_utils._goals.reconfigure import encryption as planner
from tests.model import drive, encryption as truth
from tests.model.encryption_stories import change, plans, text
from tests.model.explore import Explorer
from tests.model.state import CounterExample

MIXED = """
kind: EncryptionConfiguration
resources:
  - resources: [events]
    providers: [{identity: {}}]
  - resources: [secrets, widgets.example.org]
    providers:
      - kms: {apiVersion: v2, name: vault, endpoint: "unix:///kms.sock"}
      - aescbc: {keys: [{name: new, secret: YQ==}, {name: old, secret: Yg==}]}
  - resources: ["*.apps"]
    providers: [{secretbox: {keys: [{name: apps, secret: Yw==}]}}, {identity: {}}]
  - resources: ["*.*"]
    providers: [{aesgcm: {keys: [{name: rest, secret: ZA==}]}}]
"""


def prefixes(content, resource):
    return list(map(encryption.prefix_of, encryption.keys_for(encryption.rules_of(content, "f"), resource)))


@pytest.mark.parametrize(
    ("resource", "expected"),
    [
        ("events", ["identity"]),
        ("widgets.example.org", ["kms:v2:vault", "aescbc:v1:new", "aescbc:v1:old"]),
        ("deployments.apps", ["secretbox:v1:apps", "identity"]),
        ("configmaps", ["aesgcm:v1:rest"]),
    ],
)
def test_a_resource_gets_the_keys_of_its_nearest_rule(resource, expected):
    assert prefixes(MIXED, resource) == expected


def test_another_writer_changes_the_order_for_its_resource_alone():
    old = encryption.rules_of(MIXED, "f")["secrets"][-1]
    changed = encryption.with_writers(MIXED, "f", {"secrets": old})
    assert prefixes(changed, "secrets") == ["aescbc:v1:old", "kms:v2:vault", "aescbc:v1:new"]
    for resource in ("events", "deployments.apps", "configmaps"):
        assert prefixes(changed, resource) == prefixes(MIXED, resource)
    assert json.loads(changed)["resources"][-1]["resources"] == ["*.*"]


def test_a_writer_that_the_file_has_lost_is_refused():
    with pytest.raises(Refused, match="it lacks the aescbc key z"):
        encryption.with_writers(MIXED, "f", {"secrets": "aescbc:v1:z#0"})


@pytest.mark.parametrize("damage", ["{keys: [[", "{kees: [", "{keys: [3, "])
def test_a_broken_file_is_refused_without_quoting_it(damage):
    with pytest.raises(Refused) as caught:
        encryption.rules_of(MIXED.replace("aescbc: {keys: [", f"aescbc: {damage}"), "f")
    assert str(caught.value) == "f is no valid EncryptionConfiguration. Repair it."


def test_rules_show_no_secret():
    assert "YQ" not in str(encryption.rules_of(MIXED, "f"))


LISTS = ["", "a", "a-", "-a", "ab", "ba", "ba-", "b", "A"]


@pytest.mark.parametrize(("now", "wanted"), list(itertools.permutations(LISTS, 2)))
def test_a_change_is_refused_only_if_it_drops_a_needed_key_and_else_never_fails_a_read(now, wanted):
    for stored in {(now or "-")[0], now or "-"}:
        asked = change(now, wanted, stored)
        assert bool(asked.plan().refusals) == bool(set(stored) - set(wanted or "-"))
        for _, cut in drive.interruptions(asked):
            assert list(truth.unreadable(cut.world)) == []
        if not asked.plan().refusals:
            drive.run(asked)
            assert {each.encrypts_by for each in asked.world.machines.values()} == {wanted and text(wanted)}


def test_without_the_first_phase_the_model_finds_a_failed_read(monkeypatch):
    monkeypatch.setattr(planner, "accept", lambda _: None)
    with pytest.raises(CounterExample, match=r"13: the API server on cp. cannot read"):
        Explorer(plans()["Encryption is turned on"]).explore(0)
