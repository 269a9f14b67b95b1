---
- name: Say what is wrong with the control plane
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: health
