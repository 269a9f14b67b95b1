---
- name: Start the probe
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the probe
      ansible.builtin.include_tasks: ../shared/lab.yml
      loop:
        - [probe, start]
