---
- name: Back up etcd, the keys and the configuration
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: backup
