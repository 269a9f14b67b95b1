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
    area: backup
    action: unseal
    params:
      file: "{{ __quorate_upload.dest }}"
      directory: "{{ __quorate_call.directory }}"
    secrets:
      password: "{{ __quorate_call.password }}"
    run_id: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ __quorate_call.host }}"
