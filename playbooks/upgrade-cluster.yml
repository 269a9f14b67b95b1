---
- name: Upgrade etcd, the control plane and the kubelets
  ansible.builtin.import_playbook: _loop.yml
  vars:
    __quorate_goal: upgrade
