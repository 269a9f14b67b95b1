---
- name: Restore etcd from a backup or a survivor
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: restore
