---
# On the controller, unless the hook says otherwise: the node may be dead.
# Each host gets an include of its own, so two hooks never edit the load balancer at once.
- name: Run the load balancer hook
  ansible.builtin.include_tasks:
    file: "{{ __quorate_call.path }}"
    apply:
      delegate_to: localhost
      become: false
  vars:
    quorate_hook: "{{ __quorate_call.facts }}"
  loop: ["{{ __quorate_call.host }}"]
  loop_control:
    loop_var: __quorate_hooked
