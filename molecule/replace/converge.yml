---
- name: Scale
  ansible.builtin.import_playbook: quorate.controlplane.scale
