---
- name: Encrypt this run's backup on its host
  quorate.controlplane._call:
    operation: "{{ __quorate_call.export }}"
    fill:
      run: "{{ __quorate_call.run_id }}"
  delegate_to: "{{ __quorate_call.host }}"
  register: __quorate_export

- name: Fetch it, and remove the encrypted copy from the host
  delegate_to: "{{ __quorate_call.host }}"
  block:
    # With become, Ansible would read the whole file into memory.
    - name: Fetch it as a stream
      quorate.controlplane._fetch:
        src: "{{ __quorate_export.path }}"
        dest: "{{ __quorate_call.to }}"
        flat: true
        keep: "{{ __quorate_call.keep }}"
      become: false
      vars:
        ansible_become: false
  always:
    - name: Remove the encrypted copy from the host
      quorate.controlplane._call:
        operation: "{{ __quorate_call.discard }}"
        fill:
          directory: "{{ __quorate_export.directory }}"
