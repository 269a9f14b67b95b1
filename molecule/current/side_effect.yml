---
- name: Start the clients
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the lab's commands
      ansible.builtin.include_tasks: ../common/lab.yml
      loop:
        - [client]
        - [probe, start]
