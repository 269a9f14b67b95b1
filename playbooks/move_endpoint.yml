---
- name: Move the cluster to a stable endpoint
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: move_endpoint
