---
- name: Ask for five members
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Edit the inventory and start the probe
      ansible.builtin.include_tasks: ../common/lab.yml
      loop:
        - [group, etcd, etcd1, etcd2, etcd3, etcd4, etcd5]
        - [probe, start]
