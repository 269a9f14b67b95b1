---
# The call removes the copies again, so these run with --check too.
- name: Lend programs from the controller
  quorate.controlplane._copy:
    src: "{{ item.from }}"
    dest: "{{ item.to }}"
    mode: "0755"
    directory_mode: "0700"
  delegate_to: "{{ __quorate_call.host }}"
  loop: "{{ __quorate_call.files }}"
  loop_control:
    label: "{{ item.from }}"
  diff: false
  check_mode: false
  changed_when: false

- name: Ask them
  quorate.controlplane._call:
    area: foresight
    action: "{{ __quorate_call.action }}"
    params: "{{ __quorate_call.params }}"
    secrets: "{{ __quorate_call.secrets | default({}) }}"
  delegate_to: "{{ __quorate_call.host }}"
