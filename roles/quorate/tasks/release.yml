---
# A lock that stays behind expires.
- name: Release it
  quorate.controlplane._call:
    operation: "{{ item.operation }}"
  delegate_to: "{{ item.host }}"
  loop: "{{ __quorate_call.calls }}"
  loop_control:
    label: "{{ item.host }}"
  ignore_unreachable: true
  ignore_errors: true # noqa: ignore-errors

- name: End
  ansible.builtin.import_tasks: end.yml
