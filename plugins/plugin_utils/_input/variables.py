"""Reading a run's inventory and settings from Ansible's variables."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from ansible.errors import AnsibleError

from .._words import listing
from . import settings as _settings, values as _values
from .inventory import HOST_VARIABLES, KUBESPRAY_VARIABLES, Inventory, Listed, misspelt_groups, whole_groups
from .settings import Settings
from .sources import Sources
from .spelling import Spellings
from .values import plain

_READERS = {_settings.PREFIX + each.name: each.metadata["read"] for each in fields(Settings)}
_HOST_NAMES = {name for names in HOST_VARIABLES.values() for name in names}


def read(
    variables: Mapping[str, Any], resolve: Callable[[Any], Any], sources: Sources, with_spares: bool
) -> tuple[Inventory, Settings, list[str]]:
    """From one host's task variables. A setting may stand on the play, or on a whole group of the cluster."""
    hostvars, groups = variables["hostvars"], variables["groups"]
    whole = Inventory.of_groups(groups)
    inventory = whole if with_spares else replace(whole, spares=())
    reader = _Reader(sources.spellings)
    names, listed = set(variables), {}
    # By setting: the hosts that have it, its value on the first of them, and a host with another value.
    holders: dict[str, list[str]] = {}
    given: dict[str, Any] = {}
    differing: dict[str, str] = {}
    for host in dict.fromkeys((*inventory.core, *inventory.workers)):
        own = hostvars[host]
        names.update(own)
        listed[host] = reader.listed(host, own)
        for name, value in reader.settings(host, own).items():
            holders.setdefault(name, []).append(host)
            if given.setdefault(name, value) != value:
                differing.setdefault(name, host)
    for host in sorted(set(groups["all"]) - {*whole.core, *whole.workers}):
        for name in _READERS.keys() & set(hostvars[host]) - given.keys():
            holders.setdefault(name, []).append(plain(host))
    limit = frozenset(plain(variables["ansible_play_hosts_all"])) if "ansible_limit" in variables else None

    # This host may be any of the inventory, so only what the play adds to its variables counts.
    host = variables["inventory_hostname"]
    here = reader.settings(host, variables, resolve)
    own = _Reader(sources.spellings).settings(host, hostvars[host])
    from_play = {name: value for name, value in here.items() if name not in own or own[name] != value}
    chosen = {**given, **from_play}
    problems = [*misspelt_groups(groups), *_settings.misspellings(names)]
    problems += [
        f"{name} differs between {holders[name][0]} and {other}, but holds for the whole cluster. "
        "Set it once, for the group all."
        for name, other in differing.items()
        if name not in from_play
    ]
    settled = {*from_play, *differing, *reader.problems, *(n for n in given if given[n] in (None, ""))}
    problems += _strays({n: holders[n] for n in sorted(holders.keys() - settled)}, groups, sources)
    settings, wrong = _settings.read(chosen)
    if chosen.get("quorate_bin_dir"):
        listed = {name: replace(each, bin_dir="") for name, each in listed.items()}
    problems += reader.problems.values()
    return replace(inventory, listed=listed, limit=limit), settings, problems + wrong


def _strays(
    holders: Mapping[str, Sequence[str]], groups: Mapping[str, Sequence[str]], sources: Sources
) -> Iterator[str]:
    """Settings that seem meant for some hosts only. A lone control-plane node stands for its cluster."""
    candidates = whole_groups(groups)
    for name, hosts in holders.items():
        if not any(
            members <= set(hosts)
            and (len(members) > 1 or group == "control_plane" or name in sources.inherited(min(members)))
            for group, members in candidates.items()
        ):
            yield (
                f"{name} is set only for {listing(hosts)}, but holds for the whole cluster. "
                "Set it for the group all or kube_control_plane, or with -e."
            )


def _as_it_is(value: Any) -> Any:
    return value


class _Reader:
    """Ansible renders a template or opens a vault only when the value is asked for, and may fail then."""

    def __init__(self, spellings: Spellings) -> None:
        self._spellings = spellings
        # By variable, for the first host on which it failed.
        self.problems: dict[str, str] = {}

    def listed(self, host: str, variables: Mapping[str, Any]) -> Listed:
        found = {}
        for names in HOST_VARIABLES.values():
            for name in names:
                found.update(self._one(host, variables, name, _as_it_is))
                if found.get(name):
                    break
        for name in KUBESPRAY_VARIABLES:
            found.update(_Reader(self._spellings)._one(host, variables, name, _as_it_is))
        return Listed.read(found)

    def settings(
        self, host: str, variables: Mapping[str, Any], resolve: Callable[[Any], Any] = _as_it_is
    ) -> dict[str, Any]:
        found = {}
        for name in _settings.VARIABLES:
            found.update(self._one(host, variables, name, resolve))
        return found

    def _one(
        self, host: str, variables: Mapping[str, Any], name: str, resolve: Callable[[Any], Any]
    ) -> dict[str, Any]:
        try:
            return (
                {name: plain(self._as_written(name, resolve(variables[name])))} if name in variables else {}
            )
        except AnsibleError as error:
            self.problems.setdefault(name, f"{host}: {name} cannot be read: {_cause(name, error)}")
        except ValueError as error:
            self.problems.setdefault(name, f"{host}: {name} will not do: {error}.")
        return {}

    def _as_written(self, name: str, value: Any) -> Any:
        read = _READERS.get(name)
        if read in (_values.flags, _values.files):
            return self._spellings.restore_each(value, in_lists=read is _values.flags)
        return self._spellings.restore(name, value) if read is _values.text or name in _HOST_NAMES else value


def _cause(name: str, error: AnsibleError) -> str:
    """Ansible's own message quotes the value, and even an undefined name may be a piece of a password."""
    if re.search(r"undecryptable|Decryption failed|no vault secrets", str(error)):
        return "none of the vault secrets opens it. Give the vault's password."
    undefined = re.search(r"'\w+' is undefined", str(error))
    may_be_secret = _READERS.get(name) in (_values.password, _values.mapping, _values.flags, _values.files)
    if undefined and not may_be_secret:
        return f"{undefined[0]}. Define it. The playbooks gather no facts."
    return (
        "Ansible takes it for a template, which fails. If it is plain text, tag it !unsafe in a YAML file. "
        "If not, correct it, and define what it refers to. The playbooks gather no facts."
    )
