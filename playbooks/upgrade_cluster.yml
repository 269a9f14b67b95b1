---
# A full name cannot hold a hyphen.
- name: Upgrade the cluster
  ansible.builtin.import_playbook: upgrade-cluster.yml
