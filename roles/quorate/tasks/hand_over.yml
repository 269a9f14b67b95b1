---
- name: Make a throw-away key on the receiver
  quorate.controlplane._call:
    operation: "{{ __quorate_call.recipient }}"
  delegate_to: "{{ __quorate_call.host }}"
  register: __quorate_recipient

- name: Seal keys and settings to it on a live node
  quorate.controlplane._call:
    operation: "{{ item.operation }}"
    fill:
      recipient: "{{ __quorate_recipient.recipient }}"
  delegate_to: "{{ item.host }}"
  loop: "{{ __quorate_call.bundles }}"
  loop_control:
    label: "{{ item.operation.name }}"
  register: __quorate_bundles

- name: Unseal them and put them to use
  quorate.controlplane._call:
    operation: "{{ __quorate_call.use }}"
    fill:
      sealed: "{{ __quorate_bundles.results | map(attribute='sealed') | list }}"
  delegate_to: "{{ __quorate_call.host }}"
  register: __quorate_said
