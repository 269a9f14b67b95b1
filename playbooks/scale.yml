---
- name: Make the control plane and etcd match the inventory
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: scale
