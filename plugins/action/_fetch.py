"""Ansible's `fetch`, over a connection that notices a dead host."""

from ansible.plugins.action import fetch

from ..plugin_utils._engine.bounded import Bounded


class ActionModule(Bounded, fetch.ActionModule):
    pass
