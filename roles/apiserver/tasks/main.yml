---
- name: Change and restart one API server at a time
  ansible.builtin.import_tasks: restart.yml
  vars:
    __quorate_call:
      host: "{{ inventory_hostname }}"
      flags: "{{ apiserver_flags }}"
      mounts: "{{ apiserver_mounts }}"
      files: "{{ apiserver_files }}"
      restart: "{{ apiserver_restart }}"
      timeout: "{{ apiserver_timeout }}"
      settle: "{{ apiserver_settle }}"
