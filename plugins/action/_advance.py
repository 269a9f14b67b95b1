"""The loop's link to Ansible: it hands a turn's results to the run, and the next turn to the play."""

import base64
import getpass
import json
import pickle
import socket
import time
import traceback
import uuid
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._backup.fetched import newest_in, open_fetched
from ..module_utils._contract.errors import QuorateError
from ..module_utils._contract.observation import Host
from ..module_utils._system.files import write_atomically
from ..plugin_utils._conditions.output import metrics
from ..plugin_utils._engine import bounded, heartbeat, last_words, tasks
from ..plugin_utils._engine.decoding import decode
from ..plugin_utils._engine.lanes import choose, share
from ..plugin_utils._engine.report import Report
from ..plugin_utils._engine.run import RELEASE, Run, Turn
from ..plugin_utils._goals.catalogue import GOALS
from ..plugin_utils._input.inventory import Inventory
from ..plugin_utils._input.settings import Settings
from ..plugin_utils._input.sources import Sources
from ..plugin_utils._input.values import plain
from ..plugin_utils._input.variables import read as read_variables
from ..plugin_utils._plan import flows
from ..plugin_utils._plan.flows import Call


class ActionModule(ActionBase):
    """The run travels from turn to turn in this task's registered result, so it never touches a disk."""

    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            goal = self._task.args.get("goal")
            return self._begin(plain(goal), task_vars or {}) if goal else self._advance(task_vars or {})
        except Exception as error:
            # The task has no_log, which would hide this too.
            text = str(error) if isinstance(error, AnsibleError | QuorateError) else traceback.format_exc()
            Display().display(text, color="red")
            return {"failed": True, "msg": text}

    def _begin(self, goal: str, variables: dict[str, Any]) -> dict[str, Any]:
        sources = Sources(self._loader, self._task.get_variable_manager())
        inventory, settings, problems = read_variables(
            variables, self._templar.template, sources, GOALS[goal].with_spares
        )
        settings = _locate_files(settings, variables, problems)
        if GOALS[goal].is_local:
            inventory, settings = Inventory(), _locate_backups(settings, problems)
        owner = f"{goal} by {getpass.getuser()} on {socket.gethostname()}, since {time.strftime('%F %T %Z')}"
        report = Report(goal, bool(self._task.check_mode), time.time())
        run = Run(
            uuid.uuid4().hex, owner, inventory, settings, report, bool(self._task.diff), _offered(settings)
        )
        if inventory.limit is not None and not run.goal.honours_limit:
            problems.append("This playbook works on the whole cluster, so it refuses --limit. Leave it out.")
        if problems:
            return self._hand_over(run, run.refuse(problems), [])
        workers = run.goal.workers(inventory, settings)
        forks = (
            len(variables["ansible_play_hosts"]) if run.goal.runs_users_tasks else variables["ansible_forks"]
        )
        lanes = choose(variables["ansible_play_hosts"], inventory.core, workers, forks)
        # An earlier playbook of the same command has left its lanes in the group.
        grouped = set(plain(variables["groups"].get("__quorate_lanes", [])))
        earlier = [name for name in plain(variables["ansible_play_hosts"]) if name in grouped]
        return self._hand_over(run, run.begin(), list(dict.fromkeys([*lanes, *earlier])))

    def _advance(self, variables: dict[str, Any]) -> dict[str, Any]:
        last, lanes = variables["__quorate"], plain(variables["ansible_play_hosts"])
        run: Run = pickle.loads(zlib.decompress(base64.b64decode(last["state"])))
        seen, failures = {}, []
        for lane in last["lanes"]:
            asked = [plain(each["host"]) for each in last["observe"][lane]]
            if lane not in lanes:
                hosts = ", ".join(dict.fromkeys(call["host"] for call in last["calls"][lane].values()))
                failures.append(f"The SSH connection to {hosts} was lost.")
                continue
            own = variables["hostvars"][lane]
            failure = own.get("__quorate_failure")
            if failure and failure["turn"] == last["turn"]:
                failures.append(_message(failure["result"]))
            run.warn(plain(tasks.cautions(own.get("__quorate_said", {}), last["turn"])))
            results = own["__quorate_seen"]["results"] if asked else ()
            seen.update({host: _host(host, result) for host, result in zip(asked, results, strict=True)})
        return self._hand_over(run, run.advance(seen, failures, time.time()), lanes)

    def _hand_over(self, run: Run, turn: Turn | None, lanes: list[str]) -> dict[str, Any]:
        releases: Sequence[Sequence[Call]] = ()
        if turn and turn.title == RELEASE and not run.report.failed:
            releases, turn = turn.sequences, run.advance({}, [], time.time())
        last_words.leave(run.messages.pop() if not turn and run.report.failed else "")
        if turn and run.is_changing:
            last_words.while_at(turn.title)
        for message in run.messages:
            Display().display(message)
        run.messages.clear()
        if not turn:
            heartbeat.stop(run.id)
        if not turn and run.settings.report:
            write_atomically(
                Path(run.settings.report), json.dumps(run.report.as_json(), indent=1) + "\n", 0o600
            )
        if not turn and run.settings.prometheus_file and run.report.conditions:
            text = metrics(run.report.conditions, run.report.overview, time.time())
            write_atomically(Path(run.settings.prometheus_file), text, 0o644)
        if not turn and run.report.failed:
            # This result holds no state, and Ansible would call it censored.
            self._task.no_log = False
            return {
                "failed": True,
                "msg": f"{run.report.outcome.capitalize()}. The reasons are below the recap.",
            }
        turn = turn or _last_turn(releases, lanes)
        time.sleep(turn.interval)
        sequences = share(turn.sequences, lambda sequence: sequence[0].host, lanes)
        calls = {
            lane: [c for sequence in own for c in sequence] or [Call(lane, flows.Idle())]
            for lane, own in sequences.items()
        }
        work = {lane: tasks.of_sequence(own, run.run_id) for lane, own in calls.items()}
        observe = share(turn.observe, str, lanes)
        return {
            "changed": False,
            "turn": uuid.uuid4().hex,
            "title": turn.title,
            "lanes": lanes,
            "call_limit": bounded.limit_of_calls(run.settings, (c for own in calls.values() for c in own)),
            "observe_limit": bounded.limit_of_observation(run.settings),
            **tasks.in_order(work),
            "observe": {
                lane: [tasks.of(Call(h, run.question(h)), run.run_id) for h in own]
                for lane, own in observe.items()
            },
            "state": base64.b64encode(zlib.compress(pickle.dumps(run), 1)).decode(),
        }


def _last_turn(releases: Sequence[Sequence[Call]], lanes: list[str]) -> Turn:
    if not releases:
        return Turn("End", [[Call(lane, flows.End())] for lane in lanes])
    shares = share([call for each in releases for call in each], lambda call: call.host, lanes)
    return Turn(RELEASE, [[Call(lane, flows.Release(own))] for lane, own in shares.items()])


def _host(name: str, result: Mapping[str, Any]) -> Host:
    if "observation" not in result:
        return Host(name, unseen=_message(result))
    try:
        host: Host = decode(Host, json.loads(result["observation"]))
    except TypeError as error:
        return Host(name, unseen=str(error))
    return replace(host, name=name)


def _message(result: Mapping[str, Any]) -> str:
    failed = [item for item in result.get("results", ()) if isinstance(item, Mapping) and item.get("failed")]
    cause = failed[0] if failed else result
    details = (cause.get(key) for key in ("msg", "module_stderr", "stderr", "censored"))
    text = " ".join(str(detail).strip() for detail in details if detail).removeprefix("Task failed: ")
    return text[:3000].rstrip(".") + "."


def _offered(settings: Settings) -> frozenset[str] | None:
    if settings.install_method != "directory" or not settings.install_directory:
        return None
    files = [
        *Path(settings.install_directory).glob("kubernetes-*/*"),
        *Path(settings.install_directory).glob("etcd-*/etcd"),
    ]
    return frozenset(f"{path.parent.name}/{path.name}" for path in files if path.is_file())


def _locate_backups(settings: Settings, problems: list[str]) -> Settings:
    given = [Path(each).expanduser().absolute() for each in settings.verify_from]
    for path in (path for path in given if not path.is_file()):
        problems.append(
            f"quorate_verify_from names {path}, which is not on the controller. Correct the path."
        )
    newest = newest_in(Path(settings.backup_fetch_dir)) if settings.backup_fetch_dir else []
    return replace(settings, verify_from=tuple(map(str, given or newest)))


def _locate_files(settings: Settings, variables: Mapping[str, Any], problems: list[str]) -> Settings:
    """Paths on the controller are taken from the working directory, or else from the inventory's."""
    found = {}
    encrypted = ["restore_from"] if settings.restore_from.endswith(".quorate") else []
    for name in (
        "lb_hook_before",
        "lb_hook_after",
        "sign_tasks",
        "maintenance_tasks",
        "install_directory",
        "remediation_first_node",
        *encrypted,
    ):
        given = getattr(settings, name)
        if given:
            places = [
                Path(base, Path(given).expanduser())
                for base in (Path.cwd(), variables.get("inventory_dir") or ".")
            ]
            found[name] = str(next((place for place in places if place.exists()), ""))
            if not found[name]:
                problems.append(
                    f"quorate_{name} names {given}, which is not on the controller. Correct the path."
                )
    if found.get("restore_from") and settings.backup_password:
        try:
            found["restore_from"] = open_fetched(found["restore_from"], settings.backup_password)
        except QuorateError as error:
            problems.append(str(error))
    for name in ("report", "prometheus_file", "backup_fetch_dir"):
        path = getattr(settings, name) and Path(getattr(settings, name)).expanduser().absolute()
        if path and name != "backup_fetch_dir" and (path.is_dir() or not path.parent.is_dir()):
            problems.append(f"quorate_{name} names {path}. Give a file in a directory that exists.")
            path = ""
        if path and name != "backup_fetch_dir" and path.exists() and not path.is_file():
            problems.append(f"quorate_{name} names {path}, a device, pipe or socket. Give a regular file.")
            path = ""
        found[name] = str(path)
    return replace(settings, **found)  # type: ignore[arg-type]
