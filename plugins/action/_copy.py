"""Ansible's `copy`, over a connection that notices a dead host."""

from ansible.plugins.action import copy

from ..plugin_utils._engine.bounded import Bounded


class ActionModule(Bounded, copy.ActionModule):
    pass
