---
etcd_member_state: present
etcd_member_name: "{{ inventory_hostname }}"
etcd_member_start_tasks: start-etcd.yml
etcd_member_timeout: 240
