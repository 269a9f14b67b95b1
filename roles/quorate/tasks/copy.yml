---
# With --check, the plan gets this far only for binaries that the next operation asks and then removes.
- name: Copy binaries from the controller
  quorate.controlplane._copy:
    src: "{{ item.key }}"
    dest: "{{ item.value }}"
    mode: "0755"
    directory_mode: "0700"
  delegate_to: "{{ __quorate_call.host }}"
  with_dict: "{{ __quorate_call.places }}"
  diff: false
  check_mode: false
  changed_when: false
