---
- name: Make the signing requests where the keys are
  quorate.controlplane._call:
    operation: "{{ __quorate_call.request }}"
  delegate_to: "{{ __quorate_call.host }}"
  register: __quorate_requests

- name: Begin with no certificate
  ansible.builtin.set_fact:
    __quorate_certificates: {}

- name: Have each signed
  vars:
    __quorate_signer: "{{ __quorate_call.path }}"
  ansible.builtin.include_tasks: sign_one.yml
  loop: "{{ __quorate_requests.requests }}"
  loop_control:
    loop_var: __quorate_request
    label: "{{ __quorate_request.path }}"

- name: Check the certificates, and put them in place
  quorate.controlplane._call:
    operation: "{{ __quorate_call.place }}"
    fill:
      signed: "{{ __quorate_certificates }}"
  delegate_to: "{{ __quorate_call.host }}"
