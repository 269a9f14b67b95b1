---
# Private. The first play is on every host, so that no --limit can skip the run and exit 0.
- name: Begin
  hosts: all:localhost
  gather_facts: false
  tasks:
    - name: Begin the run
      ansible.builtin.import_role:
        name: quorate.controlplane.quorate
        tasks_from: begin

- name: Observe, plan and step
  hosts: __quorate_lanes
  gather_facts: false
  become: true
  strategy: linear
  tasks:
    - name: Run the loop
      ansible.builtin.import_role:
        name: quorate.controlplane.quorate
        tasks_from: loop
