---
- name: Change the API servers
  hosts: kube_control_plane
  serial: "{{ batch | default(1) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Use the role
      ansible.builtin.include_role:
        name: quorate.controlplane.apiserver
