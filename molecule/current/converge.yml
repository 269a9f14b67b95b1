---
- name: Upgrade
  ansible.builtin.import_playbook: ../../playbooks/upgrade-cluster.yml
  vars:
    quorate_kube_version: [1.34.3, 1.35.4, 1.36.3, 1.37.2]
