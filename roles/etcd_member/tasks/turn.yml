---
- name: Stop if the change of another member has failed
  ansible.builtin.assert:
    that: __etcd_member_failed == []
    fail_msg: "{{ inventory_hostname }} was not touched, because {{ __etcd_member_failed | join(', ') }} failed."
    quiet: true
  vars:
    __etcd_member_failed: >-
      {{ ansible_play_hosts_all | difference([inventory_hostname]) | map('extract', hostvars)
         | selectattr('__etcd_member_unfinished', 'defined') | selectattr('__etcd_member_unfinished')
         | map(attribute='inventory_hostname') | list }}

- name: Note that this host's turn has begun
  ansible.builtin.set_fact:
    __etcd_member_unfinished: true

- name: Join or leave
  ansible.builtin.include_tasks:
    file: "{{ 'join' if etcd_member_state == 'present' else 'remove' }}.yml"
  vars:
    __quorate_call:
      host: "{{ etcd_member_voter }}"
      voter: "{{ etcd_member_voter }}"
      name: "{{ etcd_member_name }}"
      peer_urls: "{{ etcd_member_peer_urls }}"
      timeout: "{{ etcd_member_timeout }}"
      only_learner: "{{ etcd_member_state == 'present' }}"

- name: Note that it is over
  ansible.builtin.set_fact:
    __etcd_member_unfinished: false
