"""Edits of kubeadm's ClusterConfiguration, in both of its formats."""

from __future__ import annotations

import copy
from typing import Any

import pytest

from plugins.module_utils._contract import configuration
from plugins.module_utils._contract.names import APISERVER

MOUNT = {"name": "audit", "hostPath": "/a", "mountPath": "/a"}
each_format = pytest.mark.parametrize("version", ["v1beta3", "v1beta4"])


def _args(version: str, **flags: str) -> object:
    return (
        flags if version == "v1beta3" else [{"name": name, "value": value} for name, value in flags.items()]
    )


def _config(version: str, **apiserver: object) -> dict[str, Any]:
    return {
        "apiVersion": f"kubeadm.k8s.io/{version}",
        "apiServer": {"certSANs": ["lb"], **apiserver},
        "scheduler": None,
        "etcd": {"local": {"dataDir": "/var/lib/etcd"}},
    }


@each_format
def test_flags_are_set_and_removed_in_the_format_at_hand(version: str) -> None:
    config = _config(version, extraArgs=_args(version, a="1", b="2", c="3"))
    configuration.apply(config, {APISERVER: {"flags": {"a": ["9"], "b": [], "d": ["4"]}}})
    assert config == _config(version, extraArgs=_args(version, a="9", c="3", d="4"))
    assert configuration.extra_args(config, APISERVER) == {"a": ["9"], "c": ["3"], "d": ["4"]}


@each_format
def test_an_empty_or_nested_section_takes_flags(version: str) -> None:
    config = _config(version)
    configuration.apply(config, {name: {"flags": {"a": ["1"]}} for name in ("kube-scheduler", "etcd")})
    assert config["scheduler"] == {"extraArgs": _args(version, a="1")}
    assert config["etcd"] == {"local": {"dataDir": "/var/lib/etcd", "extraArgs": _args(version, a="1")}}


@each_format
def test_removing_the_last_entry_removes_its_field(version: str) -> None:
    config = _config(version, extraArgs=_args(version, a="1"), extraVolumes=[MOUNT])
    configuration.apply(config, {APISERVER: {"flags": {"a": []}, "mounts": {"audit": None}}})
    assert config == _config(version)


@each_format
def test_what_is_recorded_already_changes_nothing_in_any_spelling(version: str) -> None:
    config = _config(version, extraArgs=_args(version, **{"etcd-servers": "a,b"}), extraVolumes=[MOUNT])
    before = copy.deepcopy(config)
    same = {
        "flags": {"etcd-servers": ["b,a"]},
        "mounts": {"audit": {**MOUNT, "readOnly": False, "pathType": ""}},
    }
    configuration.apply(config, {APISERVER: same, "kube-scheduler": {"flags": {"absent": []}}})
    assert config == before


@pytest.mark.parametrize(("version", "recorded"), [("v1beta3", ["1,2"]), ("v1beta4", ["1", "2"])])
def test_only_v1beta4_repeats_a_flag(version: str, recorded: list[str]) -> None:
    config = _config(version)
    configuration.set_extra_args(config, APISERVER, {"a": ["1", "2"]})
    assert configuration.extra_args(config, APISERVER) == {"a": recorded}


def test_external_etcd_gets_no_local_section_from_an_empty_edit() -> None:
    config = {"etcd": {"external": {"endpoints": ["a"]}}}
    configuration.apply(config, {"etcd": {"fields": {"imageTag": ""}}})
    assert config == {"etcd": {"external": {"endpoints": ["a"]}}}
