"""Reading a run's inventory and settings from Ansible's variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from . import _settings
from ._inventory import Inventory, Listed
from ._settings import Settings
from ._values import plain


def read(
    variables: Mapping[str, Any], resolve: Callable[[Any], Any], with_spares: bool
) -> tuple[Inventory, Settings, list[str]]:
    """From one host's task variables. A setting may stand on any control-plane or etcd host or group."""
    hostvars = variables["hostvars"]
    inventory = Inventory.of_groups(variables["groups"])
    inventory = inventory if with_spares else replace(inventory, spares=())
    core = {name: hostvars[name] for name in inventory.core}
    listed = {name: Listed.read(core.get(name) or hostvars[name]) for name in (*core, *inventory.workers)}
    limit = frozenset(plain(variables["ansible_play_hosts_all"])) if "ansible_limit" in variables else None
    own = hostvars[variables["inventory_hostname"]]
    given, problems = (
        {},
        _settings.misspellings(name for each in (variables, *core.values()) for name in each),
    )
    for name in _settings.VARIABLES:
        values = {host: plain(each[name]) for host, each in core.items() if name in each}
        here = plain(resolve(variables[name])) if name in variables else None
        from_play = name in variables and (name not in own or plain(own[name]) != here)
        given[name] = here if from_play or not values else next(iter(values.values()))
        differing = [host for host, value in values.items() if value != given[name]]
        if differing and not from_play:
            problems.append(
                f"{name} differs between {next(iter(values))} and {differing[0]}, but holds for the whole "
                "cluster. Set it once, for the group all."
            )
    settings, wrong = _settings.read(given)
    return replace(inventory, listed=listed, limit=limit), settings, problems + wrong
