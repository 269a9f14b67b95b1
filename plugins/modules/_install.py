#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _install
short_description: Private. Fetch and install kubeadm, the kubelet and etcd
description:
  - Fetch and install kubeadm, the kubelet and etcd.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices: [fetch, install]
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils._host import install
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "fetch": lambda programs, **source: install.fetch(programs, source),
            "install": lambda programs, bin_dir, **source: install.install(programs, source, bin_dir),
        }
    )


if __name__ == "__main__":
    main()
