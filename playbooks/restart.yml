---
- name: Restart components with no change
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: restart
