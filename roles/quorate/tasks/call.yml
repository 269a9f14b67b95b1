---
- name: "{{ __quorate_call.operation.name }}"
  quorate.controlplane._call:
    operation: "{{ __quorate_call.operation }}"
  delegate_to: "{{ __quorate_call.host }}"
  register: __quorate_said
