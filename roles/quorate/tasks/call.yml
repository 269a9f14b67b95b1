---
# By index, since Ansible prints the item of a call that fails, and an operation may hold secrets.
- name: "{{ __quorate_call.calls[0].operation.name }}"
  quorate.controlplane._call:
    operation: "{{ __quorate_call.calls[item].operation }}"
  delegate_to: "{{ __quorate_call.calls[item].host }}"
  loop: "{{ __quorate_call.indexes }}"
  loop_control:
    label: "{{ __quorate_call.calls[item].operation.name }}"
    break_when: __quorate_said.failed | default(false) or __quorate_said.unreachable | default(false)
  register: __quorate_said
