---
# A host that gives no answer is a finding for the planner, which decides what it means.
- name: Observe
  quorate.controlplane._call:
    operation: "{{ item.operation }}"
  delegate_to: "{{ item.host }}"
  loop: "{{ __quorate.observe[inventory_hostname] }}"
  loop_control:
    label: "{{ item.host }}"
  register: __quorate_seen
  timeout: "{{ __quorate.observe_limit }}"
  ignore_unreachable: true
  # failed_when does not cover a time-out.
  ignore_errors: true
  failed_when: false

- name: Plan # noqa: run-once[task]
  quorate.controlplane._advance:
  run_once: true
  register: __quorate
  no_log: true
