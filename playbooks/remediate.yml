---
- name: Repair hosts that stay unhealthy
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: remediate
