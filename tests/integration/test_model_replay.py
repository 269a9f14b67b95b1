"""The model against real etcd, on seeded paths. `--replay N` adds the first N seeds, on each version."""

import collections

import pytest

from plugins.module_utils._etcd import membership
from tests.integration.etcd_cluster import VERSIONS
from tests.integration.replay import Difference, Replay
from tests.model import etcd_rules, traces
from tests.model.situation import cluster
from tests.model.state import State

QUICK = list(zip(VERSIONS, (2, 1, 2, 1), strict=True))


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        more = [
            (version, seed) for seed in range(metafunc.config.getoption("replay")) for version in VERSIONS
        ]
        metafunc.parametrize(("version", "seed"), dict.fromkeys([*QUICK, *more]))


def test_etcd_and_the_modules_do_as_the_model_says(etcd, version, seed):
    name, path = traces.sample(seed)
    replay = Replay(etcd(0), version)
    replay.run(path)
    print(name, *(event for event in path[-1].trace if event.startswith("FAULT")), sep="\n  ")
    print(*collections.Counter(replay.compared).items(), sep="\n")
    outcomes = {(asked, bool(refusal)) for asked, _, refusal in replay.compared}
    assert outcomes >= {("etcd", True), ("module", False)}
    # Not every path has a state in which a module refuses, but these do.
    assert len(outcomes) == 4 or (version, seed) not in QUICK


@pytest.mark.parametrize("version", VERSIONS[1:2])
@pytest.mark.parametrize(
    ("owner", "rule", "stand_in", "problem"),
    [
        (membership, "_check_removal", lambda *_: None, "remove .* the module 'yes'"),
        (etcd_rules, "promote", lambda _: "not this", "promote .* etcd 'etcdserver: can only promote"),
    ],
)
def test_a_wrong_rule_on_either_side_is_a_difference(
    etcd, version, monkeypatch, owner, rule, stand_in, problem
):
    monkeypatch.setattr(owner, rule, stand_in)
    with pytest.raises(Difference, match=problem):
        Replay(etcd(0), version).run([State(cluster("external", 1).world, 0)])
