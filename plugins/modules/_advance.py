#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _advance
short_description: Private. Plan, and choose the loop's next turn
description:
  - Runs on the controller. It is private to the collection's roles, and can change in any release.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  goal:
    description: Begins a run with this goal. Without it, the run under way goes on.
    type: str
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""
