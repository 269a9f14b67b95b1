#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _fetch
short_description: Private. Ansible's fetch, over a connection that notices a dead host
description:
  - It takes the options of M(ansible.builtin.fetch), and C(keep), the number of copies that stay.
  - It is private to the collection's roles, and can change in any release.
author: The quorate.controlplane contributors (!UNKNOWN)
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""
