---
- name: Ask for cp4 in place of the first node
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Edit the inventory and start the probe
      ansible.builtin.include_tasks: ../common/lab.yml
      loop:
        - [group, kube_control_plane, cp2, cp3, cp4]
        - [group, quorate_remove, cp1]
        - [probe, start]
        - [client]
