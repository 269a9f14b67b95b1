---
- name: Observe and plan
  ansible.builtin.import_tasks: look.yml

- name: Take the first turns
  ansible.builtin.import_tasks: turns.yml

- name: Take the rest
  ansible.builtin.import_tasks: round.yml
