---
- name: Read the inventory and the settings # noqa: run-once[task]
  quorate.controlplane._advance:
    goal: "{{ __quorate_goal }}"
  run_once: true
  register: __quorate
  no_log: true

- name: Choose the hosts that carry the loop
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: __quorate_lanes
  loop: "{{ __quorate.lanes }}"
  changed_when: false
