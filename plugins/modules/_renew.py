#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _renew
short_description: Private. Sign and place renewed certificates
description:
  - Sign and place renewed certificates.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices: [sign, place]
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils._host import renewal
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "sign": renewal.sign,
            "place": renewal.place,
        }
    )


if __name__ == "__main__":
    main()
