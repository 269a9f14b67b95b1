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

- name: Observe and plan
  ansible.builtin.import_tasks: look.yml
