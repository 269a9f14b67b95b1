---
- name: Ask whether to reboot
  quorate.controlplane._call:
    operation: "{{ __quorate_call.ask }}"
  delegate_to: "{{ __quorate_call.host }}"
  register: __quorate_asked

- name: Reboot, and wait for the host
  ansible.builtin.reboot:
    # Unlike shutdown, it needs no logind.
    reboot_command: systemctl reboot
    reboot_timeout: "{{ __quorate_call.timeout | int }}"
  delegate_to: "{{ __quorate_call.host }}"
  when: __quorate_asked.reboot
