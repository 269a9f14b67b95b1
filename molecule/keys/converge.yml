---
- name: Renew what is due
  ansible.builtin.import_playbook: ../../playbooks/renew_certs.yml
