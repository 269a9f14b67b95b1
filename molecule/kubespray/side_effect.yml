---
- name: Ask for the first node to be replaced
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the lab's commands
      ansible.builtin.include_tasks: ../common/lab.yml
      loop:
        - [group, kube-master, cp1, cp2, cp3, cp4]
        - [group, quorate_remove, cp1]
        - [probe, start, --on, worker1, --server, "127.0.0.1:6443"]
