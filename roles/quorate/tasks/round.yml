---
# Ansible has no "while". It nests each round in the last, so rounds are long. The last turn ends the play.
- name: Line up more turns
  ansible.builtin.include_tasks: turns.yml
  loop: [1, 2, 3, 4]
  loop_control:
    loop_var: __quorate_part

- name: Go on
  ansible.builtin.include_tasks: round.yml
