---
- name: Upgrade by three minor versions
  ansible.builtin.import_playbook: ../../playbooks/upgrade-cluster.yml
  vars:
    quorate_kube_version: [1.32.3, 1.33.4, 1.34.3]
    quorate_keep_etcd: true
