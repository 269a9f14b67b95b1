---
- name: Ask for three nodes
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Edit the inventory and start the probe
      ansible.builtin.include_tasks: ../common/lab.yml
      loop:
        - [group, kube_control_plane, cp1, cp2, cp3]
        - [probe, start]
        - [client]
