---
- name: Add the learner
  ansible.builtin.import_role:
    name: quorate.controlplane.etcd_member
    tasks_from: add

- name: Start it
  quorate.controlplane._call:
    operation: "{{ __quorate_call.start }}"
    fill:
      initial_cluster: "{{ __etcd_member_learner.initial_cluster }}"
  delegate_to: "{{ __quorate_call.host }}"
