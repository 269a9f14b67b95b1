---
- name: Restart the API server, and wait for its gate
  quorate.controlplane.apiserver_rolling_restart:
    flags: "{{ __quorate_call.flags }}"
    mounts: "{{ __quorate_call.mounts }}"
    files: "{{ __quorate_call.files }}"
    restart: "{{ __quorate_call.restart }}"
    timeout: "{{ __quorate_call.timeout }}"
    settle: "{{ __quorate_call.settle }}"
    accept: "{{ __quorate_call.accept | default(omit, true) }}"
    run_id: "{{ __quorate_call.run_id | default(omit) }}"
  delegate_to: "{{ __quorate_call.host }}"
