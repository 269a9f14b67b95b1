---
- name: Promote the learner when it has caught up
  quorate.controlplane.etcd_promote:
    peer_urls: "{{ __quorate_call.peer_urls }}"
    endpoints: "{{ __quorate_call.endpoints | default(omit, true) }}"
    timeout: "{{ __quorate_call.timeout }}"
    follow_progress: true
    run_id: "{{ __quorate_call.run_id | default(omit) }}"
  delegate_to: "{{ __quorate_call.host }}"
