---
- name: "Newcomer: {{ __quorate_call.action }}"
  quorate.controlplane._call:
    area: join
    action: "{{ __quorate_call.action }}"
    params: "{{ __quorate_call.params }}"
    secrets: "{{ __quorate_call.secrets | default({}) }}"
    run_id: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ __quorate_call.host }}"
  register: __quorate_done

- name: Note its warnings
  ansible.builtin.set_fact:
    __quorate_cautions: "{{ __quorate_cautions | default([]) + [[__quorate.turn, __quorate_done.cautions]] }}"
  when: __quorate_done.cautions is defined
