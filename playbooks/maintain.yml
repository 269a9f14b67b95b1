---
- name: Patch and reboot the hosts
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: maintain
