#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _lock
short_description: Private. Take and release this host's share of the cluster lock
description:
  - Take and release this host's share of the cluster lock.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices: [await_free, take, release]
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils import _lock
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "await_free": _lock.await_free,
            "take": _lock.take,
            "release": _lock.release,
        },
        changes=False,
    )


if __name__ == "__main__":
    main()
