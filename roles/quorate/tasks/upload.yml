---
- name: Copy the encrypted backup from the controller
  quorate.controlplane._copy:
    src: "{{ __quorate_call.file }}"
    dest: /var/lib/quorate/uploads/
    mode: "0600"
    directory_mode: "0700"
    decrypt: false
  delegate_to: "{{ __quorate_call.host }}"
  diff: false
  register: __quorate_upload

- name: Authenticate and unpack it
  quorate.controlplane._call:
    operation: "{{ __quorate_call.unpack }}"
    fill:
      file: "{{ __quorate_upload.dest }}"
  delegate_to: "{{ __quorate_call.host }}"
