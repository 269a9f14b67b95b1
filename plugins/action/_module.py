"""Runs the task's module over a connection that notices a dead host."""

from ansible.plugins.action import normal

from ..plugin_utils._engine.bounded import Bounded


class ActionModule(Bounded, normal.ActionModule):
    pass
