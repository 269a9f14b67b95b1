"""Real Ansible makes each lane's calls in the planned order, whatever the other lanes have to do."""

import itertools
import json
import sys

import yaml

from plugins.plugin_utils._engine.tasks import in_order, of_sequence
from plugins.plugin_utils._plan import flows
from tests.integration.local_play import run_locally
from tests.lab.shell import REPOSITORY

KINDS = {"h": lambda path: flows.Hook(path, {}), "t": flows.RunTasks}
# Every way to have three calls of two kinds. Each lane is named for its own.
LANES = ["".join(each) for each in itertools.product(KINDS, repeat=3)]


def test_no_call_overtakes_an_earlier_one_of_its_lane(tmp_path):
    def call(lane, number):
        path = tmp_path / f"{lane}{number}.yml"
        path.write_text(json.dumps([{"set_fact": {"order": f"{{{{ order | default([]) + [{number}] }}}}"}}]))
        return flows.Call(lane, KINDS[lane[number]](str(path)))

    work = {lane: of_sequence([call(lane, n) for n in range(3)], lambda host: None) for lane in LANES}
    turn = {"title": "Step", "call_limit": 0, **in_order(work)}
    # The turn's calls, without the observation that follows them.
    turn_file = REPOSITORY / "roles/quorate/tasks/turn.yml"
    calls = yaml.safe_load(turn_file.read_text())[0]
    note = {"copy": {"content": "{{ order | to_json }}", "dest": f"{tmp_path}/{{{{ inventory_hostname }}}}"}}
    play = {"hosts": "all", "gather_facts": False, "vars": {"__quorate": turn}, "tasks": [calls, note]}
    done = run_locally(play, tmp_path, LANES, "-e", f"ansible_python_interpreter={sys.executable}")
    assert done.returncode == 0, done.stdout + done.stderr
    made = {lane: json.loads((tmp_path / lane).read_text()) for lane in LANES}
    assert made == {lane: [0, 1, 2] for lane in LANES}
