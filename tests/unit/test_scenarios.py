"""Molecule passes a step whose tests or playbook it cannot find, so their presence is checked here."""

import pytest
import yaml

from tests.lab.shell import REPOSITORY


@pytest.mark.parametrize(
    "path", sorted(REPOSITORY.glob("molecule/*/molecule.yml")), ids=lambda p: p.parent.name
)
def test_every_step_of_a_scenario_has_something_to_run(path):
    steps = [step.split() for step in yaml.safe_load(path.read_text())["scenario"]["test_sequence"]]
    assert {"converge", "idempotence", "verify"} <= {step[0] for step in steps}
    for action, *names in steps:
        if action == "verify":
            assert all(list((path.parent / name).glob("**/test_*.py")) for name in names or ["tests"])
        if action == "side_effect":
            assert all((path.parent / name).is_file() for name in ("side_effect.yml", *names))
