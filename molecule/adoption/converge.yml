---
- name: Move the endpoint
  ansible.builtin.import_playbook: ../../playbooks/move_endpoint.yml
