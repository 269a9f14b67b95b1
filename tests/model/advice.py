"""Where a refusal's advice leads: the playbooks that it names, run on the same cluster."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from plugins.plugin_utils._goals.catalogue import GOALS
from plugins.plugin_utils._plan.steps import Plan

from .situation import Situation
from .world import API, numbers

_NAMED = re.compile(r"([a-z_]+)(?:-cluster)?\.yml|Finish the (upgrade)")
_OWN_HANDS = re.compile(r"quorate_\w+=|in the group quorate_remove|do it by hand: ")


def playing(asked: Situation, playbook: str) -> Situation:
    """The same cluster and inventory, and the variables with which an operator would run that playbook."""
    newest = max((m.version(API) for m in asked.world.machines.values() if m.pods), key=numbers)
    wishes: dict[str, dict[str, Any]] = {
        "upgrade": {"kube_version": newest},
        "reconfigure": {"scheduler_args": {"v": 2}},
        "move_endpoint": {"endpoint": "balancer:6443"},
        "remediate": {"remediation_enabled": True, "remediation_after": 0},
        "restore": {"restore_from": "survivor", "restore_confirm": "kubernetes-ca"},
    }
    return replace(asked, world=asked.world.copy()).play(playbook, **wishes.get(playbook, {}))


def _named(refusal: str) -> set[str]:
    """health.yml repairs nothing, so naming it is no way out."""
    return {"".join(found) for found in _NAMED.findall(refusal)} & set(GOALS) - {"health"}


def _is_in_own_hands(refusal: str) -> bool:
    """It gives a value to set, a change to the inventory, or commands. A bare "repair the cause" does not."""
    return not _named(refusal) or bool(_OWN_HANDS.search(refusal))


def dead_ends(asked: Situation) -> Iterator[str]:
    """The refusals of any playbook whose advice leads in a circle, or to a playbook with nothing to do.

    A playbook that is named leads out if it takes steps, or if all its own refusals do.
    """
    plan: Callable[[str], Plan] = functools.cache(lambda playbook: playing(asked, playbook).plan())

    def leads_out(refusal: str, passed: frozenset[str]) -> bool:
        return _is_in_own_hands(refusal) or any(is_of_use(each, passed) for each in _named(refusal) - passed)

    def is_of_use(playbook: str, passed: frozenset[str]) -> bool:
        refusals = plan(playbook).refusals
        if not refusals:
            return bool(plan(playbook).steps)
        return all(leads_out(each, passed | {playbook}) for each in refusals)

    for playbook in GOALS:
        refusals = plan(playbook).refusals
        yield from (f"{playbook}: {each}" for each in refusals if not leads_out(each, frozenset({playbook})))
