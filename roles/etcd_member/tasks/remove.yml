---
- name: Remove the member
  quorate.controlplane.etcd_member_remove:
    member_id: "{{ __quorate_call.member_id | default(omit, true) }}"
    peer_urls: "{{ __quorate_call.peer_urls | default(omit, true) }}"
    only_learner: "{{ __quorate_call.only_learner }}"
    prefer_leaders: "{{ __quorate_call.prefer_leaders | default(omit) }}"
    run_id: "{{ __quorate_call.run_id | default(omit) }}"
  delegate_to: "{{ __quorate_call.host }}"
