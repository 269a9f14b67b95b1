---
# Each host gets an include of its own, so the hosts take turns with or without `serial`.
- name: Change one member at a time
  ansible.builtin.include_tasks: turn.yml
  loop: ["{{ inventory_hostname }}"]
  loop_control:
    loop_var: __etcd_member_host
