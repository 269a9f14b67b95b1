---
- name: "Cluster: {{ __quorate_call.action }}"
  quorate.controlplane._call:
    area: cluster
    action: "{{ __quorate_call.action }}"
    params: "{{ __quorate_call.params }}"
    secrets: "{{ __quorate_call.secrets | default({}) }}"
    run_id: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ __quorate_call.host }}"
  register: __quorate_said
