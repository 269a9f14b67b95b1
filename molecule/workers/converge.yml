---
- name: Scale
  ansible.builtin.import_playbook: ../../playbooks/scale.yml
  vars:
    quorate_join_workers: true
