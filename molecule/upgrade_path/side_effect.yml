---
- name: Start the probe
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the probe
      ansible.builtin.include_tasks: ../common/lab.yml
      loop:
        - [probe, start]
