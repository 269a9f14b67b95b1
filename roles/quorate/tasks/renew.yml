---
- name: Sign the certificates anew where the CA's key is
  quorate.controlplane._call:
    operation: "{{ item.operation }}"
  delegate_to: "{{ item.host }}"
  loop: "{{ __quorate_call.signers }}"
  loop_control:
    label: "{{ item.host }}"
  register: __quorate_signed

- name: Put them in place
  quorate.controlplane._call:
    operation: "{{ __quorate_call.place }}"
    fill:
      signed: "{{ __quorate_signed.results | map(attribute='signed') | combine }}"
  delegate_to: "{{ __quorate_call.host }}"
