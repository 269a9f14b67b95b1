---
- name: Make this turn's calls
  block:
    - name: "{{ __quorate.title }}"
      ansible.builtin.include_role:
        name: quorate.controlplane.{{ __quorate_call.role }}
        tasks_from: "{{ __quorate_call.tasks }}"
        apply:
          timeout: "{{ __quorate.call_limit }}"
      vars:
        __quorate_call: "{{ __quorate.calls[inventory_hostname][__quorate_index] }}"
      loop: "{{ __quorate.indexes[inventory_hostname] }}"
      loop_control:
        loop_var: __quorate_index
        label: "{{ __quorate_call.tasks }}"
  rescue:
    # The run undoes what it can and releases its lock, and then fails.
    - name: Note the failure
      ansible.builtin.set_fact:
        __quorate_failure:
          turn: "{{ __quorate.turn }}"
          result: "{{ ansible_failed_result }}"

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
