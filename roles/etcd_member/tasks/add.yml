---
- name: Add the learner
  quorate.controlplane.etcd_learner_add:
    peer_urls: "{{ __quorate_call.peer_urls }}"
    name: "{{ __quorate_call.name }}"
    run_id: "{{ __quorate_call.run_id | default(omit) }}"
  delegate_to: "{{ __quorate_call.voter }}"
  register: __etcd_member_learner
