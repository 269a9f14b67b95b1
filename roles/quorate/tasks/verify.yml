---
- name: Start etcd on the backup
  quorate.controlplane._verify:
    file: "{{ __quorate_call.file }}"
    password: "{{ __quorate_call.password }}"
    scratch: "{{ __quorate_call.scratch }}"
    offered: "{{ __quorate_call.offered }}"
    timeout: "{{ __quorate_call.timeout }}"
  register: __quorate_verified

- name: Say what it holds
  ansible.builtin.debug:
    msg: "{{ __quorate_verified.msg }}"
