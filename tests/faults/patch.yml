---
- name: Patch the host
  ansible.builtin.copy:
    dest: /root/patched
    content: ""
    mode: "0644"
