---
- name: Run the task file that creates the cluster
  ansible.builtin.include_tasks:
    file: "{{ __quorate_call.path }}"
    apply:
      delegate_to: "{{ __quorate_call.host }}"
