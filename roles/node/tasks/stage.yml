---
- name: Copy programs from the controller
  quorate.controlplane._copy:
    src: "{{ item.from }}"
    dest: "{{ item.to }}"
    mode: "0755"
    directory_mode: "0700"
  delegate_to: "{{ __quorate_call.host }}"
  loop: "{{ __quorate_call.files }}"
  loop_control:
    label: "{{ item.from }}"
  diff: false
