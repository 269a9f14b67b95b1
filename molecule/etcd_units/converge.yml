---
- name: Reconfigure
  ansible.builtin.import_playbook: ../../playbooks/reconfigure.yml
  vars:
    quorate_etcd_args: {snapshot-count: 5000}
