---
- name: Install the Python packages that the modules need
  quorate.controlplane._package:
    name: "{{ __quorate_call.names }}"
    state: present
  delegate_to: "{{ __quorate_call.host }}"
