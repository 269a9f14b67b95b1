---
- name: Change flags, mounts and mounted files
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: reconfigure
