---
- name: Defragment a fresh cluster
  ansible.builtin.import_playbook: ../../playbooks/defrag.yml
