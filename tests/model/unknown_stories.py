"""The situations in which something cannot be asked, or two clusters answer."""

from __future__ import annotations

from dataclasses import replace

from plugins.module_utils._contract.observation import Host
from plugins.plugin_utils._goals.catalogue import GOALS

from . import drive
from .mending_stories import ETCD, hung, restore
from .observe import EVERY_HOST, Blind, observe, survey
from .situation import Situation, cluster
from .stories import ALL, Stories, sets
from .world import API


def returned(layout: str = "stacked", playbook: str = "scale") -> Situation:
    """Two lost hosts have come back after a restore from the survivor, and form a second cluster."""
    asked = cluster(layout, 3).hooks()
    lost, before = [asked.host(2), asked.host(3)], asked.world.copy()
    asked.kill(2, 3).remove(2, 3).play("restore", restore_from="survivor", restore_confirm="kubernetes-ca")
    assert drive.run(asked)[0].report.outcome == "converged"
    asked.world.revive(*lost)
    asked.world.backends = before.backends
    before.kill(asked.host(1))

    def of_the_old_cluster(host: Host) -> None:
        """The world has one etcd cluster, so what the other says of itself is put into the reports."""
        if host.etcd:
            theirs = observe(before, host.name, {})
            host.survey, host.survey_error, host.etcd.running = theirs.survey, "", True
            if API in host.pods and not host.pods[API].parked:
                host.api, host.pods[API] = theirs.api, theirs.pods[API]

    return asked.odd(lost, of_the_old_cluster).play(playbook)


def _blind(asked: Situation, blind: Blind) -> Situation:
    questions = GOALS[asked.playbook].questions(asked.settings)
    return asked.odd(
        ALL, lambda host: vars(host).update(vars(observe(asked.world, host.name, questions, blind)))
    )


def _restart_members() -> Situation:
    return cluster("stacked", 3).play("restart", components="etcd")


def _two_silent() -> Situation:
    asked = _restart_members()
    seen = survey(asked.world, {"a2", "a3"})
    return asked.odd(ALL, sets(survey=seen))


def plans() -> Stories:
    return {
        "One member is down, and one is silent": _blind(
            hung(_restart_members(), "cp3", ETCD), Blind("member", "cp2")
        ),
        "Hooks: lost hosts are back after a restore": returned(),
    }


def refusals() -> Stories:
    members, servers = Blind("member", EVERY_HOST), Blind("api", EVERY_HOST)
    unserved = restore().each(ALL, broken=frozenset({API}))
    return {
        "Restart while two members are silent": _two_silent(),
        "Restart while no API server can be asked": _blind(cluster("stacked", 3).play("restart"), servers),
        "Restore while no member can be asked, and the API serves": _blind(restore(), members),
        "Restore while no member can be asked, and the API is down": _blind(unserved, members),
        "Lost hosts are back, and the restored member is down": returned().machine("cp1", broken=ETCD),
        "Lost hosts are back, and wanted again": replace(returned(), leaving=[]),
    }
