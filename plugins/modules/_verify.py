#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _verify
short_description: Private. Start etcd on a fetched backup, on the controller
description:
  - Its action plugin does all the work.
  - It is private to the collection's roles, and can change in any release.
author: The quorate.controlplane contributors (!UNKNOWN)
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""
