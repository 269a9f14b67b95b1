---
- name: Rotate keys and CAs
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: rotate
