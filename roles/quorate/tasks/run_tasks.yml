---
- name: Run the operator's task file
  ansible.builtin.include_tasks:
    file: "{{ __quorate_call.path }}"
    apply:
      delegate_to: "{{ __quorate_call.host }}"
