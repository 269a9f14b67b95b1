---
- name: Sign the certificates anew where the CA's key is
  quorate.controlplane._call:
    area: renew
    action: sign
    params:
      requests: "{{ item.requests }}"
    run_id: "{{ __quorate_call.lock }}"
  delegate_to: "{{ item.host }}"
  loop: "{{ __quorate_call.signers }}"
  loop_control:
    label: "{{ item.host }}"
  register: __quorate_signed

- name: Put them in place, and check what is served
  quorate.controlplane._call:
    area: renew
    action: place
    params:
      signed: "{{ __quorate_signed.results | map(attribute='signed') | combine }}"
      timeout: "{{ __quorate_call.timeout }}"
    run_id: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ __quorate_call.host }}"
