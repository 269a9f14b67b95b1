---
- name: Renew certificates
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: renew_certs
