---
- name: End
  ansible.builtin.meta: end_play
