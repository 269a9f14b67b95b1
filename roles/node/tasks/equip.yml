---
- name: Make a throw-away key on the receiver
  quorate.controlplane._call:
    area: join
    action: recipient
    run_id: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ __quorate_call.host }}"
  register: __quorate_recipient

- name: Seal keys and settings to it on a live node
  quorate.controlplane._call:
    area: donor
    action: "{{ item.action }}"
    params: "{{ item.params | combine({'recipient': __quorate_recipient.recipient}) }}"
    run_id: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ item.host }}"
  loop: "{{ __quorate_call.gifts }}"
  loop_control:
    label: "{{ item.action }}"
  register: __quorate_gifts

- name: Unseal them and put them to use
  quorate.controlplane._call:
    area: join
    action: "{{ __quorate_call.action | default('equip') }}"
    params: "{{ __quorate_call.params }}"
    secrets:
      sealed: "{{ __quorate_gifts.results | map(attribute='sealed') | list }}"
    run_id: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ __quorate_call.host }}"
  register: __quorate_said
