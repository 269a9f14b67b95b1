---
# On the controller, unless the hook says otherwise: the node may be dead.
- name: Run the load balancer hook
  ansible.builtin.include_tasks:
    file: "{{ __quorate_call.path }}"
    apply:
      delegate_to: localhost
      become: false
  vars:
    quorate_hook: "{{ __quorate_call.facts }}"
