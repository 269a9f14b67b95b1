---
- name: Remediate a healthy cluster
  ansible.builtin.import_playbook: ../../playbooks/remediate.yml
  vars:
    quorate_remediation_enabled: true
