---
- name: Run the lab's command {{ item[0] }}
  ansible.builtin.command:
    argv: "{{ [ansible_playbook_python, '-m', 'tests.lab'] + item }}"
    chdir: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
  changed_when: true
