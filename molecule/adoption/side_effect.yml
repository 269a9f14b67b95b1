---
- name: Start the probe
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the lab's commands
      ansible.builtin.include_tasks: ../common/lab.yml
      loop:
        - [probe, start, --server, "10.77.0.11:6443"]
