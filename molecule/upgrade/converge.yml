---
- name: Upgrade
  ansible.builtin.import_playbook: ../../playbooks/upgrade-cluster.yml
  vars:
    quorate_kube_version: v1.33.4
    quorate_etcd_version: 3.5.30
    quorate_hand_edits: keep
