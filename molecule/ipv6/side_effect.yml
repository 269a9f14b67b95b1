---
- name: Ask for a second node
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the lab's commands
      ansible.builtin.include_tasks: ../common/lab.yml
      loop:
        - [group, kube_control_plane, six1, six2]
