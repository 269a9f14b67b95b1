"""Reading a run's inventory and settings from Ansible's variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleError

from . import _settings
from ._inventory import HOST_VARIABLES, KUBESPRAY_VARIABLES, Inventory, Listed, misspelt_groups
from ._settings import Settings
from ._values import plain


def read(
    variables: Mapping[str, Any], resolve: Callable[[Any], Any], with_spares: bool
) -> tuple[Inventory, Settings, list[str]]:
    """From one host's task variables. A setting may stand on any host or group of the cluster."""
    hostvars = variables["hostvars"]
    inventory = Inventory.of_groups(variables["groups"])
    inventory = inventory if with_spares else replace(inventory, spares=())
    reader = _Reader()
    names, listed = set(variables), {}
    # By setting: the first host that has it, its value there, and a host with another value.
    sources: dict[str, str] = {}
    given: dict[str, Any] = {}
    differing: dict[str, str] = {}
    for host in dict.fromkeys((*inventory.core, *inventory.workers)):
        own = hostvars[host]
        names.update(own)
        listed[host] = reader.listed(host, own)
        for name, value in reader.settings(host, own).items():
            if sources.setdefault(name, host) != host and value != given[name]:
                differing.setdefault(name, host)
            given.setdefault(name, value)
    limit = frozenset(plain(variables["ansible_play_hosts_all"])) if "ansible_limit" in variables else None

    host = variables["inventory_hostname"]
    here, own = reader.settings(host, variables, resolve), _Reader().settings(host, hostvars[host])
    from_play = {name: value for name, value in here.items() if name not in own or own[name] != value}
    problems = [*misspelt_groups(variables["groups"]), *_settings.misspellings(names)]
    problems += [
        f"{name} differs between {sources[name]} and {other}, but holds for the whole cluster. "
        "Set it once, for the group all."
        for name, other in differing.items()
        if name not in from_play
    ]
    settings, wrong = _settings.read({**here, **given, **from_play})
    if {**here, **given, **from_play}.get("quorate_bin_dir"):
        listed = {name: replace(each, bin_dir="") for name, each in listed.items()}
    problems += reader.problems.values()
    return replace(inventory, listed=listed, limit=limit), settings, problems + wrong


class _Reader:
    """Ansible renders a template or opens a vault only when the value is asked for, and may fail then."""

    def __init__(self) -> None:
        # By variable, for the first host on which it failed.
        self.problems: dict[str, str] = {}

    def listed(self, host: str, variables: Mapping[str, Any]) -> Listed:
        found = {}
        for names in HOST_VARIABLES.values():
            for name in names:
                found.update(self._one(host, variables, name, plain))
                if found.get(name):
                    break
        for name in KUBESPRAY_VARIABLES:
            found.update(_Reader()._one(host, variables, name, plain))
        return Listed.read(found)

    def settings(
        self, host: str, variables: Mapping[str, Any], resolve: Callable[[Any], Any] = plain
    ) -> dict[str, Any]:
        found = {}
        for name in _settings.VARIABLES:
            found.update(self._one(host, variables, name, resolve))
        return found

    def _one(
        self, host: str, variables: Mapping[str, Any], name: str, resolve: Callable[[Any], Any]
    ) -> dict[str, Any]:
        try:
            return {name: plain(resolve(variables[name]))} if name in variables else {}
        except AnsibleError as error:
            self.problems.setdefault(
                name,
                f"{host}: {name} cannot be read: {str(error).rstrip('.')}. Give the vault's password, or "
                "define what the value refers to. The playbooks gather no facts.",
            )
            return {}
