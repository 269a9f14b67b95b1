---
- name: Add a name
  ansible.builtin.import_playbook: ../../playbooks/renew_certs.yml
  vars:
    quorate_apiserver_names: [api.example.test]
