"""Reading groups and host variables."""

from __future__ import annotations

from plugins.plugin_utils._input.inventory import Inventory, Listed, misspelt_groups


def test_groups_are_sorted_and_their_old_names_count() -> None:
    groups = {"kube_control_plane": ["b"], "kube-master": ["b", "a"], "kube-node": ["w", "a"], "other": ["x"]}
    assert Inventory.of_groups(groups) == Inventory(control_plane=("a", "b"), workers=("w",))


def test_removal_wins_over_every_other_group() -> None:
    groups = {"kube_control_plane": "ab", "etcd": "ae", "kube_node": "aw", "quorate_remove": "az"}
    inventory = Inventory.of_groups(groups)
    assert (inventory.control_plane, inventory.etcd, inventory.workers) == (("b",), ("e",), ("w",))
    assert inventory.core == ["a", "b", "e", "z"]


def test_an_etcd_group_that_leaves_whole_is_not_an_absent_one() -> None:
    assert Inventory.of_groups({"etcd": ["e"], "quorate_remove": ["e"]}).lists_etcd
    assert not Inventory.of_groups({"etcd": []}).lists_etcd


def test_a_limit_includes_only_its_hosts_even_if_it_has_none() -> None:
    limits = (None, frozenset("a"), frozenset("b"), frozenset[str]())
    assert [Inventory(limit=limit).includes("a") for limit in limits] == [True, True, False, False]


def test_our_variables_win_over_kubesprays_unless_they_are_empty() -> None:
    ours = {"quorate_address": " 10.0.0.1 ", "quorate_node_name": "", "quorate_member_name": None}
    theirs = {"ip": "10.0.0.2", "kube_override_hostname": "n", "etcd_member_name": 7}
    assert Listed.read({**ours, **theirs}) == Listed(address="10.0.0.1", node_name="n", member_name="7")


def test_a_slip_in_the_name_of_one_of_our_groups_is_noticed() -> None:
    groups = {"quorate_removed": "a", "quorate-spare": "b", "quorate_lab": "c", "quorate_remove": "d"}
    assert [problem.partition("? ")[0] for problem in misspelt_groups(groups)] == [
        "The group quorate-spare means nothing to this collection. Did you mean quorate_spare",
        "The group quorate_removed means nothing to this collection. Did you mean quorate_remove",
    ]
    assert misspelt_groups({"quorate_spares": "a", "quorate_spare": "ab"}) == []
