---
- name: Remove the scenario's lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the lab
      ansible.builtin.include_tasks: lab.yml
      loop:
        - [down]
