---
- name: Check the health
  ansible.builtin.import_playbook: ../../playbooks/health.yml
