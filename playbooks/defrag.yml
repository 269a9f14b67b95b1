---
- name: Win back space in etcd
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: defrag
