---
- name: Upgrade
  ansible.builtin.import_playbook: ../../playbooks/upgrade-cluster.yml
  vars:
    quorate_kube_version: 1.33.4
    quorate_hand_edits: keep
    quorate_ignore_preflight_errors: [SystemVerification, CreateJob]
