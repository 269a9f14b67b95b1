---
# Restarts are left to the balancer's own health checks.
- name: Add or remove the balancer's backend
  ansible.builtin.command:
    argv:
      - /usr/local/sbin/lab-backend
      - "{{ 'add' if quorate_hook.event == 'join' else 'remove' }}"
      - "{{ quorate_hook.address }}"
  delegate_to: lb
  become: true
  changed_when: true
  when: quorate_hook.event in ['join', 'leave']
