---
- name: Restart the API server, and wait for its gate
  quorate.controlplane.apiserver_rolling_restart:
    flags: "{{ __quorate_call.flags }}"
    timeout: "{{ __quorate_call.timeout }}"
    settle: "{{ __quorate_call.settle }}"
    run_id: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ __quorate_call.host }}"
