"""Making sure that a task ends, whether its host dies or its work hangs."""

import math
import signal
from collections.abc import Iterable
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from .._input.settings import Settings
from .._plan.flows import Call

# ssh takes the first value that it is given, so the user's own arguments win.
_KEEPALIVE = "-o ServerAliveInterval=5 -o ServerAliveCountMax=6"
_CLEANUP_SECONDS = 20
# Ansible takes no more.
_MOST_SECONDS = 100_000_000


def limit_of_calls(settings: Settings, calls: Iterable[Call]) -> int:
    """For each task. The longest, kubeadm's upgrade and its three gates, may wait seven time-outs."""
    own = [2 * getattr(call.operation, "timeout", 0) for call in calls]
    return _limit(max(300, 8 * settings.timeout, *own) + 4 * settings.lb_settle)


def limit_of_observation(settings: Settings) -> int:
    return _limit(max(90, settings.timeout))


def _limit(seconds: float) -> int:
    return int(constants.TASK_TIMEOUT) or min(math.ceil(seconds), _MOST_SECONDS)


class Bounded(ActionBase):  # type: ignore[misc]
    """An action whose SSH connection notices a dead host. Subclasses put their work in `act`."""

    def act(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        return dict(super().run(None, task_vars))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        if self._connection.transport == "ssh":
            self._ask_for_keepalives()
        if self._task.timeout:
            # Ansible's alarm rings once, and the cleaning up that follows would wait for the same host.
            signal.setitimer(signal.ITIMER_REAL, self._task.timeout, _CLEANUP_SECONDS)
        try:
            return self.act(task_vars or {})
        except AnsibleError as error:
            # A dead host can cause the plain kind, on which ansible-core 2.18 drops all results of a loop.
            if type(error) is not AnsibleError:  # pylint: disable=unidiomatic-typecheck
                raise
            return {"failed": True, "msg": str(error)}
        finally:
            try:
                self.cleanup()
            finally:
                self._connection._shell.tmpdir = None

    def _ask_for_keepalives(self) -> None:
        """Added to the options as Ansible has worked them out, wherever the user has set them."""
        option = self._connection.get_option
        if _KEEPALIVE not in (option("ssh_common_args") or ""):
            self._connection.set_option("ssh_common_args", f"{option('ssh_common_args') or ''} {_KEEPALIVE}")
            # A shared connection that an earlier play has opened sends none. A socket's path must be short.
            self._connection.set_option("control_path_dir", f"{option('control_path_dir')}/q")
