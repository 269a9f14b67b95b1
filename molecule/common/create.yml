---
- name: Start the scenario's lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the lab
      ansible.builtin.include_tasks: lab.yml
      loop:
        - [up, --spec, "{{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') }}/lab.yml"]
