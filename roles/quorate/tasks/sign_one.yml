---
- name: Forget the last answer # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    signed_certificate: ""

- name: Run the task file that signs
  ansible.builtin.include_tasks:
    file: "{{ __quorate_signer }}"
    apply:
      delegate_to: localhost
      become: false
  vars:
    quorate_request: "{{ __quorate_request | combine({'host': __quorate_call.host}) }}"

- name: Keep the answer
  ansible.builtin.set_fact:
    __quorate_certificates: "{{ __quorate_certificates | combine({__quorate_request.path: signed_certificate | string}) }}"
