---
# Ansible has no "while". A round is the turns that are sure to come, and the last turn ends the play.
- name: Line up turns
  ansible.builtin.include_tasks: turn.yml
  loop: "{{ __quorate.turns }}"
  loop_control:
    loop_var: __quorate_turn

- name: Go on
  ansible.builtin.include_tasks: round.yml
