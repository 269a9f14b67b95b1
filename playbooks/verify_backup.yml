---
- name: Prove that a fetched backup restores
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: verify_backup
