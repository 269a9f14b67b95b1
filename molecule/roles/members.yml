---
- name: Add or remove members
  hosts: etcd2:etcd3
  serial: "{{ batch | default(1) }}"
  become: true
  gather_facts: false
  roles:
    - role: quorate.controlplane.etcd_member
      etcd_member_voter: etcd1
      etcd_member_peer_urls: ["https://{{ ansible_host }}:2380"]
