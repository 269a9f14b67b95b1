"""Sharing work among the hosts of a play."""

from __future__ import annotations

import pytest
from hypothesis import given, strategies as st

from plugins.plugin_utils._engine import lanes as sharing

HOSTS = st.sampled_from("abcdef")


@pytest.mark.parametrize(
    ("in_play", "forks", "lanes"), [("xyzba", 1, "ab"), ("xyzba", 4, "abxy"), ("zb", 5, "bz"), ("qr", 5, "q")]
)
def test_lanes_are_the_core_then_workers_up_to_the_forks(in_play: str, forks: int, lanes: str) -> None:
    assert sharing.choose(in_play, core="ab", workers="axyz", forks=forks) == list(lanes)


def test_delegated_work_goes_to_the_idlest_lane() -> None:
    assert sharing.share("xyzaa", str, "ab") == {"a": ["a", "a", "z"], "b": ["x", "y"]}


@given(st.lists(HOSTS), st.lists(HOSTS, min_size=1, unique=True))
def test_all_work_is_given_out_once_and_a_lane_keeps_its_own_in_order(
    hosts: list[str], lanes: list[str]
) -> None:
    work = list(enumerate(hosts))
    shares = sharing.share(work, lambda item: item[1], lanes)
    assert sorted(item for share in shares.values() for item in share) == work
    for lane in lanes:
        assert [item for item in shares[lane] if item[1] == lane] == [
            item for item in work if item[1] == lane
        ]
