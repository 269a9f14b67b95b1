"""Ansible's `package`, over a connection that notices a dead host."""

from ansible.plugins.action import package

from ..plugin_utils._engine.bounded import Bounded


class ActionModule(Bounded, package.ActionModule):
    pass
