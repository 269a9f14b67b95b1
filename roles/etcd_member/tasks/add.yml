---
- name: Add the learner
  quorate.controlplane.etcd_learner_add:
    peer_urls: "{{ __quorate_call.peer_urls }}"
    name: "{{ __quorate_call.name }}"
    run_id: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ __quorate_call.voter }}"
  register: __quorate_learner

- name: Start it
  quorate.controlplane._call:
    area: join
    action: start_member
    params:
      initial_cluster: "{{ __quorate_learner.initial_cluster }}"
    run_id: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ __quorate_call.host }}"
