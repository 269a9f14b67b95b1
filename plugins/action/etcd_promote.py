"""Runs the module of the same name over a connection that notices a dead host."""

from __future__ import annotations

from ansible.plugins.action import normal

from ..plugin_utils._engine.bounded import Bounded


class ActionModule(Bounded, normal.ActionModule):
    pass
