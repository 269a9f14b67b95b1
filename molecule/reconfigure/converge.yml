---
- name: Turn on graceful shutdown
  ansible.builtin.import_playbook: ../../playbooks/reconfigure.yml
  vars:
    quorate_graceful_shutdown: true
