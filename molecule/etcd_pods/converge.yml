---
- name: Upgrade etcd
  ansible.builtin.import_playbook: ../../playbooks/upgrade-cluster.yml
  vars:
    quorate_etcd_version: 3.5.30
